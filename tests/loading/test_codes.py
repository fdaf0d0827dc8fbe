"""Programs can tell why a load or a feature failed, without reading a sentence."""

import pytest
from fixtures import EDITION, bdot10k, edit, house, row, sales_csv, write

HOMES = [house(number) for number in range(1, 11)]


def test_each_rejected_feature_has_a_code(metraz, tmp_path):
    homes = [*HOMES, house(1, length_m=14), house(11, centre=9e6 + 9e6j)]
    path = edit(bdot10k(tmp_path, homes), f">{HOMES[4].id}<", "><")
    metraz.load(path, sales_csv(tmp_path / "sales.csv", [row(HOMES[0].centre), row(HOMES[1].centre, price="dużo")]))
    codes = metraz.value("select array_agg(code order by code) from metraz.rejected")
    assert codes == ["bad_value", "conflict", "misplaced", "no_id"]


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda folder: folder / "absent.gml", "file_system"),
        (lambda folder: write(folder / "notes.bin", "\0\1\2"), "unknown_format"),
        (lambda folder: edit(bdot10k(folder, HOMES), "</gml:FeatureCollection>", ""), "damaged_file"),
        (lambda folder: bdot10k(folder, [house(30, centre=9e6 + 9e6j)]), "wrong_crs"),
        (lambda folder: bdot10k(folder, HOMES[:1], EDITION), "implausible_loss"),
    ],
)
def test_each_failed_load_has_a_code(metraz, tmp_path, make, code):
    metraz.load(bdot10k(tmp_path, HOMES, EDITION))
    metraz.refusal("load", make(tmp_path))
    assert metraz.value("select array_agg(error_code order by id) from metraz.loads") == [None, code]
