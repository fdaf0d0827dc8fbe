"""A 3D model's footprint and height come from the whole building."""

import json

import numpy as np
import pytest
from fixtures import write
from pyproj import Transformer

from metraz_training.solids import house_faces

ORIGIN = np.array([640_000, 560_000, 80])
HOUSE = house_faces(12, 9, 4, 8.5, "gable")
BLOCK = house_faces(12, 9, 6, 6, "flat")
GARAGE = [(kind, ring + np.array([8, 0, 0])) for kind, ring in house_faces(4, 6, 3, 3, "flat")]
OVERHUNG = [(kind, ring * ([1.15, 1.2, 1] if kind == "R" else 1)) for kind, ring in HOUSE]
NAMES = {"G": "GroundSurface", "W": "WallSurface", "R": "RoofSurface"}


def only(kinds, faces):
    return [face for face in faces if face[0] in kinds]


def polygons(faces, dimension=3, said="", place=lambda ring: ring + ORIGIN):
    rings = (" ".join(map(str, place(ring)[:, :dimension].ravel())) for _, ring in faces)
    members = "".join(
        f"<g:surfaceMember><g:Polygon><g:exterior><g:LinearRing><g:posList {said}>{ring}</g:posList>"
        "</g:LinearRing></g:exterior></g:Polygon></g:surfaceMember>"
        for ring in rings
    )
    return f"<g:MultiSurface>{members}</g:MultiSurface>"


def element(name, content, attributes=""):
    return f"<{name} {attributes}>{content}</{name}>"


def labelled(faces):
    surfaces = (element(NAMES[face[0]], element("lod2MultiSurface", polygons([face]))) for face in faces)
    return "".join(element("boundedBy", surface) for surface in surfaces)


def parts(*contents):
    return "".join(element("consistsOfBuildingPart", element("BuildingPart", content)) for content in contents)


def flat(height=8.5, unit="m", **options):
    outline = element("lod0FootPrint", polygons(only("G", HOUSE), **options))
    return element("measuredHeight", height, f'uom="{unit}"') + outline


def city(folder, member, crs="EPSG:2180"):
    envelope = f'<g:boundedBy><g:Envelope srsName="{crs}" srsDimension="3"/></g:boundedBy>'
    namespaces = 'xmlns="http://www.opengis.net/citygml/2.0" xmlns:g="http://www.opengis.net/gml"'
    return write(folder / "city.gml", element("CityModel", envelope + element("cityObjectMember", member), namespaces))


def measured(metraz, path, *options):
    metraz.load(path, *options)
    query = "select st_area(geom), height_m::float, lod from metraz.source_models"
    return pytest.approx(tuple(metraz.row(query).values()), abs=0.4)


BUILDINGS = {
    "a finer garage": (parts(element("lod1Solid", polygons(BLOCK)), labelled(GARAGE)), 132, 6, 1),
    "ground under the garage alone": (parts(labelled(only("WR", OVERHUNG)), labelled(GARAGE)), 132, 8.5, 2),
    "a block of the whole, and its parts": (
        element("lod1Solid", polygons(BLOCK)) + parts(labelled(HOUSE)),
        108,
        8.5,
        2,
    ),
    "a house as an outline, with a solid garage": (parts(flat(), labelled(GARAGE)), 132, 8.5, 0),
    "only roofs labelled": (element("lod2Solid", polygons(HOUSE)) + labelled(only("R", HOUSE)), 108, 8.5, 2),
    "only the ground labelled": (element("lod2Solid", polygons(HOUSE)) + labelled(only("G", HOUSE)), 108, 8.5, 2),
    "an unlabelled overhang": (element("lod2Solid", polygons(OVERHUNG)), 108, 8.5, 2),
    "an overhang with no ground": (labelled(only("WR", OVERHUNG)), 108, 8.5, 2),
    "a missing party wall": (labelled(only("W", HOUSE)[1:] + only("R", HOUSE)), 108, 8.5, 2),
    "roofs alone": (element("measuredHeight", 8.5) + labelled(only("R", HOUSE)), 108, 8.5, 2),
    "a roof's edge too": (flat() + element("lod0RoofEdge", polygons(only("R", OVERHUNG))), 108, 8.5, 0),
    "two dimensions": (flat(dimension=2, said='srsDimension="2"'), 108, 8.5, 0),
    "two dimensions, unsaid": (flat(dimension=2), 108, 8.5, 0),
    "feet": (flat(28, "ft"), 108, 8.53, 0),
    "centimetres": (flat(850, "urn:adv:uom:cm"), 108, 8.5, 0),
    "unknown figures": (flat(-9999) + element("storeysAboveGround", 9999), 108, None, 0),
}


@pytest.mark.parametrize("name", BUILDINGS)
def test_footprint_and_height(metraz, tmp_path, name):
    content, *expected = BUILDINGS[name]
    assert tuple(expected) == measured(metraz, city(tmp_path, element("Building", content)))


@pytest.mark.parametrize("order", [1, -1])
def test_degrees_in_either_order(metraz, tmp_path, order):
    def in_degrees(ring):
        x, y, z = (ring + ORIGIN).T
        return np.column_stack([*Transformer.from_crs(2180, 4326).transform(y, x)[::order], z])

    building = element("Building", element("lod2Solid", polygons(OVERHUNG, place=in_degrees)))
    assert measured(metraz, city(tmp_path, building, "EPSG:4326")) == (108, 8.5, 2)


def test_a_crs_in_feet_has_its_heights_in_feet(open_metraz, tmp_path):
    building = element("lod2Solid", polygons(HOUSE, place=lambda ring: ring / 0.3048006 + np.array([1e6, 2e5, 50])))
    metraz = open_metraz("template1", METRAZ_SRID="32618")
    assert measured(metraz, city(tmp_path, element("Building", building), "EPSG:2263")) == (108, 8.5, 2)
    assert metraz.value("select roof_type from metraz.buildings") == "gable"


def test_a_height_in_an_unknown_unit_and_surfaces_with_no_building_are_errors(metraz, tmp_path):
    assert "łokieć" in metraz.refusal("load", city(tmp_path, element("Building", flat(14, "łokieć"))))
    assert "no Building" in metraz.refusal("load", city(tmp_path, element("WallSurface", polygons(HOUSE))))


def test_a_cityjson_template_is_turned_scaled_and_placed(metraz, tmp_path):
    indices = iter(range(100))
    template = {
        "type": "MultiSurface",
        "lod": "1",
        "boundaries": [[[next(indices) for _ in ring]] for _, ring in BLOCK],
    }
    matrix = [0, -1, 0, 0, 1, 0, 0, 0, 0, 0, 1.5, 0, 0, 0, 0, 1]
    instance = {"type": "GeometryInstance", "template": 0, "boundaries": [0], "transformationMatrix": matrix}
    document = {
        "type": "CityJSON",
        "metadata": {"referenceSystem": "EPSG:2180"},
        "CityObjects": {"house": {"type": "Building", "geometry": [instance]}},
        "vertices": [ORIGIN.tolist()],
        "geometry-templates": {
            "templates": [template],
            "vertices-templates": np.vstack([r for _, r in BLOCK]).tolist(),
        },
    }
    assert measured(metraz, write(tmp_path / "city.json", json.dumps(document))) == (108, 9, 1)
    assert metraz.value("select st_xmax(geom) from metraz.buildings") == 640_004.5
