"""Metraż and its peers side by side. Each figure is the median of several runs, taken in turns.

Peers and generated inputs are kept under build/. With no part named, all are run.

  bdot10k, lod2, lod1, rcn   one generated file of each size, beside ogr2ogr and SQL
  prg, egib                  the same
  real                       the real files in --data, beside the same
  gpkg                       the national GeoPackage of --zipped-mb beside the same, and the next day's reload
  cityjson                   a file of the smallest size, beside cjdb
  earlier                    four files of the largest size with everything derived, beside an earlier commit
  county                     six files of each size: the load's stages, reloads, and commands on one house
  queries                    estimates and comparables in SQL, on a county of the largest size
  status                     `metraz status` on --status-buildings, copied from a county of the smallest size
  matching                   how often addresses that lie astray find their house
  search                     look-ups and completion among --addresses
"""

import argparse
from pathlib import Path

import county
import loading
import places
import queries
import status
from harness import PROJECT, cached_county, cached_land, workspace
from national_register import KRAKOW_MB

from metraz.server import session

SOURCES = ("bdot10k", "lod2", "lod1", "rcn", "prg", "egib")
PARTS = (*SOURCES, "real", "gpkg", "cityjson", "earlier", "county", "queries", "status", "matching", "search")
# A small county, and ten times that, which is Warsaw.
SIZES = (16_700, 167_000)
REAL_FILES = {
    "BDOT10k, central Warsaw": ("bdot10k", "bdot10k/1465_srodmiescie_gml.zip"),
    "RCN, Łódź": ("rcn", "rcn/lodz_rcn.zip"),
    "LoD2, 6 buildings": ("lod2", "citygml_pl/2476_CityGML.zip"),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=PARTS, metavar="PART")
    parser.add_argument("--runs", type=int, default=3, help="how often each is timed (default: %(default)s)")
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES, help="in buildings (default: %(default)s)")
    parser.add_argument("--zipped-mb", type=int, default=KRAKOW_MB, help="default: Kraków's %(default)s")
    parser.add_argument("--status-buildings", type=int, default=status.BUILDINGS, help="default: %(default)s")
    parser.add_argument("--addresses", type=int, default=places.POLAND_ADDRESSES, help="default: %(default)s")
    parser.add_argument("--data", type=Path, default=PROJECT.parent / "shared" / "data", help="a folder of real files")
    asked = parser.parse_args()
    if unknown := set(asked.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(PARTS)}")
    if asked.runs < 1:
        parser.error("--runs must be at least 1")
    return asked


def generated_sources(kinds: list[str], size: int, runs: int) -> None:
    files = cached_county(size) | cached_land(size)
    loading.beside_ogr(f"{size:,} buildings", {kind: (kind, files[kind]) for kind in kinds}, runs)


def real_sources(folder: Path, runs: int) -> None:
    if folder.is_dir():
        files = {name: (kind, folder / file) for name, (kind, file) in REAL_FILES.items()}
        loading.beside_ogr("Real files", files, runs)
    else:
        print(f"Real files are left out, since there is no {folder}.\n")


def sql_queries(size: int) -> None:
    county.whole_load(cached_county(size))
    with session.connect() as db:
        queries.estimates(db)
        queries.copy_sales_up_to(db, 1_000_000)
        queries.comparables(db)


def main() -> None:
    asked = parse_arguments()
    parts, sizes, runs = asked.parts, sorted(asked.sizes), asked.runs
    with workspace() as folder:
        if kinds := [kind for kind in SOURCES if kind in parts]:
            for size in sizes:
                generated_sources(kinds, size, runs)
        if "real" in parts:
            real_sources(asked.data, runs)
        if "gpkg" in parts:
            loading.national_geopackage(folder, asked.zipped_mb, runs)
        if "cityjson" in parts:
            loading.beside_cjdb(sizes[0], runs)
        if "earlier" in parts:
            county.beside_earlier_commit(folder, sizes[-1], runs)
        if "county" in parts:
            county.show_counties({size: county.costs_of(folder, size, runs) for size in sizes})
        if "queries" in parts:
            sql_queries(sizes[-1])
        if "status" in parts:
            status.time_status(sizes[0], asked.status_buildings, runs)
        if "matching" in parts:
            places.matching(folder)
        if "search" in parts:
            places.searches(sizes[0], asked.addresses)


if __name__ == "__main__":
    main()
