"""Generates a town's sales of flats, and of bare land around it."""

import cmath
import math
from collections.abc import Iterator
from datetime import date, timedelta
from random import Random

from metraz.demo.market import YEARLY_GROWTH, Premises, Sale, SoldProperty
from metraz.demo.town import COUNTY, Building, new_id, rectangle

FLAT_UNIT_PRICE = 7500
PLOTS = 90
# Each zoning's price for a square metre, its share of sales, its parcels' size and their use in the cadastre.
LANDS = {"MN": (220, 6, 900, 3), "U": (350, 1, 1800, 3), "R": (9, 2, 9000, 1), None: (160, 2, 1000, 1)}


def _sale(random: Random, until: date, sold: SoldProperty, price_today: float, market: int) -> Sale:
    years_ago = random.uniform(0, 3)
    price = round(price_today * random.lognormvariate(-YEARLY_GROWTH * years_ago, 0.07), -2)
    sold_on = until - timedelta(int(years_ago * 365))
    return Sale(new_id(random), sold_on, price, (sold,), market=market, version=f"{sold_on}T18:00:00")


def _flat_sales(random: Random, block: Building, until: date) -> Iterator[Sale]:
    is_new = random.random() < 0.04
    unit_price = FLAT_UNIT_PRICE * random.lognormvariate(0.2 * is_new, 0.1)
    for number in range(2, 42 if is_new else random.randint(2, 7)):
        area_m2, floor = round(random.uniform(28, 85), 2), random.randint(1, block.recorded_storeys or 4)
        flat = Premises(area_m2, number, rooms=1 + int(area_m2 // 24), floor=floor)
        price = unit_price * 50 * (area_m2 / 50) ** 0.88 * (0.95 if floor == 1 else 1)
        yield _sale(random, until, SoldProperty(block, kind=4, right=3, premises=(flat,)), price, 1 if is_new else 2)


def _plot_sales(random: Random, centre: complex, edge_m: float, until: date) -> Iterator[Sale]:
    for number in range(PLOTS):
        (zoning,) = random.choices(list(LANDS), [share for _, share, _, _ in LANDS.values()])
        unit_price, _, usual_m2, use = LANDS[zoning]
        area_m2 = usual_m2 * random.lognormvariate(0, 0.25)
        place = centre + cmath.rect(edge_m + 150 * (1 + number % 3), math.tau * number / PLOTS)
        ring = rectangle(place, math.sqrt(area_m2 * 1.5), math.sqrt(area_m2 / 1.5))
        sold = SoldProperty(plot=ring, kind=1, parcel_id=f"{COUNTY}01_1.0002.{number + 1}", zoning=zoning, land_use=use)
        yield _sale(random, until, sold, unit_price * area_m2, market=2)


def generate_flats_and_plots(buildings: list[Building], seed: int, until: date) -> Iterator[Sale]:
    """Three years of them."""
    random, centre = Random(f"flats and plots {seed}"), buildings[0].centre
    for block in buildings:
        if block.function == "budynek wielorodzinny":
            yield from _flat_sales(random, block, until)
    yield from _plot_sales(random, centre, max(abs(each.centre - centre) for each in buildings), until)
