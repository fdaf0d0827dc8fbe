"""Loads that meet readers, other loads, and disasters."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from fixtures import bdot10k, house, rcn, sale, zipped

from metraz.db.connection import Connection

HOMES = [house(number) for number in range(1, 41)]
# In the order in which a load first writes to them.
TABLES = [
    "datasets",
    "source_footprints",
    "source_objects",
    "derived_buildings",
    "derived_sales",
    "derived_areas",
    "loaded_files",
]


def start(environment, *arguments):
    command = [sys.executable, "-m", "metraz", *map(str, arguments)]
    return subprocess.Popen(
        command, env={**os.environ, **environment}, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def finish(environment, *arguments):
    process = start(environment, *arguments)
    output, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return output


@pytest.fixture
def county(tmp_path):
    files = (bdot10k(tmp_path, HOMES), rcn(tmp_path, [sale(home, stated=150) for home in HOMES[:20]]))
    return zipped(tmp_path / "county.zip", {path.name: path.read_bytes() for path in files})


@contextmanager
def load_held_at(table, url, environment, source):
    """A load that has done all it does before writing to `table`, and waits there."""
    with Connection.connect(url) as holder:
        holder.execute(f"lock metraz.{table} in share mode")
        loader = start(environment, "load", source)
        deadline = time.monotonic() + 60
        while not holder.execute(
            "select from pg_locks where not granted and relation = %s::regclass", [f"metraz.{table}"]
        ).rowcount:
            assert loader.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        yield loader, holder
        holder.close()


def test_readers_see_the_old_data_and_are_not_blocked(metraz, county, tmp_path):
    metraz.load(bdot10k(tmp_path, HOMES[:5], "first.xml"))
    before = metraz.state()
    with load_held_at("loaded_files", metraz.url, metraz.environment, county) as (loader, _):
        metraz.db.execute("set lock_timeout = 100")
        assert metraz.state() == before
        assert "All checks pass" in metraz.run("status").stdout
    assert "55 added" in loader.communicate()[0]
    assert (metraz.count("buildings"), metraz.count("house_sales")) == (40, 20)


@pytest.mark.parametrize("table", TABLES)
def test_a_killed_loader_leaves_the_last_good_state_and_the_next_run_completes(metraz, county, table):
    before = metraz.state()
    with load_held_at(table, metraz.url, metraz.environment, county) as (loader, _):
        loader.kill()
        loader.communicate()
    assert metraz.state() == before
    assert "60 added" in metraz.load(county)
    assert metraz.value("select array_agg(status order by id) from metraz.loads") == ["failed", "done"]


def test_a_killed_server_leaves_the_last_good_state_and_the_next_run_completes(server, county, tmp_path):
    environment = {"METRAZ_HOME": str(tmp_path / "home")}
    try:
        finish(environment, "load", bdot10k(tmp_path, HOMES[:5], "first.xml"))
        with load_held_at("derived_sales", finish(environment, "db", "url").strip(), environment, county) as (
            loader,
            holder,
        ):
            backends = [pid for (pid,) in holder.execute("select pid from pg_stat_activity")]
            postmaster = int((tmp_path / "home/postgresql/postmaster.pid").read_text().split()[0])
            for pid in (postmaster, *backends):
                subprocess.run(["kill", f"-{signal.SIGKILL}", str(pid)], capture_output=True, check=False)
            errors = loader.communicate()[1]
        assert loader.returncode == 1 and "connection to the server failed" in errors and "Traceback" not in errors
        assert finish(environment, "sql", "--csv", "select count(*) from metraz.buildings") == "count\n5\n"
        assert "55 added" in finish(environment, "load", county)
    finally:
        finish(environment, "db", "stop")


def test_a_full_disk_leaves_the_last_good_state_and_the_next_run_completes(server, county, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=200m", "none", disk], capture_output=True, check=False
    ).returncode:
        pytest.skip("a small file system cannot be mounted here")
    environment = {"METRAZ_HOME": str(disk / "home")}
    try:
        finish(environment, "load", bdot10k(tmp_path, HOMES[:5], "first.xml"))
        with (disk / "filler").open("wb") as filler:
            space = os.statvfs(disk)
            os.posix_fallocate(filler.fileno(), 0, space.f_bavail * space.f_frsize - 300_000)
        loader = start(environment, "load", county)
        errors = loader.communicate()[1]
        assert loader.returncode == 1 and "disk space" in errors and "Traceback" not in errors
        (disk / "filler").unlink()
        assert finish(environment, "sql", "--csv", "select count(*) from metraz.buildings") == "count\n5\n"
        assert "55 added" in finish(environment, "load", county)
    finally:
        finish(environment, "db", "stop")
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_loads_at_once_neither_deadlock_nor_duplicate(open_metraz, county, tmp_path):
    together, in_turn = open_metraz("template1"), open_metraz()
    sources = [county, tmp_path / "rcn.gml", county, tmp_path / "buildings.xml"]
    loaders = [start(together.environment, "load", source) for source in sources]
    errors = [loader.communicate(timeout=120)[1] for loader in loaders]
    assert [loader.returncode for loader in loaders] == [0] * 4, errors
    in_turn.load(county)
    assert together.state() == in_turn.state()
    assert together.value("select sum(added) from metraz.loads") == 60
