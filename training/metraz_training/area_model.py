"""The default model: storeys stacked under a roof, written as an ONNX graph. `area_fit` finds its numbers.

    usable area = efficiency × (footprint − garage + upper floors)

Each upper storey adds the share of the house's main body that has enough headroom. That share rises with the
ridge and stops at one, so the shape holds far outside the designs, whatever the fitted numbers are.
"""

from typing import NamedTuple

import numpy as np

from metraz_core.area import COLUMN_COUNT, ROOF_CODES
from metraz_core.floors import OUTER_WALL_M
from metraz_core.runtime import Floats, open_model
from metraz_training.houses import CREDIT
from metraz_training.on_load.graph import Tensor, op, to_onnx

STOREY_M = 2.9
UPPER_LEVELS = np.arange(1.0, 5.0)
USUAL_FOOTPRINT_M2 = 120.0
STEEPEST_PITCH_DEG = 50
# Larger flat-roofed houses are modern ones, whose roofs reach out over terraces.
PLAIN_CUBE_M2 = 100
# The designs have two storeys at most, so these ridge heights are not fitted. Polish LoD2 houses of two
# recorded storeys average 10.4 m and reach 12.4 m, so a third is as likely as not only near the top of that.
THIRD_TO_FIFTH_STOREY_M = [12.0, 14.5, 17.0]
FLAT_ROOF_STOREYS_M = [5.3, 8.7, 11.6, 14.5]

# An unknown outline is a rectangle with sides of 3 to 4. What another one changes is geometry, and is not fitted.
WIDTH_TO_LENGTH = 0.75
USUAL_PERIMETER_PER_ROOT_AREA = 2 * (1 + WIDTH_TO_LENGTH) / np.sqrt(WIDTH_TO_LENGTH)
# A house's own leaf of a party wall has no insulation or facing.
PARTY_WALL_M = 0.25
# Bays and porches leave this much of a hollow in the outline, and the designs have them too.
USUAL_HOLLOW_SHARE = 0.05
# A judgement: a garage on the parcel leaves this share of the chance of a built-in one.
BESIDE_GARAGE_APART = 0.3


class Inputs(NamedTuple):
    """The columns of `describe_houses`."""

    covered_m2: Tensor
    height_m: Tensor
    storeys: Tensor
    knee_wall_m: Tensor
    garage_m2: Tensor
    roof: Tensor
    headroom_m: Tensor
    perimeter_m: Tensor
    hull_m2: Tensor
    box_width_m: Tensor
    party_wall_m: Tensor
    has_garage_apart: Tensor
    roof_middle_m: Tensor

    @property
    def usual_perimeter_m(self) -> Tensor:
        return op("Sqrt", self.covered_m2) * USUAL_PERIMETER_PER_ROOT_AREA

    def has_roof(self, roof_type: str) -> Tensor:
        return op("Equal", self.roof, ROOF_CODES[roof_type])


class Outline(NamedTuple):
    perimeter_m: Tensor
    # Of the main body.
    width_m: Tensor
    # Of the footprint, in wings with no upper floor.
    low_share: Tensor


def read_outline(house: Inputs) -> Outline:
    """A wing leaves a hollow between the outline and its hull of about half its size, and every other wing is low."""
    perimeter_m = house.perimeter_m.or_else(house.usual_perimeter_m)
    hull_ratio = house.hull_m2.or_else(house.covered_m2) / house.covered_m2
    low_share = (hull_ratio - (1 + USUAL_HOLLOW_SHARE)).clip(0, 0.4)
    # With no box given, the outline is a rectangle.
    mean_side_m = perimeter_m / 4
    short_side_m = mean_side_m - op("Sqrt", (mean_side_m * mean_side_m - house.covered_m2).clip(0, 1e9))
    box_width_m = house.box_width_m.or_else(short_side_m)
    return Outline(perimeter_m, box_width_m - box_width_m * low_share, low_share)


class AreaModel(NamedTuple):
    """The defaults are only where a fit starts. Each power is of the footprint against a usual one."""

    efficiency: float = 0.75
    efficiency_power: float = -0.1
    # The share of the footprint that has a storey above it, headroom aside.
    upper_floor: float = 0.85
    upper_floor_power: float = -0.15
    plinth_and_roof_m: float = 0.8
    usual_knee_wall_m: float = 0.4
    # The share of an attic's length that hips would take if it had no headroom to spare.
    hip_share: float = 0.2
    usual_hipped_share: float = 0.4
    # Of a flat-roofed footprint beyond a plain cube's.
    terrace_share: float = 0.2

    # An unknown garage grows with the floors' area beyond that of a small house, up to a limit.
    garage_per_m2: float = 0.2
    garage_free_below_m2: float = 100
    largest_usual_garage_m2: float = 28
    # How often built houses have the garage that designs of their size have.
    garage_built_share: float = 1

    # For unknown storeys, an unknown height, and both.
    second_storey_m: float = 7.3
    storey_odds_per_m: float = 3
    two_storey_ridge_m: float = 8.3
    usual_upper_floors: float = 0.5

    def _headroom_shares(self, house: Inputs, outline: Outline, ridge_m: Tensor) -> Tensor:
        """For each upper storey, the share of it with enough headroom."""
        clear_m = ridge_m - (UPPER_LEVELS * STOREY_M + self.plinth_and_roof_m)
        # Height beyond what the steepest roof takes over this width can only be wall.
        steepest_rise_m = outline.width_m * (np.tan(np.radians(STEEPEST_PITCH_DEG)) / 2)
        rise_m = op("Min", clear_m - house.knee_wall_m.or_else(self.usual_knee_wall_m), steepest_rise_m).clip(0.5, 99)
        gable = ((clear_m - house.headroom_m) / rise_m).clip(0, 1)

        def under_hips(hip_share: float) -> Tensor:
            """Hips take from the length what the slopes take from the width."""
            return gable * (gable * hip_share + (1 - hip_share))

        # Under a flat roof, 2.6 m from floor to rooftop is a whole storey and 1.6 m is a parapet.
        flat = (ridge_m - (UPPER_LEVELS * STOREY_M + 1.6)).clip(0, 1)
        shares = op("Where", house.has_roof("gable"), gable, under_hips(self.hip_share * self.usual_hipped_share))
        shares = op("Where", house.has_roof("hipped"), under_hips(self.hip_share), shares)
        return op("Where", house.has_roof("flat"), flat, shares)

    def _upper_storeys_exist(self, house: Inputs, ridge_m: Tensor) -> Tensor:
        """1 or 0 for each, or its chance where the storeys are unknown."""
        pitched_m = [self.second_storey_m, *THIRD_TO_FIFTH_STOREY_M]
        even_odds_m = op("Where", house.has_roof("flat"), FLAT_ROOF_STOREYS_M, pitched_m)
        likely = op("Sigmoid", (ridge_m - even_odds_m) * self.storey_odds_per_m)
        return (op("Ceil", house.storeys) - UPPER_LEVELS).clip(0, 1).or_else(likely)

    def _upper_floors(self, house: Inputs, outline: Outline, size: Tensor) -> Tensor:
        """Their area, as a multiple of the footprint."""
        ridge_m = house.height_m.or_else(house.storeys * STOREY_M + (self.two_storey_ridge_m - 2 * STOREY_M))
        shares = self._headroom_shares(house, outline, ridge_m) * self._upper_storeys_exist(house, ridge_m)
        # With neither height nor storeys: the larger the footprint, the likelier a bungalow.
        usual = (size**-1 * self.usual_upper_floors).clip(0, 0.65)
        storeys = op("Where", op("IsNaN", ridge_m), usual, shares @ np.ones((len(UPPER_LEVELS), 1)))
        main_body = (size**self.upper_floor_power * self.upper_floor).clip(0, 1)
        return storeys * (main_body - main_body * outline.low_share)

    def _garage_m2(self, house: Inputs, upper_floors: Tensor) -> Tensor:
        beyond_small_m2 = house.covered_m2 * (upper_floors.clip(0, 1) + 1) - self.garage_free_below_m2
        usual_m2 = (beyond_small_m2 * self.garage_per_m2).clip(
            0, self.largest_usual_garage_m2
        ) * self.garage_built_share
        usual_m2 = op("Where", op("Equal", house.has_garage_apart, 1), usual_m2 * BESIDE_GARAGE_APART, usual_m2)
        return op("Min", house.garage_m2.or_else(usual_m2), house.covered_m2 * 0.65)

    def _efficiency(self, house: Inputs, outline: Outline, size: Tensor) -> Tensor:
        """The share of a floor that walls, stairs and porches leave."""
        usual = (size**self.efficiency_power * self.efficiency).clip(0.62, 0.85)
        walls_m2 = (outline.perimeter_m - house.usual_perimeter_m) * OUTER_WALL_M
        spared_m2 = house.party_wall_m * (OUTER_WALL_M - PARTY_WALL_M)
        walls_m2 = op("Where", op("Greater", house.party_wall_m, 0), walls_m2 - spared_m2, walls_m2)
        terraces_m2 = (house.covered_m2 - PLAIN_CUBE_M2).clip(0, 200) * self.terrace_share
        lost_m2 = op("Where", house.has_roof("flat"), walls_m2 + terraces_m2, walls_m2)
        return (usual - lost_m2 / house.covered_m2).clip(0.5, 0.89)

    def _usable_m2(self, houses: Tensor) -> Tensor:
        house = Inputs(*houses.columns(COLUMN_COUNT))
        outline, size = read_outline(house), house.covered_m2 / USUAL_FOOTPRINT_M2
        upper_floors = self._upper_floors(house, outline, size)
        floors_m2 = house.covered_m2 * (upper_floors + 1) - self._garage_m2(house, upper_floors)
        return floors_m2 * self._efficiency(house, outline, size)

    def to_onnx(self) -> bytes:
        return to_onnx(self._usable_m2, COLUMN_COUNT, CREDIT)

    def predict(self, houses: Floats) -> Floats:
        return open_model(self.to_onnx())(houses)[:, 0]
