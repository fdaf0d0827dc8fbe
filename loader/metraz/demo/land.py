"""Generates a town's parcels, streets and address points, and writes them as GUGiK's county exports."""

import cmath
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import pyarrow
import pyogrio
import shapely

from metraz.demo.market import polygon_area_m2
from metraz.demo.town import BLOCK_M, TOWN, TURN, Building, new_id, rectangle

DISTRICT = "Stare Przykładowo"
POSTCODE = "00-001"
ROAD_M = 12
# Of the newest houses, which BDOT10k lacks.
IN_CADASTRE_SHARE = 0.7
KIND_LETTERS = {"garaż": "t", "budynek gospodarczy": "g", "magazyn": "s"}

# Each feature's geometry and its columns.
Features = list[tuple[Any, dict[str, Any]]]


class AddressPoint(NamedTuple):
    building: Building
    place: complex


def _polygon(ring: list[complex]) -> Any:
    return shapely.Polygon([(point.real, point.imag) for point in ring])


def has_address(building: Building) -> bool:
    return bool(building.plot) or building.district != "houses"


def plot_of(building: Building) -> list[complex]:
    return building.plot or rectangle(building.centre, building.length_m, building.width_m + 8, building.angle_rad)


def _somewhere_on(ring: list[complex], random: Random) -> complex:
    return ring[0] + random.random() * (ring[1] - ring[0]) + random.random() * (ring[3] - ring[0])


def _astray(building: Building, same_block: list[Building], random: Random) -> complex:
    """In the road before the building, or anywhere on the parcel next door, even inside the neighbour's house."""
    offsets = [((other.centre - building.centre) / TURN, other) for other in same_block]
    next_door = [other for offset, other in offsets if 1 < abs(offset.real) < 32 and abs(offset.imag) < 8]
    if next_door and random.random() < 0.5:
        return _somewhere_on(plot_of(random.choice(next_door)), random)
    in_block = (building.centre - building.block) / TURN
    across_m = BLOCK_M.imag / 2 + random.uniform(-ROAD_M, ROAD_M) / 2
    return (
        building.block
        + complex(in_block.real + random.uniform(-8, 8), across_m if in_block.imag > 0 else -across_m) * TURN
    )


def address_points(buildings: list[Building], seed: int, astray_share: float) -> list[AddressPoint]:
    """The rest lie in their building, or a fifth of them elsewhere on its parcel."""
    random, by_block = Random(f"addresses {seed}"), defaultdict(list)
    for building in filter(has_address, buildings):
        by_block[building.block].append(building)
    points = []
    for building in filter(has_address, buildings):
        if random.random() < astray_share:
            place = _astray(building, by_block[building.block], random)
        else:
            place = _somewhere_on(plot_of(building) if random.random() < 0.2 else building.outline, random)
        points.append(AddressPoint(building, place))
    return points


def is_in_cadastre(building: Building) -> bool:
    return bool(building.sources) or Random(building.id).random() < IN_CADASTRE_SHARE


def parcel_feature(parcel_id: str, ring: list[complex]) -> tuple[Any, dict[str, Any]]:
    return _polygon(ring), {
        "id_dzialki": parcel_id,
        "numer_dzialki": parcel_id.rpartition(".")[2],
        "nazwa_obrebu": DISTRICT,
        "nazwa_gminy": TOWN,
        "pole_ewidencyjne": f"{polygon_area_m2(ring) / 1e4:.4f}",
    }


def parcel_features(buildings: list[Building]) -> Features:
    return [
        parcel_feature(str(each.cadastral_id).removesuffix("_BUD"), plot_of(each))
        for each in filter(has_address, buildings)
    ]


def building_features(buildings: list[Building]) -> Features:
    return [
        (
            _polygon(each.outline),
            {
                "id_budynku": each.cadastral_id,
                "rodzaj": KIND_LETTERS.get(each.function, "m"),
                "kondygnacje_nadziemne": str(each.recorded_storeys or 2),
            },
        )
        for each in filter(is_in_cadastre, buildings)
    ]


def address_features(points: list[AddressPoint], county: str, town: str = TOWN, postcode: str = POSTCODE) -> Features:
    return [
        (
            shapely.Point(place.real, place.imag),
            {
                "ID_IIP": new_id(Random(building.id)),
                "NUMER_PORZ": str(building.number),
                "KOD_POCZT": postcode,
                "NAZWA_ULC": building.street,
                "NAZWA_GMI": town,
                "TERYT_GMI": f"{county}01",
                "NAZWA_MSC": town,
            },
        )
        for building, place in points
    ]


def _roads(buildings: list[Building]) -> Iterator[tuple[str, complex, complex]]:
    """The name and the ends of the road along the south of each block."""
    for block, street in {building.block: building.street for building in buildings}.items():
        start, end, *_ = rectangle(block, BLOCK_M.real, BLOCK_M.imag, cmath.phase(TURN))
        yield street, start, end


def write_layer(path: Path, name: str, features: Features, geometry_type: str = "Unknown") -> None:
    table = pyarrow.Table.from_pylist([{**columns, "geometry": shape.wkb} for shape, columns in features])
    pyogrio.write_arrow(table, path, name, geometry_name="geometry", geometry_type=geometry_type, crs="EPSG:2180")


def _zip_of(folder: Path, target: Path) -> Path:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in sorted(folder.iterdir()):
            archive.write(file, file.name)
    return target


def write_prg(target: Path, county: str, addresses: Features, streets: Features) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        for name, features, kind in (("PunktyAdresowe", addresses, "Point"), ("Ulice", streets, "LineString")):
            if features:
                write_layer(Path(scratch, f"PRG_{name}_{county}.shp"), name, features, kind)
        return _zip_of(Path(scratch), target)


def write_egib(target: Path, county: str, parcels: Features, buildings: Features) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        for name, features in (("dzialki", parcels), ("budynki", buildings)):
            if features:
                write_layer(Path(scratch, f"{county}.gpkg"), name, features)
        return _zip_of(Path(scratch), target)


def write_land(
    folder: Path, county: str, buildings: list[Building], seed: int, astray_share: float = 0.1
) -> dict[str, Path]:
    """The two archives of a county's land, by source."""
    streets, parcels = [], parcel_features(buildings)
    for number, (name, start, end) in enumerate(_roads(buildings), 1):
        line = shapely.LineString([(start.real, start.imag), (end.real, end.imag)])
        streets.append((line, {"ID_IIP": f"{county} street {number}", "NAZWA_ULC": name}))
        road = rectangle((start + end) / 2, BLOCK_M.real, ROAD_M, cmath.phase(TURN))
        parcels.append(parcel_feature(f"{county}01_1.0001.{number}/9", road))
    addresses = address_features(address_points(buildings, seed, astray_share), county)
    return {
        "prg": write_prg(folder / f"{county}_PRG.zip", county, addresses, streets),
        "egib": write_egib(folder / f"{county}.gpkg.zip", county, parcels, building_features(buildings)),
    }
