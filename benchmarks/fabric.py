"""Urban fabric: the classifier beside plain boosting, a generated town's districts, seams, and a large county.

python benchmarks/fabric.py FOLDER_WITH_FR_URBAN_TYPOLOGY_LABELS [BUILDINGS]
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas
from harness import SEED, generated_county, metraz, show, workspace
from sklearn.ensemble import HistGradientBoostingClassifier

from metraz.demo.town import BLOCK_M, TURN, generate_buildings, rectangle
from metraz_training.fabric.classifier import HEADINGS, Classifier, random_folds, scores


def french_table(folder: Path) -> None:
    table = pandas.read_csv(folder / "fr_urban_typology_labels.csv.gz")
    classes, features = table.pop("i_typo").to_numpy(), pandas.get_dummies(table).to_numpy(float)
    fits = {"plain gradient boosting": HistGradientBoostingClassifier(random_state=0).fit, "Metraż": Classifier}
    rows = []
    for name, fit in fits.items():
        tested = [
            (classes[test], fit(features[train], classes[train]).predict(features[test]))
            for train, test in random_folds(len(classes))
        ]
        rows.append((name, *scores(*np.hstack(tested))))
    show("French typology, five random folds", ("", *HEADINGS[1:]), rows)


def large_county(folder: Path, size: int) -> None:
    metraz("load", generated_county(folder, size)["bdot10k"])
    blocks = {building.block: building.district for building in generate_buildings(size, SEED)}
    features = [
        {"type": "Feature", "properties": {"label": district}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
        for block, district in blocks.items()
        for ring in [[(p.real, p.imag) for p in rectangle(block, BLOCK_M.real, BLOCK_M.imag, np.angle(TURN))]]
    ]
    (labels := folder / "districts.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    cost = metraz("fabric", "--labels", labels, "--source-crs", 2180)
    print(cost.output)
    show(f"{size:,} generated buildings", ("time and memory",), [(cost,)])


if __name__ == "__main__":
    french_table(Path(sys.argv[1]))
    with workspace() as scratch:
        large_county(scratch, int(sys.argv[2]) if sys.argv[2:] else 50_000)
