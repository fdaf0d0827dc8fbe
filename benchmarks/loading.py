"""Each source to an indexed table, beside ogr2ogr and cjdb."""

import json
import math
import os
import shutil
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import national_register
import tools
from harness import (
    SEED,
    TOWN_GENERATORS,
    Cost,
    cached_input,
    empty_database,
    in_turns,
    metraz,
    ratio,
    settle,
    show,
    timed,
)

from metraz.db import connection
from metraz.demo.official_files import GROUND_M, placed_faces
from metraz.demo.town import generate_buildings
from metraz.server import cluster, embedded, session

PEERS = Path(__file__).parent / "peers"
HEADINGS = ("", "Metraż", "ogr2ogr and SQL", "ratio")
# `metraz load`, stopped where the peers stop: no buildings are linked and no areas estimated.
LOAD_ONLY = "import metraz.derive.steps as d, metraz.cli as c; d.WORK = 'select where false'; c.main()"
NO_PEER_FOR_SALES = ("learn from stated areas", "fit prices")
REGISTERS = ("rcn", "gpkg")

# A count and two sums, which must agree. For a register, the first sum is of the days on which the deeds were made.
OUR_FOOTPRINTS = "select count(*), sum(st_area(geom)), sum(storeys) from metraz.source_footprints"
OUR_MODELS = "select count(*), sum(st_area(geom)), sum(height_m) from metraz.source_models"
OUR_DEEDS = "select count(*), sum(sold_on - date '2000-01-01'), sum(price)::float8 from metraz.transactions"
OUR_ADDRESSES = "select count(*), sum(st_area(geom)), sum(house_number::float8) from metraz.source_addresses"
OUR_CADASTRE = """select count(*), sum(st_area(geom)), sum(storeys)
                  from (select geom, storeys from metraz.source_cadastral_buildings
                        union all select geom, 0 from metraz.source_parcels) as each"""
OUR_ANSWERS = {
    "bdot10k": OUR_FOOTPRINTS,
    "lod2": OUR_MODELS,
    "lod1": OUR_MODELS,
    "rcn": OUR_DEEDS,
    "gpkg": OUR_DEEDS,
    "prg": OUR_ADDRESSES,
    "egib": OUR_CADASTRE,
}
PEERS_BUILDINGS = "select count(*), sum(st_area(geom)), sum(figure) from answer"
PEERS_DEEDS = """select count(*), sum(sold_on::date - date '2000-01-01'), sum(figure)
                 from (select distinct id, sold_on, figure from answer) as each"""


@contextmanager
def peer_database() -> Iterator[connection.Connection]:
    cluster.create_database("peer", afresh=True)
    with cluster.connect_as_is("peer") as db:
        db.execute("create extension postgis")
        settle()
        yield db
    # Otherwise autovacuum would work on its rows while we are timed.
    cluster.create_database("peer", afresh=True)


def members(kind: str, path: Path) -> list[str]:
    wanted = {"bdot10k": "OT_BUBD_A", "prg": ".shp"}.get(kind, "")
    names = [name for name in zipfile.ZipFile(path).namelist() if wanted in name]
    return [name for name in names if "__MACOSX" not in name and not name.endswith("/")]


def our_answer(kind: str) -> tuple:
    with session.connect() as db:
        return db.execute(OUR_ANSWERS[kind]).fetchone()


def require_agreement(path: Path, theirs: tuple, ours: tuple) -> None:
    sums_agree = all(math.isclose(*pair, rel_tol=1e-3) for pair in zip(theirs, ours, strict=True))
    if theirs[0] != ours[0] or not sums_agree:
        raise AssertionError(f"{path}: the peer's count and sums are {theirs}, and ours {ours}")


def our_load(kind: str, path: Path) -> Cost:
    """Into an empty database, and without the work that the peers do not do."""
    empty_database()
    if kind not in REGISTERS:
        return timed(sys.executable, "-c", LOAD_ONLY, "load", path)
    return up_to_house_sales(metraz("load", "--timings", path))


def up_to_house_sales(load: Cost) -> Cost:
    return load._replace(seconds=load.seconds - sum(load.stages()[name] for name in NO_PEER_FOR_SALES))


def ogr(kind: str, path: Path) -> Cost:
    """It must follow our load of the same file, whose answer it is checked against."""
    environment = tools.gdal_environment()
    with peer_database() as db:
        address = cluster.public_address("peer", "gdal").removeprefix("PG:")
        cost = timed("sh", PEERS / "ogr.sh", kind, address, path, *members(kind, path), env=environment)
        theirs = db.execute(PEERS_DEEDS if kind in REGISTERS else PEERS_BUILDINGS).fetchone()
    require_agreement(path, theirs, our_answer(kind))
    return cost


def beside_ogr(title: str, files: dict[str, tuple[str, Path]], runs: int) -> None:
    """`files` has the kind and the path of each, by the name of its row."""
    rows = []
    for name, (kind, path) in files.items():
        ours, peer = in_turns(runs, partial(our_load, kind, path), partial(ogr, kind, path))
        rows.append((name, ours, peer, ratio(peer, ours)))
    show(title, HEADINGS, rows)


def national_geopackage(folder: Path, zipped_mb: int, runs: int) -> None:
    """A first load, the peer, and a reload once the next day's file has taken the place of the first."""
    write = partial(national_register.write_two_days, zipped_mb=zipped_mb)
    inputs = cached_input(f"register-{zipped_mb}", [Path(national_register.__file__)], write)
    today, tomorrow = (next((inputs / day).iterdir()) for day in ("today", "tomorrow"))
    followed = folder / today.name

    def first_load() -> Cost:
        shutil.copyfile(today, followed)
        empty_database()
        return metraz("load", "--timings", followed)

    def next_day() -> Cost:
        deed_count = our_answer("gpkg")[0]
        shutil.copyfile(tomorrow, followed)
        cost = metraz("reload")
        assert our_answer("gpkg")[0] == deed_count + national_register.new_deed_count(deed_count), cost.output
        return cost

    whole, peer, reload = in_turns(runs, first_load, partial(ogr, "gpkg", today), next_day)
    like_peer = up_to_house_sales(whole)
    rows = [
        ("ogr2ogr and SQL", peer, ""),
        ("`load`, up to `house_sales`", like_peer, f"{ratio(peer, like_peer)} the peer"),
        ("`load`, with local learning and prices", whole, f"{ratio(peer, whole)} the peer"),
        ("`reload` of the next day's file", reload, f"{ratio(whole, reload)} the whole load"),
    ]
    show(f"The national GeoPackage, {today.stat().st_size / 1e6:.0f} MB zipped", ("", "cost", "speed"), rows)
    show("Stages of its load, s", ("", ""), [(name, f"{seconds:.1f}") for name, seconds in whole.stages().items()])


def write_cityjson_sequence(path: Path, size: int) -> None:
    header = {"type": "CityJSON", "version": "2.0", "CityObjects": {}, "vertices": []}
    header["transform"] = {"scale": [0.01] * 3, "translate": [0, 0, GROUND_M]}
    header["metadata"] = {"referenceSystem": "https://www.opengis.net/def/crs/EPSG/0/2180"}
    kinds = {"G": "GroundSurface", "W": "WallSurface", "R": "RoofSurface"}
    with path.open("w") as file:
        print(json.dumps(header), file=file)
        for building in (each for each in generate_buildings(size, SEED) if "lod2" in each.sources):
            faces, vertices = list(placed_faces(building, 2)), {}
            rings = [
                [
                    [
                        vertices.setdefault(
                            (round(x * 100), round(y * 100), round((z - GROUND_M) * 100)), len(vertices)
                        )
                        for x, y, z in ring[:-1]
                    ]
                ]
                for _, ring in faces
            ]
            semantics = {"surfaces": [{"type": kinds[kind]} for kind, _ in faces], "values": [list(range(len(faces)))]}
            solid = {"type": "Solid", "lod": "2", "boundaries": [rings], "semantics": semantics}
            objects = {building.id: {"type": "Building", "geometry": [solid]}}
            feature = {"type": "CityJSONFeature", "id": building.id, "CityObjects": objects, "vertices": list(vertices)}
            print(json.dumps(feature), file=file)


def cjdb(path: Path) -> Cost:
    """It must follow our load of the same file, whose answer it is checked against."""
    program = tools.cjdb()
    with peer_database() as db:
        arguments = ("import", "-H", "", "-U", embedded.ROLE, "-P", "none", "-d", "peer", "-s", "city", "-f", path)
        cost = timed(program, *arguments, env={**os.environ, "PGHOST": db.info.host})
        theirs = db.execute("select count(*), sum(st_area(ground_geometry)) from city.city_object").fetchone()
    require_agreement(path, theirs, our_answer("lod2")[:2])
    return cost


def beside_cjdb(size: int, runs: int) -> None:
    name = "county.city.jsonl"
    generators = [*TOWN_GENERATORS, Path(__file__)]
    folder = cached_input(f"cityjson-{size}", generators, lambda folder: write_cityjson_sequence(folder / name, size))
    ours, peer = in_turns(runs, partial(our_load, "lod2", folder / name), partial(cjdb, folder / name))
    row = (f"{our_answer('lod2')[0]:,} LoD2 models", ours, peer, ratio(peer, ours))
    show("CityJSONSeq", ("", "Metraż", "cjdb", "ratio"), [row])
