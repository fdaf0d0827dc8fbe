"""All that the price model does differently for each part of the market.

Flats' figures were chosen on the older 80% of Kraków's sales, and houses' on those of Ames and Lucas County.
Land has too few real sales to choose on, and follows houses.
"""

from typing import NamedTuple

from metraz_core.neighbours import Likeness


class Segment(NamedTuple):
    # What the slope of log price on log area is expected to be before any sale is seen.
    area_slope: float
    likenesses: list[Likeness]
    # The share of the latest trend that is carried on past the last sale.
    trend_carried: float
    # The noise in the prices of category 1, as a share of the others'. Developers sell from a price list.
    listed_noise: float = 1


HOUSES = Segment(
    0.7,
    [Likeness(1, distance_tenths=1.5), Likeness(2, distance_tenths=4, log_area=1.2, log_plot=1.5, years=40)],
    trend_carried=1,
)
FLATS = Segment(
    0.85,
    [
        # The building, flats like this one around it, and those of its very layout.
        Likeness(1.8, 55, years=8),
        Likeness(1.8, 110, log_area=0.9, log_floor=2.8, log_rooms=3),
        Likeness(0.54, 100, log_area=0.03, years=0.3),
    ],
    trend_carried=0.4,
    listed_noise=0.15,
)
LAND = HOUSES._replace(area_slope=0.85)
SEGMENTS = {"house": HOUSES, "flat": FLATS, "plot": LAND, "farmland": LAND}
