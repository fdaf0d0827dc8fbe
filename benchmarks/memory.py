"""The loader's peak memory on a 2 GB RCN file and a 2 GB CityGML file."""

from collections.abc import Iterable, Iterator
from datetime import date
from itertools import count, takewhile
from pathlib import Path

from harness import empty_database, metraz, show, workspace

from metraz.demo import official_files
from metraz.demo.market import generate_sales
from metraz.demo.town import CENTRE, COUNTY, Building, generate_buildings

FILE_BYTES = 2 << 30


def endless_buildings() -> Iterator[list[Building]]:
    for seed in count():
        yield generate_buildings(20_000, seed, centre=CENTRE - complex(seed % 10, seed // 10) * 12_000)


def write_large(path: Path, render, features: Iterable) -> Path:
    with path.open("wb") as file:
        file.writelines(part.encode() for part in render(takewhile(lambda _: file.tell() < FILE_BYTES, features)))
    return path


def main() -> None:
    sales = (sale for town in endless_buildings() for sale in generate_sales(town, 0, date.today(), sold_share=1))
    models = (building for town in endless_buildings() for building in town)
    files = {
        "RCN": (official_files.rcn_gml, sales),
        "CityGML": (lambda each: official_files.citygml(each, 2, COUNTY), models),
    }
    with workspace() as folder:
        for name, (render, features) in files.items():
            empty_database()
            cost = metraz("load", write_large(folder / "large.gml", render, features))
            show(f"2 GB of {name}", ("time and memory",), [(cost,)])


if __name__ == "__main__":
    main()
