"""Generates a town's sales, with the faults that real registers have."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise
from random import Random

from metraz.demo.town import Building, new_id, rectangle

UNIT_PRICE = 6200
YEARLY_GROWTH = 0.06
SOLD_SHARE = 0.2
STATED_SHARE = 0.2


@dataclass(frozen=True)
class Premises:
    """Codes are the register's own."""

    area_m2: float
    number: int = 1
    function: int | None = 1
    rooms: int | None = None
    floor: int | None = None
    ancillary_area_m2: float | None = None
    price: float | None = None


@dataclass(frozen=True)
class SoldProperty:
    """Codes are the register's own."""

    building: Building | None = None
    plot: list[complex] | None = None
    price: float | None = None
    kind: int = 2
    share: str = "1/1"
    right: int = 1
    stated_area_m2: float | None = None
    outbuildings: tuple[Building, ...] = ()
    premises: tuple[Premises, ...] = ()
    # Of its parcel. One under a building has an id after that building's.
    parcel_id: str | None = None
    zoning: str | None = None
    land_use: int | None = None


@dataclass(frozen=True)
class Sale:
    id: str
    sold_on: date | str
    total: float | None
    properties: tuple[SoldProperty, ...]
    kind: int = 1
    market: int | None = 2
    vat: float | None = None
    deed: str | None = None
    version: str = "2025-01-01T12:00:00"


def polygon_area_m2(ring: list[complex]) -> float:
    return abs(sum(((a - ring[0]).conjugate() * (b - ring[0])).imag for a, b in pairwise(ring))) / 2


def true_value(house: Building, centre: complex, years_ago: float) -> float:
    assert house.true_area_m2
    offset_km = (house.centre - centre) / 1000
    place = 0.25 * math.exp(-abs(offset_km) / 1.5) + 0.08 * math.sin(2 * offset_km.real) * math.cos(3 * offset_km.imag)
    size = 140 * (house.true_area_m2 / 140) ** 0.8 * (polygon_area_m2(house.plot) / 780) ** 0.15
    return UNIT_PRICE * size * math.exp(place - YEARLY_GROWTH * years_ago)


def _house_sale(random: Random, house: Building, price: float, sale: Sale) -> Sale:
    sold = SoldProperty(house, house.plot, price)
    if random.random() < STATED_SHARE:
        copied = round(house.length_m * house.width_m, 1)
        sold = replace(sold, stated_area_m2=random.choices([house.true_area_m2, copied, 0], [18, 1, 1])[0])
    quirk = random.choices(
        ["none", "share", "with a field", "token", "enforced", "new", "usufruct"], [78, 6, 6, 2, 2, 4, 2]
    )[0]
    match quirk:
        case "share":
            sold = replace(sold, share="1/2", price=round(price * 0.45, -3))
        case "with a field":
            meadow = SoldProperty(plot=rectangle(house.centre + 900j, 40, 60), kind=1)
            return replace(sale, total=price + 90_000, properties=(replace(sold, price=None), meadow))
        case "token":
            sold = replace(sold, price=random.choice([1, round(price / 10, -3)]))
        case "enforced":
            sold, sale = replace(sold, price=round(price * 0.7, -3)), replace(sale, kind=4)
        case "new":
            sold, sale = replace(sold, price=price * 1.08), replace(sale, market=1, vat=price * 0.08)
        case "usufruct":
            sold = replace(sold, right=2, price=round(price * 0.9, -3))
    return replace(sale, total=sold.price, properties=(sold,))


def generate_sales(buildings: list[Building], seed: int, until: date, sold_share: float = SOLD_SHARE) -> Iterator[Sale]:
    """Three years of them."""
    random = Random(f"sales {buildings[0].id} {seed}")
    for building in buildings:
        is_block = building.function == "budynek wielorodzinny"
        if not (building.true_area_m2 or is_block) or random.random() > sold_share * (1 if building.sources else 3):
            continue
        years_ago = random.uniform(0, 3)
        sold_on = until - timedelta(int(years_ago * 365))
        sale = Sale(
            new_id(random),
            sold_on,
            None,
            (),
            market=random.choice([2, 2, None]),
            version=f"{sold_on}T18:00:00",
        )
        if is_block:
            area_m2 = round(random.uniform(30, 80), 1)
            flat = SoldProperty(
                building, None, round(area_m2 * 7500, -3), kind=4, right=3, premises=(Premises(area_m2),)
            )
            yield replace(sale, total=flat.price, properties=(flat,))
        else:
            price = true_value(building, buildings[0].centre, years_ago) * random.lognormvariate(0, 0.1)
            yield _house_sale(random, building, round(price, -3), sale)
