"""Whatever has been done to a database, it equals a fresh one that is given what remains."""

import os
import random
from dataclasses import replace

import pytest
from fixtures import EDITION, bare, bdot10k, citygml, deed, egib, flat, house, layer, prg, rcn, row, sale, sales_csv

from metraz.server import health

HOMES = [house(number) for number in range(1, 17)]
STEPS = 16
# More for a longer search: METRAZ_TEST_HISTORIES=200 pytest tests/loading/test_any_history.py
HISTORIES = int(os.environ.get("METRAZ_TEST_HISTORIES", 8))
PRICE = "select * from metraz.estimate_price(st_point(640300, 560050), 140, 600, '2025-12-01')"
COMPARABLES = """select array(select (sold_on, price, distance_m, left_out)::text
                 from metraz.comparables(st_point(640300, 560050), 140, '2025-12-01', 99, with_left_out => true)
                 order by 1)"""


class History:
    """A user at work. Official files change as official data does: by new versions, and a register only grows."""

    def __init__(self, metraz, folder, seed):
        self.metraz, self.folder, self.chance = metraz, folder, random.Random(seed)
        self.loaded = []  # in the order of their last loads
        self.edits = 0
        self.official = {}
        self.log = []

    def some(self, share=0.6):
        return [home for home in HOMES if self.chance.random() < share] or HOMES[:1]

    def version(self):
        self.edits += 1
        return f"2025-01-{self.edits:02}T12:00:00"

    def grown(self, name, changed):
        self.official[name] = self.official.get(name, {}) | changed
        return list(self.official[name].values())

    def write(self, name):
        pick, folder = self.chance.choice, self.folder
        # Files that tie on their version are the hard case.
        version = self.version() if name in self.official or self.chance.random() < 0.5 else HOMES[0].version
        if name.startswith("edition"):
            self.official[name] = {}
            (folder := folder / name).mkdir(exist_ok=True)
            bdot10k(
                folder, [replace(h, version=version, recorded_storeys=pick([1, 2])) for h in self.some(0.85)], EDITION
            )
            return folder
        if name.startswith("part"):
            homes = {h.id: replace(h, version=version, length_m=pick([12, 13])) for h in self.some(0.3)}
            return bdot10k(folder, self.grown(name, homes), f"{name}.xml")
        if name.startswith("lod"):
            offset = pick([0, 0, 100])
            homes = [
                replace(h, id=house(h.number + offset).id, version=version, ridge_m=pick([7, 9])) for h in self.some()
            ]
            return citygml(folder, self.grown(name, {h.id: h for h in homes}), int(name[3]), f"{name}.gml")
        if name.startswith("rcn"):
            sales = [
                sale(h, 700_000 + 9000 * h.number + pick([0, 0, 500]), stated=pick([None, 140, 160]), version=version)
                for h in self.some(0.8)
            ]
            for h in self.some(0.5):
                sold = pick(
                    [flat(pick(HOMES[:3]), h.number, floor=pick([1, 2])), bare(h.number, zoning=pick(["MN", "R"]))]
                )
                sales.append(deed(f"other-{h.number}", pick([300_000, 310_000]), sold, version=version))
            return rcn(folder, self.grown(name, {each.id: each for each in sales}), f"{name}.gml")
        if name.startswith("prg"):
            homes = self.some(0.85)
            return prg(folder, homes, {h.number: h.centre + pick([0, 0, 18j, 21]) for h in homes}, f"{name}.zip")
        if name.startswith("egib"):
            homes = [replace(h, recorded_storeys=pick([1, 3])) for h in self.some()]
            return egib(folder, self.some(0.85), homes, f"{name}.zip")
        if name.startswith("named"):
            names = [pick([f"Polna {h.number}", h.cadastral_id, h.cadastral_id[:-4]]) for h in self.some(0.4)]
            rows = [
                {"sold_on": "2025-03-01", "price": 600_000 + n, "adres": name, "stan": n}
                for n, name in enumerate(names)
            ]
            rows += [
                {"sold_on": "2025-06-01", "price": 300_000, "adres": f"Polna {h.number}/4", "piętro": 1, "metraż": 50}
                for h in self.some(0.2)
            ]
            return sales_csv(folder / f"{name}.csv", rows)
        if name.startswith("layer"):
            facts = {"usable_area": [None, 120.0, 150.0], "height": [None, 8.0]}
            features = [
                (h, {"id": n} | {fact: pick(choices) for fact, choices in facts.items()})
                for n, h in enumerate(self.some(0.3))
            ]
            features[0][1].update(usable_area=130.0, height=7.0)
            return layer(folder / f"{name}.geojson", features)
        rows = [
            row(
                h.centre + pick([0, 0, 9j]),
                pick(["2025-06-01", "2025-06-01", "2024-11-12"]),
                700_000 + 9000 * h.number,
                usable_area_m2=pick(["", 140]),
                property_kind=pick(["dom"] * 5 + ["mieszkanie"]),
            )
            for h in self.some(0.4) + self.some(0.1)
        ]
        return sales_csv(folder / f"{name}.csv", rows)

    def run(self, *arguments):
        self.log.append(arguments)
        return self.metraz.run(*arguments)

    def load(self):
        kind = self.chance.choice(
            ["edition", "part", "lod1", "lod2", "rcn", "rcn", "layer", "table", "table", "prg", "egib", "named"]
        )
        path = self.write(kind + self.chance.choice("ab"))
        if path in self.loaded and self.chance.random() < 0.3:
            # A reload must not be refused for what the edit has lost, and --force reads every source again, in order.
            self.run("reload", "--force")
            return
        self.run("load", path, "--force")
        self.loaded = [*(each for each in self.loaded if each != path), path]

    def load_again(self):
        if self.loaded:
            self.loaded.append(self.loaded.pop(self.chance.randrange(len(self.loaded))))
            self.run("load", self.loaded[-1], "--force")

    def unload(self):
        if self.loaded:
            self.run("forget", self.loaded.pop(self.chance.randrange(len(self.loaded))), "--unload")

    def correct(self):
        places = "select st_x(st_centroid(geom)) || ' ' || st_y(st_centroid(geom)) from metraz.buildings order by 1"
        if places := self.metraz.value(f"select array({places})"):
            fact = self.chance.choice([("--area", 171.5), ("--storeys", 1), ("--height", 6), ("--clear",)])
            self.run("correct", self.chance.choice(places), *fact)

    def exclude(self):
        if ids := self.metraz.value(
            "select array(select id from metraz.house_sales order by price, sold_on, source_id)"
        ):
            self.run("exclude", self.chance.choice(ids), *self.chance.choice([(), (), ("--clear",)]))

    def step(self):
        actions = [self.load, self.load_again, self.unload, self.correct, self.exclude]
        self.chance.choices(actions, [8, 1, 2, 2, 2])[0]()


def copy_decisions(source, target):
    for table in ("corrections", "excluded_sales"):
        with source.db.cursor().copy(f"copy metraz.{table} to stdout") as rows:
            content = b"".join(rows)
        with target.db.cursor().copy(f"copy metraz.{table} from stdin") as copy:
            copy.write(content)
    # The keys of a user's rows mean nothing in another database.
    official = "array(select key from unnest(transaction_keys) as key where key !~ '^own ')"
    target.db.execute(f"update metraz.excluded_sales set transaction_keys = {official}")


def answers(metraz):
    return metraz.state() | {
        "totals": health.totals(metraz.db),
        "decisions": metraz.rows("select * from metraz.decisions order by kind, id"),
        "price": metraz.row(PRICE),
        "comparables": metraz.value(COMPARABLES),
    }


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_any_history_ends_where_a_fresh_start_does(open_metraz, tmp_path, seed):
    history, fresh = History(open_metraz(), tmp_path, seed), open_metraz()
    for _ in range(STEPS):
        history.step()
    copy_decisions(history.metraz, fresh)
    if history.loaded:
        fresh.load(*history.loaded, "--force")
    found, expected = answers(history.metraz), answers(fresh)
    for name in expected:
        assert found[name] == expected[name], (name, history.log)
    totals = health.totals(history.metraz.db)
    views = ("buildings", "transactions", "house_sales")
    assert [totals[view] for view in views] == [history.metraz.count(view) for view in views]
