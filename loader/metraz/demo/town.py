"""Generates a town's buildings. True areas come from room-by-room arithmetic, not from our models."""

import cmath
import math
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from random import Random

from metraz_core.norms import DEFAULT_NORM, attic_area_m2

# No county has this code, and no town this name.
COUNTY = "1499"
TOWN = "Przykładowo"
CENTRE = complex(640_000, 560_000)
BLOCK_M = complex(150, 80)
TURN = cmath.rect(1, 0.3)
STREETS = ("Polna", "Leśna", "Słoneczna", "Krótka", "Szkolna", "Ogrodowa", "Lipowa", "Brzozowa", "Łąkowa", "Cicha")
STOREY_M = 2.85


def rectangle(centre: complex, length_m: float, width_m: float, angle_rad: float = 0) -> list[complex]:
    corners = (complex(x * length_m, y * width_m) / 2 for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)))
    return [centre + corner * cmath.rect(1, angle_rad) for corner in corners]


@dataclass(frozen=True)
class Building:
    id: str
    centre: complex = CENTRE
    length_m: float = 12
    width_m: float = 9
    angle_rad: float = 0
    eaves_m: float = 4.4
    ridge_m: float = 8.4
    roof_type: str = "gable"
    function: str = "budynek jednorodzinny"
    recorded_storeys: int | None = 2
    cadastral_id: str | None = None
    version: str = "2024-03-01T12:00:00"
    true_area_m2: float | None = None
    plot: list[complex] = field(default_factory=list)
    street: str = STREETS[0]
    number: int = 1
    district: str = "houses"
    block: complex = CENTRE
    # Which sources know it. The newest houses are in none but the price register.
    sources: frozenset[str] = frozenset({"bdot10k", "lod1", "lod2"})

    @property
    def outline(self) -> list[complex]:
        return rectangle(self.centre, self.length_m, self.width_m, self.angle_rad)


def new_id(random: Random) -> str:
    """Real ids come in both letter cases."""
    text = str(uuid.UUID(int=random.getrandbits(128), version=4))
    return text.upper() if random.random() < 0.7 else text


def _house(random: Random, design: str) -> Building:
    width_m = random.uniform(8.5, 11.5) if design == "bungalow" else random.uniform(7.5, 10.5)
    length_m = width_m * (random.uniform(1, 1.15) if design == "cube" else random.uniform(1.1, 1.6))
    wall_m, plinth_m = (
        random.uniform(0.38, 0.52),
        random.uniform(0.8, 1.4) if design == "cube" else random.uniform(0.2, 0.6),
    )
    inner = (width_m - 2 * wall_m, length_m - 2 * wall_m)
    floors_m2 = math.prod(inner)
    eaves_m, pitch_deg = plinth_m + STOREY_M + 0.3, random.uniform(25, 38)
    roof_type = "gable" if design == "attic" else "flat" if design == "cube" else random.choice(["gable", "hipped"])
    if design == "attic":
        knee_wall_m, pitch_deg = random.uniform(0.4, 1.4), random.uniform(38, 46)
        eaves_m += knee_wall_m
        floors_m2 += attic_area_m2(*inner, knee_wall_m + 0.2, pitch_deg, DEFAULT_NORM, 4.5)
    elif design != "bungalow":
        eaves_m += STOREY_M
        floors_m2 += math.prod(inner) - 4.5
    if floors_m2 > 120 and random.random() < 0.4:
        floors_m2 -= random.uniform(17, 30)  # a garage
    storeys = 1 if design == "bungalow" or (design == "attic" and random.random() < 0.1) else 2
    return Building(
        new_id(random),
        length_m=length_m,
        width_m=width_m,
        eaves_m=eaves_m,
        ridge_m=eaves_m + (roof_type != "flat") * width_m / 2 * math.tan(math.radians(pitch_deg)),
        roof_type=roof_type,
        recorded_storeys=storeys if random.random() > 0.01 else None,
        true_area_m2=round(floors_m2 * random.uniform(0.88, 0.96) * random.lognormvariate(0, 0.05), 1),
    )


def _box(random: Random, function: str, length_m: float, width_m: float, storeys: int, storey_m: float) -> Building:
    height_m = storeys * storey_m + random.uniform(0, 0.8)
    return Building(new_id(random), 0, length_m, width_m, 0, height_m, height_m, "flat", function, storeys)


def _houses(random: Random) -> Iterator[Building]:
    """Neighbours were built at about the same time, and so are alike."""
    designs = ["bungalow", "attic", "two storeys", "cube"]
    weights = [random.random() * share for share in (2, 5, 1.5, 1.5)]
    plots = random.randint(5, 7)
    frontage_m = 138 / plots
    for side in (-1, 1):
        for place in range(plots):
            plot_centre = complex((place + 0.5) * frontage_m - 69, side * 17)
            house = _house(random, random.choices(designs, weights)[0])
            offset = complex(random.uniform(-0.5, 0.5), side * random.uniform(4, 7))
            yield replace(house, centre=plot_centre + offset, plot=rectangle(plot_centre, frontage_m, 34))
            if random.random() < 0.35:
                shed = _box(
                    random,
                    random.choice(["garaż", "budynek gospodarczy"]),
                    6.5,
                    random.uniform(3.5, 6),
                    1,
                    2.4,
                )
                yield replace(shed, centre=plot_centre + complex(4, -side * 11))


def _tenements(random: Random) -> Iterator[Building]:
    for side in (-1, 1):
        for place in range(7):
            tenement = _box(random, "budynek wielorodzinny", 19, random.uniform(11, 14), random.randint(3, 5), 3.5)
            yield replace(tenement, centre=complex(place * 19 - 57, side * (34 - tenement.width_m / 2)))


def _estate(random: Random) -> Iterator[Building]:
    storeys = random.choice([5, 5, 11])
    for centre in (-30 - 20j, 30 + 20j):
        yield replace(_box(random, "budynek wielorodzinny", random.uniform(50, 70), 12, storeys, 2.8), centre=centre)


def _industry(random: Random) -> Iterator[Building]:
    for centre in (-35, 35):
        hall = _box(random, "magazyn", random.uniform(35, 60), random.uniform(20, 50), 1, random.uniform(6, 10))
        yield replace(hall, centre=centre)


DISTRICTS = {"tenements": _tenements, "estate": _estate, "industry": _industry, "houses": _houses}


def _blocks() -> Iterator[tuple[int, int]]:
    """Outwards from the centre, ring by ring."""
    for ring in count():
        cells = range(-ring, ring + 1)
        yield from ((column, row) for row in cells for column in cells if max(abs(column), abs(row)) == ring)


def _district(column: int, row: int) -> str:
    """A large town repeats the pattern every 24 blocks."""
    column, row = (column + 12) % 24 - 12, (row + 12) % 24 - 12
    if max(abs(column), abs(row)) <= 1:
        return "tenements"
    if 2 <= column <= 5 and 1 <= row <= 4:
        return "estate"
    return "industry" if -6 <= column <= -3 and -5 <= row <= -3 else "houses"


def streets_of(buildings: list[Building]) -> Iterator[list[complex]]:
    """Two sides of each block. Its neighbours give the other two."""
    for block in dict.fromkeys(building.block for building in buildings):
        corners = rectangle(block, BLOCK_M.real, BLOCK_M.imag, cmath.phase(TURN))
        yield from (corners[:2], corners[1:3])


def generate_buildings(size: int, seed: int, county: str = COUNTY, centre: complex = CENTRE) -> list[Building]:
    random = Random(f"{county} {seed}")
    buildings: list[Building] = []
    numbers: dict[str, int] = {}
    for column, row in _blocks():
        origin = complex(column * BLOCK_M.real, row * BLOCK_M.imag)
        district, street = _district(column, row), STREETS[row % len(STREETS)]
        for building in DISTRICTS[district](random):
            if len(buildings) == size:
                return buildings
            age = random.random()
            sources = {"bdot10k"} if age > 0.015 else set()
            # As in Poland, LoD2 covers only part of the land, and is the oldest.
            sources |= {"lod1"} if age > 0.08 else set()
            sources |= {"lod2"} if age > 0.17 and column >= 0 else set()
            numbers[street] = numbers.get(street, 0) + 1
            buildings.append(
                replace(
                    building,
                    centre=centre + (origin + building.centre) * TURN,
                    angle_rad=cmath.phase(TURN),
                    plot=[centre + (origin + corner) * TURN for corner in building.plot],
                    cadastral_id=f"{county}01_1.0001.{len(buildings) + 1}_BUD",
                    street=street,
                    number=numbers[street],
                    district=district,
                    block=centre + origin * TURN,
                    sources=frozenset(sources),
                )
            )
    raise AssertionError("the blocks never end")
