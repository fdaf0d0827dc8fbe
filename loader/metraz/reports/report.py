"""What a report file holds, and the choice of its writer."""

import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from metraz.appraisal.results import Appraisal, Sale
from metraz.errors import MetrazError
from metraz.reports import own_columns
from metraz.reports.explanation import other_columns
from metraz.reports.language import Language

# Each module has `write(report, path)`, and is imported only when it is needed.
WRITERS = {".html": "page", ".htm": "page", ".xlsx": "workbook", ".gpkg": "geopackage", ".csv": "sales_csv"}
LEFT_OUT_SHOWN = 20

SALE_COLUMNS = (
    "sold_on town street distance_m plot_area_m2 usable_area_m2 usable_area_low_m2 usable_area_high_m2 "
    "usable_area_source estimate_basis norm storeys market price vat net_price price_per_m2 adjusted_price_per_m2 "
    "fabric_type"
)
# With a price and a date, these could name a buyer.
IDENTIFYING_COLUMNS = "house_number cadastral_id source_id"
HOUSE_COLUMNS = (
    "name town street plot_area_m2 covered_area_m2 storeys height_m height_source usable_area_m2 usable_area_low_m2 "
    "usable_area_high_m2 usable_area_source estimate_basis norm district"
)


@dataclass(frozen=True)
class Report(Appraisal):
    """An appraisal with the reader's language, and what they may see."""

    say: Language
    with_house_numbers: bool

    @property
    def sales(self) -> list[Sale]:
        return self.comparison.comparables if self.comparison else []

    def place(self, sale: Sale) -> str:
        number = sale["house_number"] if self.with_house_numbers else None
        town = None if sale["street"] and sale["town"] == self.house.town else sale["town"]
        market = self.say("primary market") if sale["market"] == "primary" and not sale["left_out_code"] else None
        return ", ".join(filter(None, (town, " ".join(filter(None, (sale["street"], number))), market)))

    @property
    def house_name(self) -> str:
        """An id is the same in any language, but the stand-in for a house that has none is not."""
        if self.house.building_id or self.house.sale_id:
            return self.house.name
        return "" if self.house.address or self.house.parcel_ids else self.say(self.house.name)

    @property
    def house_place(self) -> str:
        """A house that has been sold is named like any other sale, since its price is shown."""
        house = self.house
        if house.sale_id and not self.with_house_numbers:
            return ", ".join(filter(None, (house.town, house.street)))
        return house.address or ""

    def other_columns(self, sale: Sale) -> dict[str, str]:
        return own_columns.for_files(sale["other_columns"], self.with_house_numbers)

    def withheld_columns(self) -> list[str]:
        withheld = ((sale["other_columns"] or {}).keys() - self.other_columns(sale) for sale in self.sales)
        return sorted(set().union(*withheld))

    def house_table(self) -> dict[str, list[Any]]:
        facts = {name: getattr(self.house, name) for name in HOUSE_COLUMNS.split()}
        facts["address"] = self.house_place or None
        facts["parcel_ids"] = ", ".join(self.house.parcel_ids or ()) or None
        return {name: [round(fact, 2) if isinstance(fact, float) else fact] for name, fact in facts.items()}

    def sales_table(self) -> dict[str, list[Any]]:
        names = SALE_COLUMNS.split() + (IDENTIFYING_COLUMNS.split() if self.with_house_numbers else [])
        return {
            "rank": list(range(1, len(self.sales) + 1)),
            **{name: [sale[name] for sale in self.sales] for name in names},
            "other_columns": [other_columns(self.other_columns(sale)) or None for sale in self.sales],
        }

    def shape(self, geometry: str | None) -> Any:
        import shapely

        return geometry and shapely.from_wkb(geometry)


def needs_scenery(path: Path) -> bool:
    return WRITERS[path.suffix.lower()] in ("page", "geopackage")


def check_destination(path: Path, suffixes: Collection[str] = WRITERS) -> None:
    if path.suffix.lower() not in suffixes:
        raise MetrazError(f"{path}: the name must end in one of {', '.join(suffixes)}")
    if not path.absolute().parent.is_dir():
        raise MetrazError(f"{path}: there is no folder {path.parent}")


def write_report(report: Report, path: Path) -> None:
    """An earlier file of that name is replaced only by a whole one."""
    writer = import_module(f"metraz.reports.{WRITERS[path.suffix.lower()]}")
    with tempfile.TemporaryDirectory(prefix=".metraz-", dir=path.absolute().parent) as folder:
        draft = Path(folder, "report" + path.suffix.lower())
        writer.write(report, draft)
        draft.replace(path)
