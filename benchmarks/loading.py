"""Each source to an indexed table, beside ogr2ogr and cjdb, with the floors that bound us."""

import json
import math
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path

from harness import SEED, Cost, empty_database, metraz, show, timed

from metraz.db import connection
from metraz.demo.official_files import GROUND_M, placed_faces
from metraz.demo.town import generate_buildings
from metraz.readers import xml_stream
from metraz.readers.members import walk
from metraz.server import cluster, embedded, session

PEERS = Path(__file__).parent / "peers"
CJDB = Path(__file__).parents[1] / "build" / "cjdb"
HEADINGS = ("", "Metraż", "ogr2ogr and SQL", "ratio", "with two processes", "ratio", "parser alone", "table alone")
# `metraz load`, stopped where the peers stop: no buildings are linked and no areas estimated.
LOAD_ONLY = "import metraz.derive.steps as d, metraz.cli as c; d.WORK = 'select where false'; c.main()"
NO_PEER_FOR_SALES = ("learn from stated areas", "fit prices")
TABLES = {"bdot10k": "source_footprints", "lod2": "source_models", "lod1": "source_models", "rcn": "source_objects"}
OUR_ANSWERS = {
    "bdot10k": "select count(*), sum(st_area(geom)), sum(storeys) from metraz.source_footprints",
    "lod2": "select count(*), sum(st_area(geom)), sum(height_m) from metraz.source_models",
    "rcn": "select count(*), 0, sum(price)::float8 from metraz.transactions",
}
PEERS_ANSWERS = {
    "bdot10k": "select count(*), sum(st_area(geom)), sum(figure) from answer",
    "rcn": "select count(*), 0, sum(figure) from (select distinct id, figure from answer) as each",
}


def peer_database() -> connection.Connection:
    cluster.create_database("peer", afresh=True)
    db = cluster.connect_as_is("peer")
    db.execute("create extension postgis")
    db.execute("checkpoint")
    return db


def members(kind: str, path: Path) -> list[str]:
    names = [name for name in zipfile.ZipFile(path).namelist() if kind != "bdot10k" or "OT_BUBD_A" in name]
    return [name for name in names if "__MACOSX" not in name and not name.endswith("/")]


def ogr(kind: str, path: Path, processes: int, expected: tuple) -> Cost:
    with peer_database() as db:
        address = cluster.public_address("peer", "gdal").removeprefix("PG:")
        programs = {**os.environ, "PATH": f"{os.environ['PATH']}:{embedded.program('psql').parent}"}
        cost = timed("sh", PEERS / "ogr.sh", kind, processes, address, path, *members(kind, path), env=programs)
        found = db.execute(PEERS_ANSWERS.get(kind, PEERS_ANSWERS["bdot10k"])).fetchone()
    if not all(math.isclose(*pair, rel_tol=1e-3) for pair in zip(found, expected, strict=True)):
        raise AssertionError(f"{path}: the peer's count, area and sum are {found}, and ours {expected}")
    return cost


def floors(kind: str, path: Path, db: connection.Connection) -> tuple[str, str]:
    """Unzipping and parsing with nothing read, on one core; and filling our indexed table from ready rows."""
    start = time.perf_counter()
    for member in walk(path, ""):
        if kind != "bdot10k" or "OT_BUBD_A" in member.name:
            sum(1 for _ in xml_stream.features(member, ()))
    parsed = time.perf_counter()
    db.execute(f"create table again (like metraz.{TABLES[kind]} including indexes)")
    db.execute(f"insert into again select * from metraz.{TABLES[kind]} order by id")
    return f"{parsed - start:.1f} s", f"{time.perf_counter() - parsed:.1f} s"


def side_by_side(name: str, kind: str, path: Path) -> tuple[object, ...]:
    empty_database()
    if kind == "rcn":
        ours = metraz("load", "--timings", path)
        ours = ours._replace(seconds=ours.seconds - sum(map(ours.stages().get, NO_PEER_FOR_SALES)))
    else:
        ours = timed(sys.executable, "-c", LOAD_ONLY, "load", path)
    with session.connect() as db:
        expected = db.execute(OUR_ANSWERS.get(kind, OUR_ANSWERS["lod2"])).fetchone()
        bounds = floors(kind, path, db)
    peers = [ogr(kind, path, processes, expected) for processes in (1, 2)[: len(members(kind, path))]]
    cells = [cell for peer in peers for cell in (peer, f"{peer.seconds / ours.seconds:.2f}×")]
    return (name, ours, *cells, *[""] * (4 - len(cells)), *bounds)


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


def beside_cjdb(folder: Path, size: int) -> None:
    if not (CJDB / "bin" / "cjdb").exists():
        # It pins other versions of our libraries.
        subprocess.run([sys.executable, "-m", "venv", CJDB], check=True)
        subprocess.run([CJDB / "bin" / "pip", "install", "--quiet", "cjdb==2.3.0", "sqlalchemy<2.1"], check=True)
    write_cityjson_sequence(path := folder / "county.city.jsonl", size)
    empty_database()
    ours = timed(sys.executable, "-c", LOAD_ONLY, "load", path)
    with session.connect() as our_db, peer_database() as db:
        arguments = ("import", "-H", "", "-U", embedded.ROLE, "-P", "none", "-d", "peer", "-s", "city", "-f", path)
        peer = timed(CJDB / "bin" / "cjdb", *arguments, env={**os.environ, "PGHOST": db.info.host})
        found = db.execute("select count(*), sum(st_area(ground_geometry)) from city.city_object").fetchone()
        count, area_m2, _ = our_db.execute(OUR_ANSWERS["lod2"]).fetchone()
    assert found[0] == count and math.isclose(found[1], area_m2, rel_tol=1e-3), found
    row = (f"{count:,} LoD2 models", ours, peer, f"{peer.seconds / ours.seconds:.2f}×")
    show("CityJSONSeq", ("", "Metraż", "cjdb", "ratio"), [row])
