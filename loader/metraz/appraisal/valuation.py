"""A valuation as plain data: the question, the figures that answered it, and the appraiser's choices."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from metraz.appraisal.results import Appraisal, Sale, Subject

# The usual market features of each kind of property, with the weights in per cent that suggestions start from.
USUAL_WEIGHTS = {
    "house": {"location": 30, "condition": 30, "area": 15, "plot": 15, "access": 10},
    "flat": {"location": 25, "condition": 25, "standard": 15, "floor": 15, "area": 10, "extras": 10},
    "plot": {"location": 30, "utilities": 20, "access": 15, "area": 15, "shape": 10, "zoning": 10},
}
# What only the appraiser can supply.
TEXTS = (
    "appraiser",
    "licence",
    "client",
    "purpose",
    "scope",
    "formal_basis",
    "land_register",
    "state",
    "planning",
    "market",
    "trend_reason",
    "method_reason",
    "k_reason",
    "result_reason",
)
# Those of § 80, besides the valuation date.
DAYS = ("written_on", "inspected_on", "state_on")
METHODS = ("mean_price", "pairwise")

# How a sale stands: chosen by the search, chosen or refused by the appraiser, or no longer found but still written on.
FOUND, TAKEN, REFUSED, DROPPED = "found", "taken", "refused", "dropped"


class Grade(NamedTuple):
    grade: int
    is_suggested: bool = False


@dataclass
class Feature:
    """An empty name or description stands for the usual one, in the reader's language."""

    code: str
    weight_pct: float
    is_weight_suggested: bool = True
    name: str = ""
    best_grade: int = 3
    # By grade, as text.
    descriptions: dict[str, str] = field(default_factory=dict)
    # Of a measured feature: the figures that part its grades, the smallest first.
    limits: list[float] = field(default_factory=list)
    # The subject's.
    grade: Grade | None = None


@dataclass
class HeldSale:
    # As it was when the valuation took it in.
    row: Sale
    use: str = FOUND
    reason: str = ""
    # The appraiser's corrections. The price is net of VAT.
    price_zl: float | None = None
    area_m2: float | None = None
    # None leaves it to the order of likeness.
    is_paired: bool | None = None
    # By the feature's code.
    grades: dict[str, Grade] = field(default_factory=dict)
    # The last update found it in no source.
    is_gone: bool = False

    @property
    def id(self) -> int:
        return int(self.row["id"])

    @property
    def sold_on(self) -> date | None:
        return None if "impossible_date" in self.row["flags"] else self.row["sold_on"]

    @property
    def is_chosen(self) -> bool:
        return self.use in (FOUND, TAKEN)

    @property
    def net_price_zl(self) -> float | None:
        """None where the register's is no price."""
        is_priced = (self.row["net_price"] or 0) > 0 and "token_price" not in self.row["flags"]
        return self.price_zl or (float(self.row["net_price"]) if is_priced else None)

    @property
    def sold_area_m2(self) -> float | None:
        return self.area_m2 or self.row["area_m2"]

    @property
    def is_counted(self) -> bool:
        return bool(self.is_chosen and self.sold_on and self.net_price_zl and self.sold_area_m2)

    @property
    def is_written_on(self) -> bool:
        has_own_grade = any(not grade.is_suggested for grade in self.grades.values())
        return bool(self.reason or self.price_zl or self.area_m2 or self.is_paired or has_own_grade)


@dataclass
class Valuation:
    # What the subject was named by.
    name: str
    on_date: date
    # By the names of `Overrides`, and of the search's arguments.
    facts: dict[str, Any]
    filters: dict[str, Any]
    evidence: Appraisal
    gathered_on: date
    features: list[Feature]
    sales: list[HeldSale] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    days: dict[str, date] = field(default_factory=dict)
    # With None, mean-price correction if there are enough sales for it.
    method: str | None = None
    k: float = 1
    rounding_zl: int = 1000
    # A year, in place of the fitted one.
    trend_pct: float | None = None
    # Of its row, once it is saved.
    id: int | None = None
    revision: int = 0

    @property
    def subject(self) -> Subject:
        return self.evidence.subject

    @property
    def title(self) -> str:
        return self.subject.address or ", ".join(self.subject.parcel_ids or ()) or self.subject.name

    @property
    def counted_sales(self) -> list[HeldSale]:
        return [sale for sale in self.sales if sale.is_counted]

    @property
    def searched_rows(self) -> list[Sale]:
        """What the search gave: the most similar first, and then those that it left out."""
        if not (found := self.evidence.comparison):
            return []
        return [*found.comparables, *found.less_similar, *found.own_sales, *found.left_out]

    def held(self, sale_id: int) -> HeldSale | None:
        return next((sale for sale in self.sales if sale.id == sale_id), None)


def usual_features(kind: str) -> list[Feature]:
    return [Feature(code, weight_pct) for code, weight_pct in USUAL_WEIGHTS[kind].items()]


def all_in_the_middle(appraisal: Appraisal) -> Valuation:
    """What a workbook starts from where nothing has been graded: scales of five, and every grade a three."""
    features, middle = usual_features(appraisal.subject.kind), Grade(3)
    for feature in features:
        feature.best_grade, feature.grade, feature.is_weight_suggested = 5, middle, False
    rows = appraisal.comparison.comparables if appraisal.comparison else []
    sales = [HeldSale(row, grades={feature.code: middle for feature in features}) for row in rows]
    return Valuation("", appraisal.on_date, {}, {}, appraisal, date.today(), features, sales)
