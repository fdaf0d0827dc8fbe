"""A read-only replica answers every public view and function."""

import os
import subprocess
import time

import psycopg
import pytest

from metraz.db import connection
from metraz.server import embedded
from metraz.server.reference import PUBLIC_OBJECTS

PLACE = "(select geom from metraz.house_sales order by id limit 1)"
FOOTPRINT = "st_makeenvelope(0, 0, 12, 9)"
ARGUMENTS = {
    "attic_usable_area": "8, 11, 1, 40",
    "comparable_flats": f"{PLACE}, 50, '2025-12-01'",
    "comparable_plots": f"{PLACE}, 900, '2025-12-01'",
    "estimate_flat_price": f"{PLACE}, 50, '2025-06-01'",
    "estimate_plot_price": f"{PLACE}, 900, '2025-06-01'",
    "find_flats": "(select min(cadastral_id) from metraz.flat_sales)",
    "find_plots": "(select min(cadastral_id) from metraz.plot_sales)",
    **dict.fromkeys(("market_sales", "market_summary", "price_index"), "'flat', on_date => '2025-12-01'"),
    "complete_place": "'1499'",
    "comparables": f"{PLACE}, 140, '2025-12-01'",
    # A sold house on a past date, for which the model is fitted anew.
    "estimate_price": f"{PLACE}, 140, 700, '2025-06-01'",
    "estimate_usable_area": f"{FOOTPRINT}, 8.4, 2",
    "estimate_usable_area_from_records": f"{FOOTPRINT}, 8.4, 1",
    "estimate_usable_area_range": f"{FOOTPRINT}, 8.4, 2",
    "estimate_usable_area_ranges": f"'{{1}}', array[{FOOTPRINT}]",
    "estimate_usable_areas": f"array[{FOOTPRINT}]",
    "fabric_type_at": PLACE,
    "find_houses": "(select min(source_id) from metraz.buildings)",
    "lidar_height_error": "1, angles => 3, steps => 5",
    "lod2_usable_area": "(select surfaces from metraz.source_models where lod = 2 order by id limit 1), 2",
    "lod_corrected_height": f"{FOOTPRINT}, 6.4, 1",
    "metraz_version": "",
    "paper_usable_area": f"'ridge-2', {FOOTPRINT}, 8.4",
    "similar_names": "'Polna 1000'",
    "srid": "",
}


@pytest.fixture
def replica(town, server, tmp_path, monkeypatch, pytestconfig):
    """A second embedded server, copied from the first as its standby."""
    if pytestconfig.getoption("--own-server"):
        pytest.skip("it needs the embedded server")
    copy = tmp_path / "postgresql"
    backup = [embedded.program("pg_basebackup"), "--dbname", town.url, "--pgdata", copy, "--write-recovery-conf"]
    subprocess.run([*backup, "--checkpoint=fast", "--no-sync"], check=True)
    for lock in copy.glob(".s.PGSQL.*"):
        lock.unlink()
    # The server's account may be barred from the folders above the primary's socket.
    primary = (embedded.data_dir() / "postmaster.pid").read_text().split()[0]
    with (copy / "postgresql.auto.conf").open("a") as options:
        print(f"primary_conninfo = 'host=/proc/{primary}/cwd user={embedded.ROLE}'", file=options)
    owner = embedded.data_dir().stat()
    for path in (copy, *copy.rglob("*")):
        os.chown(path, owner.st_uid, owner.st_gid)
    monkeypatch.setenv("METRAZ_HOME", str(tmp_path))
    embedded.start()
    with psycopg.connect(embedded.url(town.db.info.dbname), autocommit=True) as db:
        yield db
    embedded.stop()


def test_a_replica_gives_the_primary_s_answers(town, replica):
    assert connection.value(replica, "select pg_is_in_recovery()")
    for each in town.rows(PUBLIC_OBJECTS):
        source = ("metraz." if each["in_schema"] else "") + each["name"]
        if each["arguments"] is not None:
            source += f"({ARGUMENTS[each['name']]})"
        query = f"select array(select answer::text from {source} as answer order by 1)"
        assert connection.value(replica, query) == town.value(query), source


def test_a_replica_follows_the_primary(server, replica):
    server.execute("create role made_after_the_copy")
    deadline = time.monotonic() + 60
    while not connection.value(replica, "select to_regrole('made_after_the_copy')") and time.monotonic() < deadline:
        time.sleep(0.05)
    assert connection.value(replica, "select to_regrole('made_after_the_copy')")
    assert connection.value(replica, "select status from pg_stat_wal_receiver") == "streaming"
