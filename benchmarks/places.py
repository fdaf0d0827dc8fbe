"""Finding a property by its name: how often a strayed address finds its house, and how quickly in all Poland."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import quantiles

from harness import TODAY, cached_county, cached_land, empty_database, metraz, show

from metraz.db import definitions
from metraz.db.connection import Connection, rows, value
from metraz.demo import land
from metraz.demo.market import generate_sales
from metraz.demo.official_files import write_county
from metraz.demo.town import COUNTY, TOWN, generate_buildings
from metraz.server import session

# The matching was tuned on seeds 1 and 2, and the tests use 21.
UNSEEN_SEEDS = (101, 102, 103)
TOWN_SIZE = 3000
FOUND = """select count(*) as houses, min(geom <-> st_point(%s, %s, 2180)) as away_m, count(building_id) as buildings
           from metraz.find_houses(%s::text)"""

POLAND_ADDRESSES = 8_600_000
# About as many as PRG has. The commonest street, Polna, is in some 3,000 places.
TOWNS, VILLAGES, STREETS, STREET_NAMES = 14_000, 40_000, 300_000, 40_000
SYLLABLES = "ko wa no sło bie ża mi le po gra dą rze wi sa łę cho tu by szy ma ró da".split()  # noqa: SIM905
QUERIES = 400
COPY_ADDRESSES = """
    insert into metraz.source_addresses (
        key, source_id, digest, dataset_id, loaded_on, county, town, street, house_number, postcode, geom)
    select id || ' ' || number, '', md5('')::uuid, %s, current_date, '', town, street, number, postcode,
           st_point(200000 + id %% 600 * 700 + number %% 30 * 20, 150000 + id / 600 * 700 + number / 30 * 20, 2180)
    from made_up, generate_series(1, size) as number
"""
COPY_LINKS = """
    insert into metraz.derived_address_links (address_id, building_id, probability, is_clear)
    select id, case when id %% 100 = 0 then %s + id / 100 %% %s else -id end, 1, true
    from metraz.source_addresses where dataset_id = %s
"""
SECONDARY_INDEXES = """
    select indexrelid::regclass::text, pg_get_indexdef(indexrelid) from pg_index
    where indrelid in ('metraz.source_addresses'::regclass, 'metraz.derived_address_links'::regclass)
      and not indisprimary
"""


def _outcome(db: Connection, building) -> str:
    name = f"{TOWN}, {building.street} {building.number}"
    found = rows(db, FOUND, [building.centre.real, building.centre.imag, name])[0]
    if found["houses"] > 1:
        return "asks"
    if not found["buildings"]:
        return "none"
    return "right" if found["away_m"] < 3 else "wrong"


def matching(folder: Path) -> None:
    table = []
    for astray_share, sources in ((1 / 3, ("prg", "egib")), (1 / 3, ("prg",)), (0, ("prg", "egib"))):
        outcomes = Counter()
        for seed in UNSEEN_SEEDS:
            buildings = generate_buildings(TOWN_SIZE, seed)
            files = write_county(folder, COUNTY, buildings, generate_sales(buildings, seed, TODAY))
            files |= land.write_land(folder, COUNTY, buildings, seed, astray_share)
            empty_database()
            metraz("load", *(files[source] for source in ("bdot10k", *sources)))
            is_known = land.is_in_cadastre if "egib" in sources else lambda each: each.sources
            with session.connect() as db:
                outcomes.update(_outcome(db, each) for each in buildings if each.plot and is_known(each))
        shares = (f"{outcomes[name] / outcomes.total():.1%}" for name in ("right", "asks", "none", "wrong"))
        table.append((f"{astray_share:.0%}", " and ".join(sources), f"{outcomes.total():,}", *shares))
    show("Addresses of houses", ("astray", "BDOT10k with", "houses", "right", "asks", "no house", "wrong"), table)


def _name(random: Random, ending: str) -> str:
    return ("".join(random.choices(SYLLABLES, k=random.randint(2, 4))) + ending).capitalize()


def _places(random: Random, address_count: int) -> Iterator[tuple[int, str, str | None, str, int]]:
    """Each street or village, with its number of addresses. A few towns are large, and a few names are everywhere."""
    towns = [_name(random, "wice") for _ in range(TOWNS)]
    names = [
        f"{_name(random, 'na')} {_name(random, 'skiego')}" if rank % 3 == 2 else _name(random, "wa")
        for rank in range(STREET_NAMES)
    ]
    streets = zip(
        random.choices(towns, [1 / (rank + 8) for rank in range(TOWNS)], k=STREETS),
        random.choices(names, [1 / (rank + 10) for rank in range(STREET_NAMES)], k=STREETS),
        strict=True,
    )
    places = list(dict.fromkeys([*streets, *((_name(random, "ów"), None) for _ in range(VILLAGES))]))
    for number, (town, street) in enumerate(places):
        size = 1 + round(random.expovariate(1) * (address_count / len(places) - 1))
        yield number, town, street, f"{random.randrange(100):02}-{random.randrange(1000):03}", size


def _add_country(db: Connection, address_count: int) -> None:
    """Made in SQL beside a loaded county, since loading 380 would take hours. One in a hundred has a real building."""
    db.execute("create temp table made_up (id int, town text, street text, postcode text, size int)")
    with db.cursor().copy("copy made_up from stdin") as copy:
        for place in _places(Random(1), address_count):
            copy.write_row(place)
    indexes = db.execute(SECONDARY_INDEXES).fetchall()
    db.execute("set maintenance_work_mem = '1GB'")
    for name, _ in indexes:
        db.execute(f"drop index {name}")
    dataset_id = value(
        db,
        """insert into metraz.datasets (source, kind, name, is_official, load_id, loaded_at)
           values ('made up', 'addresses', 'made up', true, 0, now()) returning id""",
    )
    db.execute(COPY_ADDRESSES, [dataset_id])
    first, count = db.execute("select min(id), count(*) from metraz.derived_buildings").fetchone()
    db.execute(COPY_LINKS, [first, count, dataset_id])
    for _, create in indexes:
        db.execute(create)
    db.execute("analyze")
    with db.transaction():
        db.execute(definitions.script("derive", "worklists"))
        db.execute("insert into touched_land (entity, county) values ('address', '')")
        db.execute(definitions.script("derive", "list_phrases"))
    db.execute("vacuum analyze")
    db.execute("checkpoint")


def _milliseconds(db: Connection, function: str, names: list[str]) -> tuple[str, str, str]:
    times_ms, answered = [], 0
    for name in names:
        start = time.perf_counter()
        answered += bool(db.execute(f"select * from metraz.{function}(%s::text)", [name]).fetchall())
        times_ms.append(1000 * (time.perf_counter() - start))
    cuts = quantiles(times_ms, n=20)
    return f"{cuts[9]:.1f}", f"{cuts[18]:.1f}", f"{answered / len(names):.0%}"


def time_searches(db: Connection) -> None:
    random = Random(2)
    sample = """select town, street, house_number, postcode from metraz.source_addresses
                where id = any (%s) and street is not null"""
    last = value(db, "select max(id) from metraz.source_addresses")

    def addresses(form: str) -> list[str]:
        """New ones each time, so that no kind of query warms the cache for the next."""
        found = rows(db, sample, [random.sample(range(100, last, 100), QUERIES)])
        return [form.format(**each) for each in found]

    whole = "{town}, {street} {house_number}"
    parcels = value(db, "select array(select parcel_id from metraz.parcels order by md5(parcel_id) limit %s)", QUERIES)
    kinds = {
        "a whole address": ("find_houses", addresses(whole)),
        "with its postcode and a flat": ("find_houses", addresses("ul. {street} {house_number}/3, {postcode} {town}")),
        "a street and number, with no town": ("find_houses", addresses("{street} {house_number}")),
        "a number that is not there": ("find_houses", addresses("{town}, {street} {house_number}z")),
        "a parcel's id": ("find_houses", parcels),
        "its number and district": ("find_houses", [f"obręb {land.DISTRICT}, dz. {each[14:]}" for each in parcels]),
        "a prefix of any length": (
            "complete_place",
            [name[: random.randint(1, len(name))] for name in addresses(whole)],
        ),
        "the same, street first": (
            "complete_place",
            [name[: random.randint(1, len(name))] for name in addresses("{street} {house_number}, {town}")],
        ),
        "a misspelt street": ("similar_names", addresses("{town}, {street}x {house_number}")[:50]),
    }
    table = [(f"`{function}`", kind, *_milliseconds(db, function, names)) for kind, (function, names) in kinds.items()]
    title = f"Searches among {value(db, 'select count(*) from metraz.addresses'):,} addresses"
    show(title, ("", "", "median, ms", "95th percentile, ms", "answered"), table)


def searches(county_size: int, address_count: int) -> None:
    empty_database()
    metraz("load", *cached_county(county_size).values(), *cached_land(county_size).values())
    with session.connect() as db:
        _add_country(db, address_count)
    with session.connect() as db:
        time_searches(db)
