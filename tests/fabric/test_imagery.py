"""Urban fabric from imagery. Except on real files, a tiny encoder of random weights stands in for the usual one."""

import json
import re

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from fixtures import bdot10k, house, write
from onnx import TensorProto, helper
from rasterio.transform import from_origin
from rasterio.vrt import WarpedVRT
from safetensors.numpy import save_file

from metraz.demo.town import CENTRE
from metraz_training.on_load.graph import IR_VERSION, OPSET

WEST, NORTH, SIDE_PX = int(CENTRE.real), int(CENTRE.imag) + 800, 160
CHIP = ("--chip-size", 100)


@pytest.fixture
def fabric(metraz, tmp_path):
    """Runs the command with the tiny encoder."""
    random, weights = np.random.default_rng(0), {}

    def add(convolution, norm, size):
        weights[f"{convolution}.weight"] = random.normal(0, 0.3, (4, 3 if convolution == "conv1" else 4, size, size))
        weights.update({f"{norm}.{part}": np.ones(4) for part in ("weight", "running_var")})
        weights.update({f"{norm}.{part}": np.zeros(4) for part in ("bias", "running_mean")})

    add("conv1", "bn1", 7)
    for block in ("layer1.0", "layer2.0", "layer3.0", "layer4.0"):
        add(f"{block}.conv1", f"{block}.bn1", 3)
        add(f"{block}.conv2", f"{block}.bn2", 3)
        add(f"{block}.downsample.0", f"{block}.downsample.1", 1)
    (folder := tmp_path / "encoder").mkdir()
    save_file(weights, folder / "model.safetensors")
    metraz.environment["METRAZ_HOME"] = str(tmp_path / "home")

    def run(*arguments, status=0):
        return metraz.run("fabric", "--encoder", folder, "--imagery", *arguments, status=status)

    run.encoder = folder
    return run


def town(rough_from_px=80, seed=0):
    """Four bands of 10 m pixels: smooth in the west and rough in the east, equally bright."""
    roughness = np.where(np.arange(SIDE_PX) < rough_from_px, 30, 400)
    return (2000 + np.random.default_rng(seed).normal(0, 1, (4, SIDE_PX, SIDE_PX)) * roughness).astype(np.uint16)


def raster(path, bands, west=WEST, north=NORTH, pixel_m=10, **options):
    place = {"crs": "EPSG:2180", "transform": from_origin(west, north, pixel_m, pixel_m)} | options
    with rasterio.open(path, "w", "GTiff", *bands.shape[:0:-1], len(bands), dtype=bands.dtype, **place) as file:
        file.write(bands)
    return path


def polygons(path, east_m=0):
    """They label the northern half."""
    boxes = {"fields": (0, 800), "houses": (800, 1600)}
    features = [
        {
            "type": "Feature",
            "properties": {"class": name},
            "geometry": shapely.box(WEST + east_m + low, NORTH - 800, WEST + east_m + high, NORTH).__geo_interface__,
        }
        for name, (low, high) in boxes.items()
    ]
    crs = {"type": "name", "properties": {"name": "EPSG:2180"}}
    return write(path, json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}))


def types_in(path):
    with rasterio.open(path) as file:
        return file.read(1)


def west_and_east(types, columns=7):
    return np.unique(types[:, :columns]).tolist(), np.unique(types[:, -columns:]).tolist()


@pytest.mark.parametrize("inputs", ["both", "embeddings", "statistics"])
def test_labels_teach_the_rest_where_no_footprint_is_and_a_second_run_embeds_nothing(fabric, tmp_path, inputs):
    arguments = [
        raster(tmp_path / "a.tif", town()),
        *CHIP,
        "--labels",
        polygons(tmp_path / "l.geojson"),
        "--inputs",
        inputs,
    ]
    first = fabric(*arguments, "--location", "--out", tmp_path / "types.tif", "--out", tmp_path / "map.png")
    assert "on 128 labelled chips" in first.stdout and "macro accuracy" in first.stdout
    assert west_and_east(types_in(tmp_path / "types.tif")) == ([1], [2])
    with rasterio.open(tmp_path / "types.tif") as file:
        assert (file.bounds, file.tags()["type_2"]) == ((WEST, NORTH - 1600, WEST + 1600, NORTH), "houses")
    if inputs != "statistics":
        assert "256 embeddings computed" in first.stderr
        assert "0 embeddings computed, 256 were stored" in fabric(*arguments).stderr


def test_sheets_band_files_and_another_crs_give_the_same_types(fabric, tmp_path):
    bands = town()
    whole = raster(tmp_path / "whole.tif", bands)
    with rasterio.open(whole) as file, WarpedVRT(file, crs="EPSG:4326", nodata=0) as warped:
        in_degrees = raster(
            tmp_path / "degrees.tif", warped.read(), crs=warped.crs, transform=warped.transform, nodata=0
        )
    sheets = [raster(tmp_path / "n.tif", bands[:, :70]), raster(tmp_path / "s.tif", bands[:, 70:], north=NORTH - 700)]
    (folder := tmp_path / "scene").mkdir()
    for name, band in zip(("B02", "B03", "B04", "B08"), bands, strict=True):
        raster(folder / f"T34UEC_{name}_10m.TIF", band[None])
    for imagery in ([whole], sheets, [folder], [in_degrees]):
        fabric(*imagery, *CHIP, "--labels", polygons(tmp_path / "l.geojson"), "--out", tmp_path / "types.tif")
        # In another CRS, the chips at the edges and along the border are cut otherwise.
        assert west_and_east(types_in(tmp_path / "types.tif")[2:-2, 1:-1], 5) == ([1], [2])
    assert "B4, B3, B2 for red" in fabric(folder, *CHIP).stderr
    assert "It has: B2, B3, B4, B8" in fabric(folder, "--bands", "b04,B11", status=1).stderr


@pytest.mark.parametrize("is_declared", [True, False])
def test_no_data_makes_no_chip_and_with_no_labels_chips_are_clustered(fabric, tmp_path, is_declared):
    bands = town()
    bands[:, :42] = 0
    imagery = raster(tmp_path / "a.tif", bands, nodata=0 if is_declared else None)
    fabric(imagery, *CHIP, *["--nodata", 0] * (not is_declared), "--types", 2, "--out", tmp_path / "types.tif")
    types = types_in(tmp_path / "types.tif")
    west, east = west_and_east(types)
    assert types.shape == (12, 16) and sorted(west + east) == [1, 2]


def test_an_alpha_band_is_no_data_and_no_band(fabric, tmp_path):
    photo = (town() // 16).astype(np.uint8)
    photo[3] = np.where(np.arange(SIDE_PX) < 40, 0, 255)
    told = fabric(raster(tmp_path / "a.tif", photo, photometric="RGB", alpha="YES"), *CHIP).stderr
    assert "bands 1, 2, 3, with 1, 2, 3 for red" in told and "192 chips" in told


def test_labels_and_an_earlier_map_among_the_imagery_are_not_bands(fabric, tmp_path):
    (folder := tmp_path / "Łomża 2024").mkdir()
    for name, band in zip("abc", town(), strict=False):
        raster(folder / f"{name}.tif", band[None])
    classes = np.where(np.arange(SIDE_PX) < 80, 1, 2) * np.ones((1, SIDE_PX, 1))
    labels = raster(folder / "strefy.TIF", classes.astype(np.uint8))
    arguments = [folder, *CHIP, "--labels", labels, "--out", folder / "types.tif"]
    assert "Using the bands 1, 2, 3, with" in fabric(*arguments).stderr
    again = fabric(*arguments).stderr
    assert "types.tif, which holds a palette" in again and "0 embeddings computed, 256 were stored" in again
    assert "only labels or palettes" in fabric(folder / "types.tif", status=1).stderr


def test_a_sentinel_2_product_gives_its_bands_and_nothing_else(fabric, tmp_path):
    (folder := tmp_path / "S2B.SAFE").mkdir()
    bands = town()
    for name, band in zip(("B02", "B03", "B04"), bands, strict=False):
        raster(folder / f"T34UEC_{name}_10m.tif", band[None])
    raster(folder / "T34UEC_B11_20m.tif", bands[3:, ::2, ::2], pixel_m=20)
    fabric(folder, *CHIP)
    raster(folder / "T34UEC_SCL_20m.tif", np.full((1, 80, 80), 4, np.uint8), pixel_m=20)
    raster(folder / "T34UEC_TCI_10m.tif", (bands[:3] // 16).astype(np.uint8))
    raster(folder / "MSK_DETFOO_B02.tif", np.ones((1, SIDE_PX, SIDE_PX), np.uint8))
    write(folder / "._T34UEC_B02_10m.tif", "left by macOS")
    told = fabric(folder, *CHIP).stderr
    assert "B04: T34UEC_SCL_20m.tif, T34UEC_TCI_10m.tif" in told
    assert "bands B2, B3, B4, B11, with B4, B3, B2" in told and "0 embeddings computed, 256 were stored" in told
    assert "bands B11, B4, B3, with" in fabric(folder, *CHIP, "--bands", "11,4,3").stderr


def test_a_16_bit_photograph_starts_with_red_and_takes_no_unlike_sheet(fabric, tmp_path):
    photo = raster(tmp_path / "photo.tif", town(), photometric="RGB")
    assert "with 1, 2, 3 for red" in fabric(photo, *CHIP).stderr
    heights = raster(tmp_path / "heights.tif", town()[:1], west=WEST + 10)
    assert "heights.tif has 1 (1)" in fabric(heights, photo, status=1).stderr


@pytest.mark.parametrize("crs", [None, "EPSG:2177", 'LOCAL_CS["PUWG 1992",UNIT["metre",1]]'])
def test_a_sheet_with_a_world_file_is_given_its_crs_and_the_labels_keep_theirs(fabric, tmp_path, crs):
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning):
        sheet = raster(tmp_path / "N-34-105-A-a-1-1.tif", town(), crs=crs, transform=None)
    write(sheet.with_suffix(".tfw"), f"10\n0\n0\n-10\n{WEST + 5}\n{NORTH - 5}\n")
    labels = tmp_path / "degrees.geojson"
    geopandas.read_file(polygons(tmp_path / "l.geojson")).to_crs(4326).to_file(labels)
    fabric(sheet, *CHIP, "--imagery-crs", 2180, "--labels", labels, "--out", tmp_path / "t.tif")
    assert west_and_east(types_in(tmp_path / "t.tif")) == ([1], [2])


def test_an_impossible_crs_is_refused(fabric, tmp_path):
    sheet = raster(tmp_path / "a.tif", town())
    assert "has a CRS in degrees" in fabric(sheet, "--imagery-crs", 4326, status=1).stderr
    assert "--imagery-crs takes an EPSG code" in fabric(sheet, "--imagery-crs", 99999, status=2).stderr


def test_labels_with_impossible_coordinates_are_refused(fabric, tmp_path):
    labels = polygons(tmp_path / "l.geojson")
    imagery = raster(tmp_path / "a.tif", town())
    assert "do not fit EPSG:4326" in fabric(imagery, "--labels", labels, "--source-crs", 4326, status=1).stderr
    labels.write_text(labels.read_text().replace(f"{WEST + 1600}.0", "Infinity"))
    assert "infinite coordinate" in fabric(imagery, "--labels", labels, status=1).stderr


def test_ordered_labels_in_a_raster(fabric, tmp_path):
    classes = np.zeros((1, 32, 32), np.uint8)
    classes[0, :16] = np.where(np.arange(32) < 16, 10, 2)
    labels = raster(tmp_path / "zones.tif", classes, pixel_m=50)
    told = fabric(
        raster(tmp_path / "a.tif", town()), *CHIP, "--labels", labels, "--order", "10,2", "--out", tmp_path / "t.tif"
    )
    assert "mean miss" in told.stdout and west_and_east(types_in(tmp_path / "t.tif")) == ([1], [2])


def test_a_stored_classifier_shows_what_changed_in_another_year(fabric, tmp_path):
    stored = tmp_path / "2020.classifier"
    fabric(
        raster(tmp_path / "a.tif", town()),
        *CHIP,
        "--labels",
        polygons(tmp_path / "l.geojson"),
        "--save-classifier",
        stored,
    )
    # Two columns of chips have been built on, and the sensor's values have gained an offset.
    later = raster(tmp_path / "b.tif", town(rough_from_px=60, seed=1) + 1000)
    told = fabric(later, "--classifier", stored, "--changes", tmp_path / "changes.tif").stdout
    assert 29 <= int(re.search(r"fields +houses +(\d+)", told)[1]) <= 35
    changes = types_in(tmp_path / "changes.tif")
    assert np.mean(changes[:, 6:8] == 2) > 0.9 and np.mean(np.delete(changes, [6, 7], axis=1) == 3) > 0.97
    assert "Name their like" in fabric(raster(tmp_path / "c.tif", town()[:3]), "--classifier", stored, status=1).stderr
    assert "is not a classifier" in fabric(later, "--classifier", later, status=1).stderr


@pytest.mark.parametrize("options", [(), ("--imagery-only",)])
def test_buildings_take_their_types_and_keep_them_through_bad_imagery(metraz, fabric, tmp_path, options):
    homes = [house(n, centre=CENTRE + 20 + 40 * (n % 40) + (350 - 700 * (n // 40)) * 1j) for n in range(80)]
    metraz.load(bdot10k(tmp_path, homes))
    imagery, labels = raster(tmp_path / "a.tif", town()), polygons(tmp_path / "l.geojson")
    fabric(imagery, *CHIP, "--labels", labels, *options)
    query = "select array(select fabric_type from metraz.buildings order by source_id)"
    assert (types := metraz.value(query))[40:] == ["fields"] * 20 + ["houses"] * 20
    assert "houses" in metraz.run("fabric", "--stored").stdout

    (cut := tmp_path / "cut.tif").write_bytes(imagery.read_bytes()[:50_000])
    with pytest.warns(rasterio.errors.NotGeoreferencedWarning):
        unplaced = raster(tmp_path / "unplaced.tif", town(), crs=None, transform=None)
    failures = {
        "cannot be read as a raster": [write(tmp_path / "text.tif", "no picture")],
        "cut.tif cannot be read": [cut],
        "does not say where it lies": [unplaced],
        "names no CRS. Give it with --imagery-crs": [raster(tmp_path / "no_crs.tif", town(), crs=None)],
        " labels ": [imagery, "--labels", polygons(tmp_path / "far.geojson", east_m=50_000)],
        "fills no chip": [imagery, "--chip-size", 9000],
        "would make over": [imagery, "--chip-size", 0.1],
        "not the safetensors": [imagery, "--encoder", write(tmp_path / "weights.pth", "pickle")],
        "is not an ONNX model": [imagery, "--encoder", write(tmp_path / "bad.onnx", "text")],
    }
    for cause, arguments in failures.items():
        assert cause in fabric(*arguments, *options, status=1).stderr.split("Error: ")[1]
    assert metraz.value(query) == types


def test_a_user_s_onnx_encoder_with_a_fixed_size_and_a_map_of_features(fabric, tmp_path):
    chips = helper.make_tensor_value_info("chips", TensorProto.FLOAT, [3, 3, 32, 32])
    brightest = helper.make_tensor_value_info("features", TensorProto.FLOAT, None)
    graph = helper.make_graph(
        [helper.make_node("MaxPool", ["chips"], ["features"], kernel_shape=[8, 8])], "own", [chips], [brightest]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    (encoder := tmp_path / "own.onnx").write_bytes(model.SerializeToString())
    labelled = ("--labels", polygons(tmp_path / "l.geojson"), "--inputs", "embeddings", "--out", tmp_path / "t.tif")
    fabric(raster(tmp_path / "a.tif", town()), *CHIP, *labelled, "--encoder", encoder)
    assert west_and_east(types_in(tmp_path / "t.tif")) == ([1], [2])


def test_chips_of_a_few_coarse_pixels_are_typed_by_their_statistics_alone(fabric, tmp_path):
    coarse = raster(tmp_path / "a.tif", town(rough_from_px=24)[:, :48, :48], pixel_m=100 / 3)
    arguments = [coarse, *CHIP, "--labels", polygons(tmp_path / "l.geojson")]
    usual = fabric(*arguments)
    assert "only its bands' statistics" in usual.stderr
    assert usual.stdout == fabric(*arguments, "--inputs", "statistics").stdout


def test_statistics_need_no_encoder_to_learn_or_to_type_another_year(fabric, tmp_path):
    absent, stored = ("--encoder", tmp_path / "absent.onnx"), tmp_path / "town.npz"
    coarse = raster(tmp_path / "a.tif", town(rough_from_px=32)[:, :64, :64], pixel_m=25)
    fabric(coarse, *CHIP, *absent, "--labels", polygons(tmp_path / "l.geojson"), "--save-classifier", stored)
    told = fabric(coarse, *absent, "--classifier", stored, "--out", tmp_path / "t.tif").stdout
    assert re.search(r"unchanged +256", told) and west_and_east(types_in(tmp_path / "t.tif")) == ([1], [2])
    assert "absent.onnx" in fabric(coarse, *CHIP, *absent, "--inputs", "both", status=1).stderr


def test_the_pretrained_encoder_on_real_sentinel_2(metraz, shared):
    (imagery,), (labels,) = ((shared / "imagery" / "berlin").glob(pattern) for pattern in ("*.tif", "*.shp"))
    told = metraz.run("fabric", "--imagery", imagery, "--labels", labels, *CHIP).stdout
    assert float(re.search(r"\| random +\| ([\d.]+)", told)[1]) > 0.8
