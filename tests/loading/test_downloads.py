"""Counties and addresses, against a server of our own on loopback."""

import re
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow
import pyogrio
import pytest
from fixtures import EDITION, bdot10k, citygml, egib, house, prg, rcn, sale, zipped

from metraz.errors import MetrazError
from metraz.load.loads import store_together
from metraz.sources import download, refresh
from metraz.sources.counties import counties, find_county, find_region

HOMES = [house(number) for number in range(1, 4)]
BDOT10K = "/bdot10k/schemat2021/20/2062_GML.zip"
LOD1 = "/InneDane/Budynki3D/LOD1/{}/20/2062.zip"
RCN = "/InneDane/latest_exports/rcn_transakcje_ceny/GPKG/2062_transakcje_ceny.gpkg.zip"
REAL_WAITS_S = download.RETRY_WAITS_S


class Geoportal(BaseHTTPRequestHandler):
    def do_GET(self):
        path, site = self.path.partition("?")[0], self.server
        site.requests.append((path, self.headers))
        fault = site.faults[path].pop(0) if site.faults.get(path) else None
        if fault == "hang up":
            return
        body = site.files.get(self.path, site.files.get(path))
        headers = {"ETag": f'"{hash(body)}"'} if site.sends_validators else {}
        status = 200
        if isinstance(fault, int) or body is None:
            status, body = fault or 404, f"plik nie istnieje: {path}".encode()
        elif fault == "page":
            body = b"<html><body>Przerwa techniczna</body></html>"
        elif headers and self.headers["If-None-Match"] == headers["ETag"]:
            status, body = 304, b""
        elif self.headers["Range"] and self.headers["If-Range"] in (None, headers.get("ETag")):
            start = int(re.search(r"\d+", self.headers["Range"])[0])
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "drop" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site(metraz, tmp_path, monkeypatch):
    def archive(path):
        return zipped(tmp_path / "archive.zip", {path.name: path.read_bytes()}).read_bytes()

    monkeypatch.setattr(download, "RETRY_WAITS_S", (0.01, 0.02))
    with ThreadingHTTPServer(("127.0.0.1", 0), Geoportal) as server:
        server.requests, server.faults, server.sends_validators, server.archive = [], {}, False, archive
        server.files = {
            BDOT10K: archive(bdot10k(tmp_path, HOMES, EDITION)),
            LOD1.format(2021): archive(citygml(tmp_path, HOMES[:1], 1)),
            LOD1.format(2022): archive(citygml(tmp_path, HOMES[:2], 1)),
            RCN: archive(rcn(tmp_path, map(sale, HOMES))),
        }
        server.url = f"http://127.0.0.1:{server.server_port}"
        metraz.environment |= {
            "METRAZ_BASE_URL": server.url,
            "METRAZ_HOME": str(tmp_path / "home"),
            "NO_PROXY": "127.0.0.1",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("Łomża", "2062"),
        ("LOMZA", "2062"),
        ("powiat łomżyński", "2007"),
        ("464", "0464"),
        ("Włocławek", "0464"),
        ("m.st. Warszawa", "1465"),
        ("bielsko biala", "2461"),
    ],
)
def test_a_county_is_found_by_code_or_name(query, code):
    assert len(counties()) == 380
    assert find_county(query).code == code


@pytest.mark.parametrize(("query", "choices"), [("brzeski", "1202.*1601"), ("Krakuw", "1261"), ("Gorzów", "0861")])
def test_an_unclear_name_lists_the_choices(query, choices):
    with pytest.raises(MetrazError, match=choices):
        find_county(query)


def test_a_county_loads_its_newest_editions_and_follows_later_ones(metraz, site, tmp_path):
    assert "county 2062 lod2: not published" in metraz.load("lomza")
    assert (metraz.count("buildings"), metraz.count("source_models"), metraz.count("house_sales")) == (3, 2, 3)
    assert metraz.run("reload", "--now").stdout.count("unchanged since") == 3
    site.files[LOD1.format(2024)] = site.archive(citygml(tmp_path, HOMES, 1))
    assert "lod1: 1 added" in metraz.run("reload", "--now").stdout
    metraz.run("status")


def test_a_part_that_every_county_has_is_due_as_long_as_it_is_missing(metraz, site):
    metraz.load("2062")
    metraz.db.execute("update metraz.sources set content_digest = null where location = 'county 2062 bdot10k'")
    del site.files[BDOT10K]
    assert "METRAZ_BDOT10K_URL" in metraz.refusal("reload")


def test_a_county_s_addresses_and_cadastre_are_fetched_with_it(metraz, site, tmp_path):
    site.files["/prg/adresy/PunktyAdresowe/20/2062.zip"] = prg(tmp_path, HOMES).read_bytes()
    site.files["/InneDane/latest_exports/eziudp_wfs/GPKG/2062.gpkg.zip"] = egib(tmp_path, HOMES, HOMES).read_bytes()
    metraz.load("2062")
    assert "Parcel 149901_1.0001.2" in metraz.run("estimate", "Polna 2").stdout
    metraz.run("forget", "2062", "--unload")
    assert metraz.count("addresses") == metraz.count("parcels") == metraz.count("buildings") == 0


def test_each_part_is_fetched_about_as_often_as_it_changes(metraz, site):
    def fetched_after(days, *options):
        metraz.db.execute("update metraz.sources set checked_at = checked_at - %s * interval '1 day'", [days])
        site.requests.clear()
        metraz.run("reload", *options)
        metraz.run("status")
        return {path for path, _ in site.requests if path in site.files}

    metraz.load("2062")
    assert fetched_after(1) == fetched_after(20) == {RCN}
    assert fetched_after(10) == {RCN, BDOT10K}
    assert fetched_after(60) == fetched_after(0, "--now") == {RCN, BDOT10K, LOD1.format(2022)}


def test_an_unchanged_county_is_read_again_if_forced_or_read_otherwise(metraz, site, monkeypatch):
    metraz.load("2062")
    assert metraz.load("2062").count("unchanged since") == 3
    assert metraz.load("2062", "--force").count("0 added") == 3
    assert metraz.run("reload", "--force").stdout.count("0 added") == 3

    monkeypatch.setattr(refresh, "reader_digest", lambda: "mended")
    site.requests.clear()
    assert metraz.run("reload").stdout.count("0 added") == 3
    assert [path for path, _ in site.requests] == [RCN]
    assert "bdot10k: 0 added" in metraz.run("load", "2062", "--source-crs", 2180, status=1).stdout


def test_an_unchanged_file_is_not_sent_again_if_the_server_can_tell(metraz, site):
    site.sends_validators = True
    metraz.load(site.url + RCN)
    assert "unchanged since" in metraz.run("reload").stdout
    assert site.requests[-1][1]["If-None-Match"]


@pytest.mark.parametrize("sends_validators", [False, True])
def test_a_broken_download_is_retried_and_resumed(metraz, site, sends_validators):
    site.sends_validators, site.faults[RCN] = sends_validators, [503, "drop", "drop", 429]
    assert "3 added" in metraz.load(site.url + RCN)
    assert site.requests[2][1]["Range"] == f"bytes={len(site.files[RCN]) // 2}-"


@pytest.mark.parametrize("sends_validators", [False, True])
def test_a_half_download_is_not_joined_to_a_newer_file(metraz, site, tmp_path, sends_validators):
    site.sends_validators, site.faults[RCN] = sends_validators, ["drop", 503, 503, 503]
    assert "could not be downloaded" in metraz.refusal("load", site.url + RCN)
    site.files[RCN] = site.archive(rcn(tmp_path, [sale(house(7))]))
    assert "1 added" in metraz.load(site.url + RCN)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("page", "error page"), (403, "HTTP 403"), (404, "not published"), ("empty", "holds no buildings")],
)
def test_a_bad_answer_is_reported_and_the_rest_go_on(metraz, site, tmp_path, fault, cause):
    metraz.load("2062")
    good = site.files[BDOT10K]
    site.faults[BDOT10K] = [fault]
    if fault == "empty":
        site.files[BDOT10K] = site.archive(bdot10k(tmp_path, [], EDITION))
    site.files[RCN] = site.archive(rcn(tmp_path, [sale(house(7))]))
    assert cause in metraz.refusal("reload", "--now")
    assert (metraz.count("buildings"), metraz.count("transactions")) == (3, 4)
    assert cause in metraz.run("status", status=1).stdout
    site.files[BDOT10K] = good
    metraz.run("reload")
    metraz.run("status")


@pytest.mark.parametrize(("gone", "setting"), [(BDOT10K, "METRAZ_BDOT10K_URL"), ("LOD1", "METRAZ_LOD1_URL")])
def test_a_part_that_every_county_has_must_be_there_and_can_be_configured(metraz, site, gone, setting):
    site.files = {"/new/20-2062.zip" if gone in path else path: body for path, body in site.files.items()}
    failures = metraz.refusal("load", "Łomża"), metraz.refusal("reload"), metraz.run("status", status=1).stdout
    assert all(setting in failure and site.url in failure for failure in failures)
    assert metraz.count("transactions") == 3
    metraz.environment[setting] = "{base}/new/{ww}-{teryt}.zip"
    metraz.run("reload")
    metraz.run("status")


def test_a_county_of_which_nothing_is_found_fails_the_health_check(metraz, site):
    site.files = {}
    metraz.run("load", "Łomża", status=1)
    assert "METRAZ_BASE_URL" in metraz.run("status", status=1).stdout


def test_a_county_may_have_no_sales_yet(metraz, site, tmp_path):
    columns = {"tran_lokalny_id_iip": pyarrow.string(), "bud_rodzaj": pyarrow.string(), "geometry": pyarrow.binary()}
    empty, path = pyarrow.schema(columns).empty_table(), tmp_path / "2062_transakcje_ceny.gpkg"
    pyogrio.write_arrow(empty, path, geometry_name="geometry", geometry_type="Unknown", crs="EPSG:2180")
    site.files[RCN] = site.archive(path)
    assert "rcn: 0 added" in metraz.load("2062")
    metraz.run("status")


def test_a_host_that_drops_connections_for_minutes_is_outlasted(metraz, site, monkeypatch):
    waited = []
    monkeypatch.setattr(download, "RETRY_WAITS_S", REAL_WAITS_S)
    monkeypatch.setattr(download.time, "sleep", waited.append)
    site.faults[RCN] = ["hang up"] * 11
    assert "3 added" in metraz.load(site.url + RCN)
    assert sum(waited) > 290


@pytest.mark.parametrize("parameter", ["keyword", "token"])
def test_addresses_that_differ_in_one_parameter_are_two_sources(metraz, site, tmp_path, parameter):
    for number in (7, 8):
        site.files[f"/find?{parameter}={number}"] = site.archive(rcn(tmp_path, [sale(house(number))]))
    assert metraz.load(*(f"{site.url}/find?{parameter}={number}" for number in (7, 8))).count("1 added") == 2
    assert metraz.run("reload").stdout.count("unchanged since") == 2


def test_a_failure_of_tls_is_not_retried_and_has_a_remedy(metraz, site):
    result = metraz.run("load", site.url.replace("http:", "https:") + RCN, status=1)
    assert "SSL_CERT_FILE" in result.stderr and "trying again" not in result.stderr


def test_a_socks_proxy_is_used(metraz, site):
    class Proxy(socketserver.BaseRequestHandler):
        """Leads to the site, whatever is asked for."""

        def handle(self):
            for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
                self.request.recv(300)
                self.request.sendall(answer)
            with socket.create_connection(site.server_address) as onward:
                onward.sendall(self.request.recv(65536))
                self.request.sendall(onward.makefile("rb").read())
            passed.append(1)

    passed = []
    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        unset = dict.fromkeys(("HTTP_PROXY", "http_proxy", "all_proxy", "NO_PROXY", "no_proxy"))
        metraz.environment |= unset | {"ALL_PROXY": f"socks5://127.0.0.1:{proxy.server_address[1]}"}
        assert "3 added" in metraz.load(site.url + RCN)
        proxy.shutdown()
    assert passed
    metraz.environment["ALL_PROXY"] = "gopher://127.0.0.1:1"
    assert "ALL_PROXY" in metraz.refusal("reload")


def test_a_password_is_sent_again_on_reload_but_shown_and_stored_nowhere(metraz, site):
    url = site.url.replace("//", "//ann:hunter2@")
    results = [
        metraz.run("load", f"{url}{RCN}?token=hunter2", f"{url}/absent.zip", status=1),
        metraz.run("reload"),
        metraz.run("status"),
    ]
    assert site.requests[-1][1]["Authorization"] == site.requests[0][1]["Authorization"] is not None
    stored = metraz.rows(
        "select l::text from metraz.loads l union all select s::text from metraz.sources s union all select "
        "f::text from metraz.loaded_files f"
    )
    assert "hunter2" not in str(stored) + "".join(result.output for result in results)


@pytest.mark.parametrize("secret", ["ann:s3cr/et", "s3cret", "ann:s3@cret"])
def test_any_form_of_secret_is_masked(secret):
    assert download.without_secrets(f"https://{secret}@host/a.zip") == "https://***@host/a.zip"


OPOLSKIE = [code for code in counties() if code.startswith("16")]


@pytest.fixture
def voivodeship(site, tmp_path):
    for number, code in enumerate(OPOLSKIE):
        homes = [house(100 * number + n, cadastral_id=f"{code}01_1.0001.{n}_BUD") for n in (1, 2)]
        edition = bdot10k(tmp_path, homes, EDITION.replace("1499", code))
        site.files[f"/bdot10k/schemat2021/16/{code}_GML.zip"] = site.archive(edition)
        site.files[f"/InneDane/Budynki3D/LOD1/2024/16/{code}.zip"] = site.archive(citygml(tmp_path, homes[:1], 1))
    return site


@pytest.mark.parametrize("query", ["16", "opolskie", "Woj. Opolskie", "województwo OPOLSKIE"])
def test_a_voivodeship_is_found_by_code_or_name(query):
    assert [county.code for county in find_region(query)] == OPOLSKIE
    assert len(find_region("Polska")) == 380 and find_region("Opole") == []


def test_a_voivodeship_goes_on_where_it_stopped(metraz, voivodeship, monkeypatch):
    def store_five_counties(db, loads):
        if metraz.count("buildings") == 10:
            raise KeyboardInterrupt
        return store_together(db, loads)

    with monkeypatch.context() as patch:
        patch.setattr(refresh, "store_together", store_five_counties)
        metraz.run("load", "opolskie", status=1)
    voivodeship.requests.clear()
    metraz.load("opolskie")
    assert not [path for path, _ in voivodeship.requests if any(code in path for code in OPOLSKIE[:5])]
    assert metraz.count("buildings") == 2 * len(OPOLSKIE)
    assert "All checks pass" in metraz.run("status").stdout


def test_one_county_s_failure_leaves_the_others_loaded_and_is_tried_again(metraz, voivodeship):
    address = f"/bdot10k/schemat2021/16/{OPOLSKIE[1]}_GML.zip"
    voivodeship.faults[address] = [404]
    metraz.run("load", "16", status=1)
    assert metraz.value("select array_agg(error_code) from metraz.loads where status = 'failed'") == ["not_published"]
    voivodeship.requests.clear()
    metraz.load("16")
    assert [path for path, _ in voivodeship.requests] == [address]
    assert metraz.count("source_footprints") == 2 * len(OPOLSKIE)
