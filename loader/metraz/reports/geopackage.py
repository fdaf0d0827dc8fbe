"""The subject and its comparables as map layers."""

from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow
import pyogrio

from metraz.reports.report import Report


def _column(name: str, cells: list[Any]) -> Any:
    column = pyarrow.array([float(cell) if isinstance(cell, Decimal) else cell for cell in cells])
    if column.type != pyarrow.null():
        return column
    return column.cast(
        pyarrow.float64() if name.endswith(("_m", "_m2", "storeys", "price", "rooms", "floor")) else pyarrow.string()
    )


def write(report: Report, path: Path) -> None:
    def layer(name: str, kind: str, columns: dict[str, list[Any]], geometries: list[str | None]) -> None:
        table = {column: _column(column, cells) for column, cells in columns.items()}
        table["geom"] = pyarrow.array([geom and report.shape(geom).wkb for geom in geometries], pyarrow.binary())
        crs = f"EPSG:{report.srid}"
        pyogrio.write_arrow(pyarrow.table(table), path, layer=name, geometry_name="geom", geometry_type=kind, crs=crs)

    outline = report.subject.own_outline
    layer("subject", "MultiPolygon" if outline else "Point", report.subject_table(), [outline or report.subject.geom])
    if report.comparison:
        layer("comparables", "Point", report.sales_table(), [sale["geom"] for sale in report.sales])
    if streets := report.scenery.streets if report.scenery else {}:
        layer("streets", "MultiLineString", {"name": list(streets)}, list(streets.values()))
