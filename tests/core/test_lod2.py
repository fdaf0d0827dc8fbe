import cmath
import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from metraz_core.floors import measure_lod2
from metraz_core.norms import DEFAULT_NORM
from metraz_core.shells import Shells
from metraz_training.solids import house_faces, solid_wkb


def moved(faces, by=0j, angle_rad=0.0, up_m=0.0):
    def move(ring):
        plan = (ring[:, 0] + 1j * ring[:, 1]) * cmath.rect(1, angle_rad) + by
        return np.column_stack([plan.real, plan.imag, ring[:, 2] + up_m])

    return [(kind, move(ring)) for kind, ring in faces]


def measure(faces, covered_m2=108, perimeter_m=42, storeys=None):
    found = measure_lod2([solid_wkb(faces)], [covered_m2], [perimeter_m], [storeys], DEFAULT_NORM)
    return found._make(column[0] for column in found)


@given(st.floats(15, 60), st.floats(0.05, 0.95), st.floats(0, math.tau), st.sampled_from(["gable", "hipped"]))
def test_a_cut_equals_the_closed_form_wherever_the_house_stands(pitch_deg, share, angle_rad, roof):
    rise_m = 4.5 * math.tan(math.radians(pitch_deg))
    faces = moved(house_faces(12, 9, 4, 4 + rise_m, roof), 640_000 + 560_000j, angle_rad, 112)
    (area_m2,), (wall_m,) = Shells([solid_wkb(faces)], [108], [42]).cut(np.array([4 + share * rise_m]))
    width_m = 9 * (1 - share)
    assert area_m2 == pytest.approx(width_m * (12 if roof == "gable" else 3 + width_m), abs=1e-4)
    assert wall_m == pytest.approx(2 * width_m if roof == "gable" else 0, abs=1e-4)


@pytest.mark.parametrize(("roof", "ridge_m"), [("gable", 8.5), ("hipped", 8.5), ("flat", 4)])
@pytest.mark.parametrize("inside_out", [False, True])
def test_roof_is_read_from_the_faces(roof, ridge_m, inside_out):
    found = measure([(kind, ring[::-1] if inside_out else ring) for kind, ring in house_faces(12, 9, 4, ridge_m, roof)])
    assert (found.roof_type, found.eaves_m, found.ridge_m) == (roof, 4, ridge_m)
    assert found.pitch_deg == pytest.approx(0 if roof == "flat" else 45)


def test_a_low_annex_adds_one_floor_a_porch_none_and_neither_moves_the_eaves():
    main = house_faces(12, 9, 4.4, 8.4, "gable")
    alone = measure(main)
    annexed = measure(main + moved(house_faces(6, 5, 3, 3, "flat"), 9), 138, 54)
    porched = measure(main + moved(house_faces(2, 3, 2.1, 2.1, "flat"), 7), 114, 46)
    assert 20 < annexed.floor_areas_m2[0] - alone.floor_areas_m2[0] < 30
    assert annexed.floor_areas_m2[1] == pytest.approx(alone.floor_areas_m2[1], abs=0.5)
    assert porched.usable_area_m2 == pytest.approx(alone.usable_area_m2, abs=1)
    assert annexed.eaves_m == porched.eaves_m == 4.4


def test_recorded_storeys_limit_the_floors_and_a_low_loft_is_not_one():
    tall = house_faces(12, 9, 6.3, 10.2, "gable")
    assert [np.count_nonzero(measure(tall, storeys=n).floor_areas_m2) for n in (1, 2, 3, 4)] == [1, 2, 3, 3]
    assert np.count_nonzero(measure(house_faces(12, 9, 3.3, 6, "gable")).floor_areas_m2) == 1


def test_a_courtyard_is_not_floor():
    def ring(side_m, z):
        return [(x * side_m / 2, y * side_m / 2, z) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]

    faces = shapely.MultiPolygon([shapely.Polygon(ring(20, z), [ring(10, z)]) for z in (0, 3)])
    area_m2, _ = Shells([shapely.to_wkb(faces, flavor="iso", byte_order=1)], [300], [120]).cut(np.array([2.0]))
    assert area_m2 == pytest.approx([300])


def test_a_solid_with_half_its_roof_missing_gives_no_area():
    assert measure(house_faces(12, 9, 4, 8, "gable")[:-1]).usable_area_m2 is None


def test_a_batch_gives_what_each_solid_gives_alone():
    solids = [
        house_faces(12, 9, 3 + n, 3 + n + (roof != "flat") * 4, roof)
        for n in range(3)
        for roof in ("flat", "hipped", "gable")
    ]
    together = measure_lod2(list(map(solid_wkb, solids)), [108] * 9, [42] * 9, [None] * 9, DEFAULT_NORM)
    assert list(zip(*together, strict=True)) == [tuple(measure(faces)) for faces in solids]
