"""Every table and figure about the shipped models."""

from collections.abc import Iterator
from pathlib import Path

from metraz_core.paper import INPUT_COUNTS
from metraz_training.data import PublicData, find
from metraz_training.evaluation import area, figures, heights, local, models_3d, paper
from metraz_training.evaluation.table import Table
from metraz_training.houses import column, features
from metraz_training.paper_models import Sample, fit_paper_model, paper_split


def shipped_tables(data: PublicData, plots: Path) -> Iterator[Table]:
    split = paper_split(data.first_sheet)
    fits = {name: fit_paper_model(name, split) for name in INPUT_COUNTS}
    houses = [house for house in data.koszalin if house.garage_m2 == 0]
    koszalin = Sample(features(houses), column(houses, "usable_m2"))
    yield paper.table_3(fits, split.test)
    yield paper.table_4(fits, koszalin)
    yield paper.table_2()
    yield paper.lidar_table()

    folds, built = area.family_folds(data.designs, data.koszalin), area.BuiltTrial(data.designs, data.koszalin)
    yield area.built_table(built)
    yield area.designs_table(folds, data.designs, data.koszalin)
    yield area.design_breakdown_table(folds)
    if data.dutch_roofs:
        yield heights.dutch_table(data.dutch_roofs)
    yield heights.polish_table()
    yield models_3d.lod1_table(folds)
    yield models_3d.lod2_table(folds)
    if dutch_areas := find(data.folder, local.DUTCH_AREAS_FILE):
        yield local.dutch_table(dutch_areas)
        yield local.outlines_table(dutch_areas)

    panels = {
        f"{name}, designs": (split.test.predictions(name, fits[name][0]), split.test.usable_m2) for name in sorted(fits)
    }
    for name in paper.TABLE_4:
        panels[f"{name}, Koszalin"] = koszalin.predictions(name, fits[name][0]), koszalin.usable_m2
    default_m2 = built.estimates_m2["height and storeys"][built.is_in_paper]
    panels["default model, Koszalin"] = default_m2, koszalin.usable_m2
    plots.mkdir(parents=True, exist_ok=True)
    figures.draw_predicted_against_true(plots / "predicted_against_true.png", panels)
    figures.draw_lidar_errors(plots / "lidar_error.png")
