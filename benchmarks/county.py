"""A generated county through the command line: the whole load and its stages, reloads, and one house."""

from pathlib import Path

from harness import SEED, TODAY, Cost, empty_database, metraz, next_edition, show

from metraz.demo.town import COUNTY, generate_buildings


def costs_of(folder: Path, size: int, files: dict[str, Path]) -> dict[str, Cost]:
    empty_database()
    costs = {"`load`, all four files": metraz("load", "--timings", *files.values())}
    costs["`reload`, nothing changed"] = metraz("reload")
    buildings = generate_buildings(size, SEED)
    next_edition(folder, COUNTY, buildings).replace(files["bdot10k"])
    costs["`reload`, 1% of BDOT10k changed"] = metraz("reload")
    subject = next(each.id for each in buildings[size // 2 :] if each.true_area_m2 and "lod2" in each.sources)
    commands = {
        "`estimate`": ("estimate", subject),
        "`comparables`": ("comparables", subject, "--date", TODAY),
        "`value`, HTML and XLSX": (
            "value",
            subject,
            "--date",
            TODAY,
            "--out",
            folder / "r.html",
            "--out",
            folder / "r.xlsx",
        ),
    }
    return costs | {name: sorted(metraz(*command) for _ in range(5))[2] for name, command in commands.items()}


def show_counties(costs: dict[int, dict[str, Cost]]) -> None:
    headings = ("", *(f"{size:,} buildings" for size in costs))
    columns = []
    for found in costs.values():
        first = found["`load`, all four files"].seconds
        columns.append(
            {name: f"{cost}" + f" ({first / cost.seconds:.1f}×)" * ("reload" in name) for name, cost in found.items()}
        )
    show("Commands", headings, [(name, *(each[name] for each in columns)) for name in columns[0]])
    stages = [found["`load`, all four files"].stages() for found in costs.values()]
    show("Stages of the load, s", headings, [(name, *(f"{each[name]:.1f}" for each in stages)) for name in stages[0]])
