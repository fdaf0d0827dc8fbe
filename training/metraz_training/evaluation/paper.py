"""The paper's tables, ours beside the published."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import least_squares
from sklearn.metrics import r2_score

from metraz_core.lidar import simulate_height_error
from metraz_core.norms import NORMS, attic_area_m2
from metraz_core.runtime import Floats
from metraz_training.evaluation.table import Table, percentage_errors
from metraz_training.paper_models import SEEDS, Sample

METRICS = ("R², %", "MAE, m²", "MedAE, m²", "max, m²", "min, m²", "mean APE, %", "median APE, %")
# The paper's row "MedAPE" holds the mean APE, and it gives no true median.
TABLE_3 = {
    "ridge-2": "80 10.27 9.88 39.01 0.41 9",
    "nn-2-10-1": "81 9.86 9.31 40.81 0.35 9",
    "ridge-3": "93 6.67 5.26 18.62 0.52 6",
    "nn-3-10-1": "97 4.09 2.93 14.70 0.28 4",
    "ridge-4": "95 4.91 3.30 17.86 0.17 5",
    "nn-4-30-1": "98 3.47 3.00 11.38 0.52 3",
}
TABLE_4 = {"nn-2-10-1": "62 17.29 12.44 63.50 0.21 15", "nn-3-10-1": "56 19.40 15.42 63.29 0.03 15"}
KNEE_WALLS_M = (0.14, 0.39, 0.64, 0.89, 1.14)
TABLE_2 = np.array(
    [[49.94, 51.56, 54.7], [53.05, 56, 57.9], [56.16, 59.2, 61.1], [59.85, 62.8, 64.9], [64.03, 66.8, 69.2]]
)
# Under a ridge of fixed height, the areas tell only the product of width and length.
ATTIC_WIDTH_M = 8.0
ROOF_DEPTH_M = 15.65


def metrics(predicted: Floats, true: Floats) -> Floats:
    errors, percentages = np.abs(predicted - true), percentage_errors(predicted, true)
    sizes = (np.mean(errors), np.median(errors), errors.max(), errors.min())
    return np.array([100 * r2_score(true, predicted), *sizes, np.mean(percentages), np.median(percentages)])


def _rows(published: dict[str, str], fits: dict[str, list[bytes]], sample: Sample) -> Iterator[tuple[str, ...]]:
    for name, figures in published.items():
        ours = np.array([metrics(sample.predictions(name, onnx), sample.usable_m2) for onnx in fits[name]])
        yield name, "published", *figures.split(), ""
        yield "", "ours", *(f"{figure:.2f}" for figure in ours[0])
        if len(ours) > 1:
            yield "", f"{len(SEEDS)} seeds", *(f"{each.mean():.1f} ± {each.std(ddof=1):.1f}" for each in ours.T)


def table_3(fits: dict[str, list[bytes]], test: Sample) -> Table:
    return Table(
        "The paper's Table 3: house designs",
        ("model", "", *METRICS),
        list(_rows(TABLE_3, fits, test)),
        "The authors' split of 172 designs: 102 to fit, 35 to choose a seed, 35 to test. "
        '"Ours" is the shipped model. The published row headed MedAPE holds the mean APE.',
    )


def table_4(fits: dict[str, list[bytes]], koszalin: Sample) -> Table:
    return Table(
        "The paper's Table 4: real houses in Koszalin",
        ("model", "", *METRICS),
        list(_rows(TABLE_4, fits, koszalin)),
        "The same networks on the 22 houses without a garage.",
    )


def table_2() -> Table:
    def areas_m2(house: Floats) -> Floats:
        length_m, ridge_m, *deductions_m2 = house
        pitches = np.degrees(np.arctan((ridge_m - np.array(KNEE_WALLS_M)) / (ATTIC_WIDTH_M / 2)))
        rules = list(zip(NORMS, deductions_m2, strict=True))
        return np.array(
            [
                [attic_area_m2(ATTIC_WIDTH_M, length_m, knee_wall_m, pitch, *rule) for rule in rules]
                for knee_wall_m, pitch in zip(KNEE_WALLS_M, pitches, strict=True)
            ]
        )

    # The first figure for 1997 breaks its column's steps, so it is not fitted.
    fitted = TABLE_2[0, 1] != TABLE_2
    bounds = ([5, 2.5, 0, 0, 0], [20, 7, 20, 20, 20])
    house = least_squares(lambda house: (areas_m2(house) - TABLE_2)[fitted], [10, 5, 8, 4, 4], bounds=bounds).x
    return Table(
        "The paper's Table 2: an attic under three norms",
        ("knee wall, m", *(f"{norm}: ours (published)" for norm in NORMS)),
        [
            (f"{knee_wall_m:.2f}", *(f"{a:.2f} ({b:.2f})" for a, b in zip(ours, published, strict=True)))
            for knee_wall_m, ours, published in zip(KNEE_WALLS_M, areas_m2(house), TABLE_2, strict=True)
        ],
        "The paper omits the house's size. For a width of 8 m, least squares gives a length of {:.2f} m, "
        "a ridge {:.2f} m above the "
        "floor, and deductions of {:.1f}, {:.1f} and {:.1f} m² under the three norms.".format(*house),
    )


def lidar_errors(lod: int, width_m: float) -> tuple[float, float]:
    return simulate_height_error(width_m, ROOF_DEPTH_M, lod, angles=91, steps=100, seed=0)


def lidar_table() -> Table:
    published = {
        (1, 6.0): ("49", "65"),
        (1, 12.44): ("49.2", "55"),
        (1, 18.0): ("49", "50"),
        (2, 6.0): ("0.175", "up to 6"),
        (2, 12.44): ("0.1", "2.5"),
        (2, 18.0): ("0.05", "from 2"),
    }
    return Table(
        "The paper's Monte Carlo of laser height error",
        ("model", "roof width, m", "mean, % of rise (published)", "worst, % of rise (published)"),
        [
            (
                f"LoD{lod}",
                f"{width_m:g}",
                *(f"{a:.2f} ({b})" for a, b in zip(lidar_errors(lod, width_m), theirs, strict=True)),
            )
            for (lod, width_m), theirs in published.items()
        ],
        "91 flight angles with 100 random offsets each, over a roof 15.65 m deep.",
    )
