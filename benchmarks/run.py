"""Metraż and its peers side by side: `make bench`. It needs ogr2ogr on the PATH, and takes about 6 minutes.

python benchmarks/run.py [--sizes BUILDINGS…] [--data FOLDER_OF_REAL_FILES] [loading] [county] [queries]
"""

import argparse
import subprocess
from pathlib import Path

import county
import loading
import queries
from harness import generated_county, show, workspace

from metraz.server import session

PARTS = ("loading", "county", "queries")
# A small county, and ten times that, which is Warsaw.
SIZES = (16_700, 167_000)
REAL_FILES = {
    "BDOT10k, central Warsaw": ("bdot10k", "bdot10k/1465_srodmiescie_gml.zip"),
    "RCN, Łódź": ("rcn", "rcn/lodz_rcn.zip"),
    "LoD2, 6 buildings": ("lod2", "citygml_pl/2476_CityGML.zip"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    asked = parser.parse_args()
    costs = {}
    with workspace() as folder:
        if "loading" in asked.parts:
            print(subprocess.check_output(["ogr2ogr", "--version"], text=True))
            if asked.data.is_dir():
                rows = [
                    loading.side_by_side(name, kind, asked.data / file) for name, (kind, file) in REAL_FILES.items()
                ]
                show("Real files", loading.HEADINGS, rows)
            loading.beside_cjdb(folder, asked.sizes[0])
        for size in asked.sizes:
            files = generated_county(folder, size)
            if "loading" in asked.parts:
                show(
                    f"{size:,} buildings",
                    loading.HEADINGS,
                    [loading.side_by_side(kind, kind, path) for kind, path in files.items()],
                )
            if {"county", "queries"} & set(asked.parts):
                costs[size] = county.costs_of(folder, size, files)
        if "county" in asked.parts:
            county.show_counties(costs)
        if "queries" in asked.parts:
            with session.connect() as db:
                queries.estimates(db)
                queries.copy_sales_up_to(db, 1_000_000)
                queries.comparables(db)


if __name__ == "__main__":
    main()
