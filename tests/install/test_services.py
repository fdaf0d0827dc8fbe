"""The scripts that the containers run, against a county served on loopback."""

import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from fixtures import EDITION, house, zipped
from psycopg.conninfo import make_conninfo

from metraz.demo.official_files import bdot10k_gml

DOCKER = Path(__file__).parents[2] / "docker"
PASSWORD = "it's $ecret @ home"


@pytest.fixture
def published(tmp_path):
    (folder := tmp_path / "bdot10k" / "schemat2021" / "12").mkdir(parents=True)
    zipped(folder / "1262_GML.zip", {EDITION: "".join(bdot10k_gml([house(1), house(2)]))})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever).start()
        yield f"http://127.0.0.1:{web.server_port}"
        web.shutdown()


def test_the_services_set_up_then_load_and_reload_as_a_plain_role(open_metraz, server_program, published, tmp_path):
    metraz = open_metraz("template1")
    programs = f"{Path(sys.executable).parent}:{server_program('psql').parent}:{os.defpath}"
    environment = {**os.environ, "PATH": programs, "METRAZ_HOME": str(tmp_path), "METRAZ_DATABASE_URL": metraz.url}
    for _ in range(2):
        subprocess.run(["sh", DOCKER / "set-up.sh"], env=environment | {"METRAZ_PASSWORD": PASSWORD}, check=True)

    environment |= {
        "METRAZ_DATABASE_URL": make_conninfo(metraz.url, user="appraiser"),
        "PGPASSWORD": PASSWORD,
        "METRAZ_BASE_URL": published,
        "METRAZ_COUNTIES": "Atlantyda, Nowy Sącz,",
        "METRAZ_RELOAD_EVERY": "1h",
    }
    with subprocess.Popen(["sh", DOCKER / "follow.sh"], env=environment, stdout=subprocess.PIPE, text=True) as service:
        (deadline := threading.Timer(60, service.terminate)).start()
        lines = [service.stdout.readline() for _ in range(6)]
        deadline.cancel()
        service.terminate()
    assert "2 added" in lines[0] and "unchanged since" in lines[5]
    assert metraz.count("buildings") == 2
    assert not metraz.value("select rolsuper from pg_roles where rolname = 'appraiser'")
