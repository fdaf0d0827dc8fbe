"""What a report file holds, and the choice of its writer."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from metraz.appraisal.results import Appraisal, Market, Sale
from metraz.appraisal.valuation import Valuation
from metraz.appraisal.working import work_out
from metraz.errors import MetrazError
from metraz.reports import own_columns
from metraz.reports.calculation import Calculation
from metraz.reports.explanation import other_columns
from metraz.reports.kinds import Words, words_for
from metraz.reports.language import Language
from metraz.reports.subject_facts import source_name

# Each module has `write(report, path)`, and is imported only when it is needed.
WRITERS = {
    ".html": "page",
    ".htm": "page",
    ".xlsx": "workbook",
    ".gpkg": "geopackage",
    ".csv": "sales_csv",
    ".docx": "operat",
}
LEFT_OUT_SHOWN = 20

PRICE_COLUMNS = "market price vat net_price price_per_m2 adjusted_price_per_m2"
SALE_COLUMNS = {
    "house": "sold_on town street distance_m plot_area_m2 usable_area_m2 usable_area_low_m2 usable_area_high_m2 "
    f"usable_area_source estimate_basis norm storeys {PRICE_COLUMNS} fabric_type",
    "flat": "sold_on town street distance_m usable_area_m2 rooms floor ancillary_area_m2 storeys "
    f"{PRICE_COLUMNS} adjusted_net_price_per_m2 fabric_type",
    "plot": f"sold_on town street distance_m plot_area_m2 zoning plot_kind shape width_m {PRICE_COLUMNS} fabric_type",
}
# With a price and a date, these could name a buyer.
IDENTIFYING_COLUMNS = "house_number cadastral_id source_id"
SUBJECT_COLUMNS = {
    "house": "name town street plot_area_m2 covered_area_m2 storeys height_m height_source usable_area_m2 "
    "usable_area_low_m2 usable_area_high_m2 usable_area_source estimate_basis norm district",
    "flat": "name town street usable_area_m2 usable_area_source rooms floor ancillary_area_m2 storeys height_m",
    "plot": "name town street plot_area_m2 zoning plot_kind shape width_m district",
}


@dataclass(frozen=True)
class Report(Appraisal):
    """An appraisal with the reader's language, and what they may see."""

    say: Language
    with_house_numbers: bool
    # Where the appraisal is a valuation's. Only its draft needs the market.
    valuation: Valuation | None = None
    market: Market | None = None

    @cached_property
    def calculation(self) -> Calculation | None:
        return Calculation(self.say, self.valuation, work_out(self.valuation)) if self.valuation else None

    @property
    def drawing_caption(self) -> str:
        if self.scenery and self.scenery.solid:
            return source_name(self.say, self.subject.height_source)
        return self.say("its outline") if self.subject.kind == "plot" else self.say("outline; there is no 3D model")

    @property
    def sales(self) -> list[Sale]:
        return self.comparison.comparables if self.comparison else []

    @property
    def words(self) -> Words:
        return words_for(self.say, self.subject.kind)

    def place(self, sale: Sale) -> str:
        number = sale["house_number"] if self.with_house_numbers else None
        town = None if sale["street"] and sale["town"] == self.subject.town else sale["town"]
        if not (town or sale["street"]) and sale["cadastral_id"]:
            town = self.say("district {name}", name=".".join(sale["cadastral_id"].split(".")[:2]))
        is_marked = sale["market"] == "primary" and any(each["market"] != "primary" for each in self.sales)
        market = self.say("primary market") if is_marked and not sale["left_out_code"] else None
        return ", ".join(filter(None, (town, " ".join(filter(None, (sale["street"], number))), market)))

    @property
    def subject_name(self) -> str:
        """Empty if it says nothing new. An id is the same in any language, but the stand-in for one is not."""
        subject = self.subject
        if subject.is_named_by_place:
            return ""
        return subject.name if subject.building_id or subject.sale_id else self.say(subject.name)

    @property
    def subject_place(self) -> str:
        """A property that has been sold is named like any other sale, since its price is shown."""
        subject = self.subject
        if subject.sale_id and not self.with_house_numbers:
            return ", ".join(filter(None, (subject.town, subject.street)))
        return subject.address or ""

    def other_columns(self, sale: Sale) -> dict[str, str]:
        return own_columns.for_files(sale["other_columns"], self.with_house_numbers)

    def withheld_columns(self) -> list[str]:
        withheld = ((sale["other_columns"] or {}).keys() - self.other_columns(sale) for sale in self.sales)
        return sorted(set().union(*withheld))

    def subject_table(self) -> dict[str, list[Any]]:
        facts = {name: getattr(self.subject, name) for name in SUBJECT_COLUMNS[self.subject.kind].split()}
        if facts["name"] == self.subject.address:
            facts["name"] = self.subject_place
        facts["address"] = self.subject_place or None
        facts["parcel_ids"] = ", ".join(self.subject.parcel_ids or ()) or None
        return {name: [round(fact, 2) if isinstance(fact, float) else fact] for name, fact in facts.items()}

    def sales_table(self) -> dict[str, list[Any]]:
        names = SALE_COLUMNS[self.subject.kind].split() + (
            IDENTIFYING_COLUMNS.split() if self.with_house_numbers else []
        )
        return {
            "rank": list(range(1, len(self.sales) + 1)),
            **{name: [sale[name] for sale in self.sales] for name in names},
            "other_columns": [other_columns(self.other_columns(sale)) or None for sale in self.sales],
        }

    def shape(self, geometry: str | None) -> Any:
        import shapely

        return geometry and shapely.from_wkb(geometry)


def needs_scenery(path: Path) -> bool:
    return WRITERS[path.suffix.lower()] in ("page", "geopackage", "operat")


def needs_market(path: Path) -> bool:
    return WRITERS[path.suffix.lower()] == "operat"


def check_destination(path: Path, suffixes: Collection[str] = WRITERS) -> None:
    if path.suffix.lower() not in suffixes:
        raise MetrazError(f"{path}: the name must end in one of {', '.join(suffixes)}")
    if not path.absolute().parent.is_dir():
        raise MetrazError(f"{path}: there is no folder {path.parent}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write. An earlier file of that name is replaced only by a whole one."""
    with tempfile.TemporaryDirectory(prefix=".metraz-", dir=path.absolute().parent) as folder:
        draft = Path(folder, "report" + path.suffix.lower())
        yield draft
        draft.replace(path)


def write_report(report: Report, path: Path) -> None:
    writer = import_module(f"metraz.reports.{WRITERS[path.suffix.lower()]}")
    with replacing(path) as draft:
        writer.write(report, draft)
