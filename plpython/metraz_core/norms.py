"""The rules that say how much of a floor under a sloping ceiling is usable area."""

import math
from typing import NamedTuple

PLASTER_M = 0.015


class Norm(NamedTuple):
    # The counted area is the mean of the areas with at least each of these clear heights,
    # so (1.4, 2.2) counts the band between them by half.
    headrooms_m: tuple[float, ...]
    bare_walls: bool

    @property
    def finish_factor(self) -> float:
        """Area against that between plastered walls, in a typical room of 3.5 m by 3.5 m."""
        return (1 + 2 * PLASTER_M / 3.5) ** 2 if self.bare_walls else 1.0

    @property
    def headroom_weight(self) -> float:
        """The weight of the area at each headroom."""
        return self.finish_factor / len(self.headrooms_m)


DEFAULT_NORM = "PN-ISO 9836:1997"
NORMS = {
    "PN-B-02365:1970": Norm((1.4, 2.2), bare_walls=True),
    DEFAULT_NORM: Norm((1.9,), bare_walls=False),
    "PN-ISO 9836:2015": Norm((1.4, 2.2), bare_walls=False),
}


def attic_area_m2(
    width_m: float, length_m: float, knee_wall_m: float, pitch_deg: float, norm: str, deductions_m2: float = 0
) -> float:
    """Counted area under a symmetric gable, from the dimensions between finished faces."""
    rule = NORMS[norm]
    bare_m = 2 * PLASTER_M if rule.bare_walls else 0
    slope = math.tan(math.radians(pitch_deg))

    def width_with(headroom_m: float) -> float:
        if headroom_m <= knee_wall_m:
            return width_m + bare_m
        return max(0, width_m - 2 * (headroom_m - knee_wall_m) / slope) if slope > 0 else 0

    counted_width_m = sum(map(width_with, rule.headrooms_m)) / len(rule.headrooms_m)
    return max(0, counted_width_m * (length_m + bare_m) - deductions_m2)
