"""Who may use the workbench, and what a request can make it do."""

import json
import os
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest
from fixtures import house, layer, row, sales_csv
from workbench import a_house, client, serving


@pytest.fixture(scope="module")
def address(town):
    with serving(town) as printed:
        yield printed


def test_without_the_secret_nothing_is_read_or_changed(town, address):
    origin, before = address[: address.index("/", 8)], town.count("valuations")
    with client(origin) as stranger:
        for path in (
            "/",
            "/pl/",
            "/pl/data/",
            "/static/main.js",
            f"/{'a' * 32}/pl/",
            urlsplit(address).path[:-2] + "/pl/",
        ):
            assert stranger.get(path).status_code == 403
            assert stranger.post(path + "valuations/", data={"name": a_house(town)}).status_code == 403
        assert stranger.post("/", data={"password": ""}).status_code == 403
    assert town.count("valuations") == before


def test_another_site_is_refused_even_with_the_secret(town, address):
    with client(address) as browser:
        assert browser.get("pl/", headers={"Host": "rebound.example"}).status_code == 400
        for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
            assert (
                browser.post("pl/valuations/", data={"name": a_house(town)}, headers={"Origin": origin}).status_code
                == 403
            )
        page = browser.get("pl/")
    assert (
        page.headers["Referrer-Policy"] == "same-origin"
        and "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    )
    assert "Set-Cookie" not in page.headers


def test_a_bad_request_gets_a_message_and_never_a_fault(town, address):
    with client(address) as browser:
        step = browser.post("pl/valuations/", data={"name": a_house(town), "date": "2025-12-01"}).url
        answers = [
            browser.get(path)
            for path in (
                "pl/found?x=a&y=1",
                "pl/found?x=1&y=1",
                "pl/tiles/99/1/1.svg",
                "pl/market?date=yesterday",
                "pl/market?near=nowhere",
                "pl/valuations/987654/sales",
                "static/../app.py",
                "leaflet/..%2f__init__.py",
            )
        ]
        answers += [
            browser.post(step, content=body, headers={"Content-Type": "application/json"})
            for body in ("{", "[]", " " * 2**21)
        ]
        for field, text in (
            ("filter.within", "no polygon"),
            ("subject.rooms", "3"),
            ("feature.area.scale.", "x"),
            ("k", "nan"),
        ):
            answers.append(browser.post(step, json={"revision": 0, "field": field, "text": text}))
        assert browser.get("pl/found?q=%00").status_code == browser.get("pl/suggestions?q=%00'%25").status_code == 200
    assert [answer.url for answer in answers if not 400 <= answer.status_code < 500] == []


def test_an_upload_over_the_limit_is_refused_before_it_is_sent(address):
    parts = urlsplit(address)
    with socket.create_connection((parts.hostname, parts.port), timeout=10) as connection:
        connection.sendall(
            f"POST {parts.path}pl/data/files HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {2**31}\r\n\r\n".encode()
        )
        assert b" 413 " in connection.recv(100)


def finished(browser):
    while "data-running" in (page := browser.get("en/data/").text):
        time.sleep(0.2)
    return page


def test_no_path_that_a_request_names_is_read_or_written(metraz, tmp_path):
    private = layer(tmp_path / "private.geojson", [(house(1), {"id": "secret"})])
    pointer = f"""<OGRVRTDataSource><OGRVRTLayer name="private">
                  <SrcDataSource>{private}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"""
    pipeline = json.dumps({"type": "gdal_streamed_alg", "command_line": f"gdal vector pipeline ! read {private}"})
    files = {f"../../{name}": pointer for name in ("a.vrt", "b.geojson", "c.gpkg", "d.shp", "e.gml")} | {
        "f.gdalg.json": pipeline
    }
    with serving(metraz, METRAZ_HOME=str(tmp_path / "home")) as printed, client(printed) as browser:
        for name in (str(private), "http://127.0.0.1:1/a.zip", "Polska"):
            assert browser.post("en/data/county", data={"county": name}).status_code == 422
        assert browser.post("en/data/files", files=[("files", each) for each in files.items()]).status_code == 200
        assert "caution" in finished(browser)
    assert metraz.count("buildings") == 0
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} == {"private.geojson"}


def test_beyond_loopback_it_needs_a_password(metraz):
    assert "METRAZ_WORKBENCH_PASSWORD" in metraz.run("serve", "--host", "0.0.0.0", status=2).stderr


def test_the_password_opens_it_and_guessing_is_slowed(metraz):
    with serving(metraz, METRAZ_WORKBENCH_PASSWORD="żółć 1") as printed, client(printed) as browser:
        assert urlsplit(printed).path == "/" and 'type="password"' in browser.get("/").text
        assert "Nie wczytano jeszcze danych" in browser.post("/", data={"password": "żółć 1"}).text
        assert [browser.post("/", data={"password": "guess"}).status_code for _ in range(6)] == [403] * 5 + [429]


def test_the_browser_s_command_line_does_not_hold_the_secret(metraz, tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    environment = os.environ | metraz.environment | {"BROWSER": str(browser), "HOME": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-m", "metraz", "serve"], env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        printed, deadline = process.stdout.readline().strip(), time.monotonic() + 20
        while not (tmp_path / "opened").exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        pages = [(page, page.read_text(), page.stat().st_mode) for page in tmp_path.glob("*.html")]
        process.terminate()
    ((page, text, mode),) = pages
    assert (tmp_path / "opened").read_text().strip() == page.as_uri() and printed in text
    assert mode & 0o077 == 0 and not page.exists()


def test_a_port_in_use_is_named(metraz, address):
    assert "Give another --port" in metraz.refusal("serve", "--no-browser", "--port", urlsplit(address).port)


def test_a_bad_newer_version_leaves_the_good_upload(metraz, tmp_path):
    good = sales_csv(tmp_path / "mine.csv", [row(house(1).centre, usable_area_m2=120)]).read_bytes()
    with serving(metraz, METRAZ_HOME=str(tmp_path / "home")) as printed, client(printed) as browser:
        for content in (good, b"nothing of use"):
            browser.post("en/data/files", files={"files": ("mine.csv", content)}, data={"replaces": "on"})
            finished(browser)
    assert [path.read_bytes() for path in (tmp_path / "home").rglob("mine.csv") if path.is_file()] == [good]
    assert metraz.count("house_sales") == 1 and metraz.count("sources where error is not null") == 0
