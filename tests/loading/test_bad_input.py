"""Bad input gets one clear message, and nothing is lost."""

import gzip
import json
import random
import re

import pytest
from fixtures import bdot10k, citygml, edit, house, rcn, sale, write, zipped

from metraz.readers import members, xml_stream

HOMES = [house(number) for number in range(1, 4)]


def geojson(folder):
    features = [
        {
            "type": "Feature",
            "properties": {"lokalnyId": home.id, "liczbaKondygnacji": 2},
            "geometry": {"type": "Polygon", "coordinates": [[[p.real, p.imag] for p in home.outline]]},
        }
        for home in HOMES
    ]
    crs = {"type": "name", "properties": {"name": "EPSG:2180"}}
    return write(folder / "layer.geojson", json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))


FILES = {
    "bdot10k": lambda folder: bdot10k(folder, HOMES),
    "lod1": lambda folder: citygml(folder, HOMES, 1),
    "lod2": lambda folder: citygml(folder, HOMES, 2),
    "rcn": lambda folder: rcn(folder, map(sale, HOMES)),
    "geojson": geojson,
    "zip": lambda folder: zipped(folder / "all.zip", {"b.xml": bdot10k(folder, HOMES).read_bytes()}),
    "csv": lambda folder: write(folder / "s.csv", "sold_on;price;lon;lat\n" + "2025-01-01;500000;22.07;53.17\n" * 3),
}


@pytest.mark.parametrize("kind", sorted(FILES.keys() - {"csv"}))
def test_a_cut_off_file_changes_nothing(metraz, tmp_path, kind):
    metraz.load(bdot10k(tmp_path, [house(9)], "first.xml"))
    before = metraz.state()
    path = FILES[kind](tmp_path)
    path.write_bytes(path.read_bytes()[:-60])
    message = metraz.refusal("load", path)
    assert path.name in message and re.search("cut.off", message)
    assert metraz.state() == before
    assert metraz.value("select error from metraz.loads where status = 'failed'") == message.strip()
    assert "FAILED" in metraz.run("status", status=1).stdout


def test_one_bad_member_undoes_its_whole_archive_but_not_other_sources(metraz, tmp_path):
    whole = bdot10k(tmp_path, HOMES).read_bytes()
    archive = zipped(tmp_path / "county.zip", {"a.xml": whole, "b.xml": whole[:-60]})
    assert "county.zip/b.xml" in metraz.refusal("load", archive, bdot10k(tmp_path, [house(9)]))
    assert metraz.count("buildings") == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"%PDF-1.7\n\x80\x81\0", "not a format"),
        (b"Dear Sir,\nplease find attached", "not a format"),
        (b"<!DOCTYPE html><html><body>Error 500", "web page"),
        (b'<?xml version="1.0"?><kml/>', "<kml>"),
        (b'{"error": "quota"}', "not a format"),
        (b'{"type": "CityJSON", "x": ' + b"[" * 100_000, "not valid JSON"),
        (b'{"features": [], "crs": {"type": "link", "properties": {"href": "http://127.0.0.1:1/"}}}', "not followed"),
        (b"SQLite format 3\0 and no more", "damaged"),
        (b"PAR1 and no more", "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_of_another_kind_is_named_as_such(metraz, tmp_path, content, cause):
    (tmp_path / "data.gml").write_bytes(content)
    assert cause in metraz.refusal("load", tmp_path / "data.gml")


def test_a_missing_file_and_an_empty_folder(metraz, tmp_path):
    assert "No such file" in metraz.refusal("load", tmp_path / "absent.gml")
    assert "none of its 0 files" in metraz.refusal("load", tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("<gml:posList>", "<gml:posList>abc ", "not a number"),
        ("<gml:posList>", "<gml:posList>NaN 1 ", "not a finite number"),
        ("<gml:posList>", "<gml:posList>1 ", "whole count"),
        ("<gml:posList>640034.00", "<gml:posList>9640034.00", "far outside"),
        ("640046.00 559995.50 640046.00 560004.50", "640046.00 560004.50 640046.00 559995.50", "crosses itself"),
        ("640046.00 559995.50 640046.00 560004.50", "", "fewer than three"),
        ("Kondygnacji>2", "Kondygnacji>two", "storey count"),
        (f"<ot:lokalnyId>{HOMES[0].id}", "<ot:lokalnyId>", "no lokalnyId"),
        (f"<ot:lokalnyId>{HOMES[0].id}", f"<ot:lokalnyId>{HOMES[1].id}", "same id"),
    ],
)
def test_one_broken_building_is_rejected_and_the_rest_load(metraz, tmp_path, old, new, reason):
    assert "2 added, 0 changed, 0 unchanged, 1 rejected" in metraz.load(edit(bdot10k(tmp_path, HOMES), old, new))
    assert reason in metraz.value("select reason from metraz.rejected")
    assert metraz.row("select read, added, rejected from metraz.loaded_files") == {"read": 3, "added": 2, "rejected": 1}


@pytest.mark.parametrize("text", ["Smith & Co", "Smith&Co", "Smith&nbsp;Co"])
def test_a_stray_ampersand_is_named_by_its_line(metraz, tmp_path, text):
    path = edit(bdot10k(tmp_path, HOMES), ">generated<", f">{text}<")
    line = path.read_text().split(text)[0].count("\n") + 1
    assert re.search(f"not well-formed.*Entity.*line {line},", metraz.refusal("load", path))


def test_entities_are_never_resolved(metraz, tmp_path):
    secret = write(tmp_path / "secret.txt", "SECRET")
    path = edit(bdot10k(tmp_path, HOMES), "<gml:Feat", f'<!DOCTYPE x [<!ENTITY e SYSTEM "file://{secret}">]><gml:Feat')
    message = metraz.refusal("load", edit(path, f">{HOMES[0].id}<", ">&e;<"))
    assert "DOCTYPE" in message and "SECRET" not in message


def test_entities_that_multiply_are_refused(metraz, tmp_path):
    entities = '<!ENTITY e0 "x">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    path = edit(bdot10k(tmp_path, HOMES), "<gml:Feat", f"<!DOCTYPE x [{entities}]><gml:Feat")
    assert re.search("DOCTYPE|not well-formed", metraz.refusal("load", edit(path, f">{HOMES[0].id}<", ">&e12;<")))


def test_limits(metraz, tmp_path):
    padding = b" " * (members.FREE_EXPANSION_BYTES * 2)
    assert "unpacks to over" in metraz.refusal("load", zipped(tmp_path / "bomb.zip", {"a.gml": padding}))
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(padding))
    assert "unpacks to over" in metraz.refusal("load", tmp_path / "bomb.gz")

    nested = bdot10k(tmp_path, HOMES)
    for _ in range(members.MAX_NESTING + 1):
        nested = zipped(tmp_path / "nested.zip", {"inner.zip": nested.read_bytes()})
    assert "nested over" in metraz.refusal("load", nested)

    huge = f"<ot:uwagi>{'x' * 1000}</ot:uwagi>" * (xml_stream.MAX_FEATURE_BYTES // 1000)
    assert "which is the limit" in metraz.refusal(
        "load", edit(bdot10k(tmp_path, HOMES), "<ot:wersja>", f"{huge}<ot:wersja>")
    )
    deep = "<a>" * 5000 + "</a>" * 5000
    assert "depth" in metraz.refusal("load", edit(bdot10k(tmp_path, HOMES), "<ot:wersja>", f"{deep}<ot:wersja>"))


def test_an_archive_s_names_never_decide_where_a_file_is_written(metraz, tmp_path):
    target = tmp_path / "escaped.geojson"
    content = geojson(tmp_path).read_bytes()
    metraz.load(zipped(tmp_path / "a.zip", {f"../../../../../..{target}": content, str(target): content}))
    assert metraz.count("buildings") == 3 and not target.exists()


def test_text_from_files_stays_text(metraz, tmp_path):
    name = "=cmd|'/c calc'!A1'); drop table metraz.loads; --"
    metraz.load(bdot10k(tmp_path, [house(1, id=name)], "%s {0}.xml"))
    assert name in metraz.run("estimate", "--", name).stdout
    assert (
        metraz.run("sql", "--csv", "select source_id, -1 as n from metraz.buildings").stdout
        == f"source_id,n\n'{name},-1\n"
    )


def mutated(content, chance):
    words = list(re.finditer(rb'[\w.:-]+|"[^"<>]*"', content)) or [re.search(rb".", content)]
    word = chance.choice(words)
    tag = chance.choice(list(re.finditer(rb"<([\w:]+)[^>]*>[^<]*</\1>|\[[^][]*\]|\n.*", content)) or words)
    odd = chance.choice(
        [b"", b"0", b"-1", b"1e308", b"NaN", b"null", b"[]", b'""', b"\0", b"\xff", b"9" * 400, chance.choice(words)[0]]
    )
    return chance.choice(
        [
            content[: word.start()] + odd + content[word.end() :],
            content[: word.start()] + odd + content[word.end() :],
            content[: tag.start()] + content[tag.end() :],
            content[: tag.end()] + tag[0] + content[tag.end() :],
        ]
    )


@pytest.mark.parametrize("kind", FILES)
def test_a_mutated_file_loads_or_is_refused_and_every_feature_is_accounted_for(metraz, tmp_path, kind):
    path = FILES[kind](tmp_path)
    content, chance = path.read_bytes(), random.Random(kind)
    for _ in range(25):
        path.write_bytes(mutated(content, chance))
        metraz.run("load", path, status=pytest.approx(0.5, abs=0.5))
    assert (
        metraz.value("select array_agg(error) from metraz.loads where status = 'failed' and error !~ %s", path.name)
        is None
    )
    assert metraz.count("loaded_files where read <> added + changed + unchanged + rejected") == 0
    assert metraz.count("loads") == 25


def test_an_empty_file_or_error_page_in_a_folder_is_warned_of(metraz, tmp_path):
    bdot10k(tmp_path, HOMES)
    write(tmp_path / "rcn.gml", "")
    write(tmp_path / "lod2.gml", "<html>Error</html>")
    write(tmp_path / "readme.txt", "Hello")
    assert re.findall(r"Warning: .*/(\S+):", metraz.run("load", tmp_path).stderr) == ["lod2.gml", "rcn.gml"]
