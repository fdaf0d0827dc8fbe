"""Large XML files are read in pieces by several processes, and several sources share a transaction."""

from collections import defaultdict

import pytest
from fixtures import bdot10k, citygml, edit, house, rcn, sale, write
from hypothesis import given, settings
from hypothesis import strategies as st

from metraz.load import reading, staging
from metraz.readers import pieces, xml_stream
from metraz.readers.formats import readings
from metraz.readers.members import walk
from metraz.readers.reading import ReadOptions

HOUSES = [house(n) for n in range(40)]
FILES = {
    "bdot10k": lambda folder: bdot10k(folder, HOUSES),
    "citygml": lambda folder: citygml(folder, HOUSES, 2),
    "lod1": lambda folder: citygml(folder, HOUSES, 1),
    "rcn": lambda folder: rcn(folder, map(sale, HOUSES)),
}


@pytest.fixture
def in_pieces(monkeypatch):
    def cut_every(size):
        monkeypatch.setattr(reading, "SHARED_FROM_BYTES", 0)
        monkeypatch.setattr(staging, "COPIED_TOGETHER_BYTES", 1)
        monkeypatch.setattr(pieces, "PIECE_BYTES", size)

    return cut_every


def records(members, read):
    found = defaultdict(set)
    for member in members:
        for kind, columns in read(member, ReadOptions()):
            found[kind] |= set(map(str, columns.to_pylist()))
    return found


@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=10)
@given(size=st.integers(50, 40_000))
def test_pieces_of_any_size_give_the_records_of_the_whole_file(tmp_path, in_pieces, kind, size):
    path = FILES[kind](tmp_path)
    (member,) = walk(path, path.name)
    read = next(readings(member, ReadOptions())).read_piece
    whole = records([member], read)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(xml_stream, "CHUNK_BYTES", size)
        patch.setattr(xml_stream, "BATCH_BYTES", 2 * size)
        assert records([member], read) == whole
    in_pieces(size)
    assert records(pieces.pieces(member), read) == whole and max(map(len, whole.values())) >= len(HOUSES)


def test_workers_load_what_one_process_does(open_metraz, tmp_path, in_pieces):
    alone, shared = open_metraz(), open_metraz()
    paths = [write_file(tmp_path) for write_file in FILES.values()]
    alone.load(*paths)
    in_pieces(9000)
    shared.load(*paths)
    assert shared.state() == alone.state() and shared.count("house_sales") == len(HOUSES)


def test_features_in_a_comment_stay_out_though_a_cut_falls_among_them(metraz, tmp_path, in_pieces):
    parts = bdot10k(tmp_path, HOUSES).read_text().split("<gml:featureMember>")
    parts[10] += "<!--"
    parts[30] += "-->"
    in_pieces(3000)
    assert "20 added, 0 changed, 0 unchanged" in metraz.load(
        write(tmp_path / "b.xml", "<gml:featureMember>".join(parts))
    )


def test_a_fault_in_a_late_piece_is_named_by_its_line_in_the_file(metraz, tmp_path, in_pieces):
    path = edit(bdot10k(tmp_path, HOUSES), f"{house(35).id}</ot:lokalnyId>", "</ot:wrong>")
    line = path.read_text().split("</ot:wrong>")[0].count("\n") + 1
    in_pieces(3000)
    assert f"line {line}," in metraz.refusal("load", path) and metraz.count("buildings") == 0


def test_a_source_that_fails_among_others_leaves_no_trace_and_they_load(open_metraz, tmp_path):
    metraz, alone = open_metraz(), open_metraz()
    good = [FILES[kind](tmp_path) for kind in ("bdot10k", "rcn")]
    cut_off = write(tmp_path / "cut.gml", FILES["citygml"](tmp_path).read_text()[:-3000])
    assert "cut off" in metraz.refusal("load", good[0], cut_off, good[1])
    for path in good:
        alone.load(path)
    assert metraz.state() == alone.state()
    assert metraz.value("select array_agg(status order by id) from metraz.loads") == ["done", "failed", "done"]


def test_timings_name_each_stage(metraz, tmp_path):
    progress = metraz.run("load", "--timings", FILES["rcn"](tmp_path)).stderr
    assert all(f" s  {stage}\n" in progress for stage in ("read", "merge", "link sales", "fit prices"))
    assert " s  read" not in metraz.run("reload", "--force").stderr + metraz.run("load", FILES["rcn"](tmp_path)).stderr
