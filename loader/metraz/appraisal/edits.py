"""Changes to a valuation, each a field's name and a text. The command line and the browser both speak this."""

import re
from collections.abc import Sequence
from typing import Any

from metraz.appraisal import typed
from metraz.appraisal.changes import changes_since
from metraz.appraisal.choices import ANY, COMPARABLES_RANGE, FLOOR_RANGE, MARKETS, RIGHTS, ROOFS, ROOMS_RANGE
from metraz.appraisal.gathering import gather_again, hold_sale, use_sale
from metraz.appraisal.methods import LEAST_K, MOST_K, ROUNDINGS_ZL
from metraz.appraisal.saved import open_valuation, save
from metraz.appraisal.suggestions import accept_suggestions, suggest
from metraz.appraisal.valuation import DAYS, METHODS, REFUSED, TAKEN, TEXTS, Feature, Grade, Valuation
from metraz.appraisal.working import paired_sales
from metraz.db.connection import Connection
from metraz.errors import BadValueError, ConflictError, MetrazError, OutdatedError

AREA_M2, LAND_M2 = typed.number(1, 1e7), typed.number(1, 1e8)
STOREYS = typed.number(1, 60)
FLOOR, ROOMS = typed.number(*FLOOR_RANGE, whole=True), typed.number(*ROOMS_RANGE, whole=True)
FACTS: dict[str, typed.Parser] = {
    "usable_area_m2": AREA_M2,
    "covered_area_m2": typed.number(15, 1000),
    "height_m": typed.number(2, 20),
    "storeys": STOREYS,
    "knee_wall_m": typed.number(0, 4),
    "roof_type": typed.one_of(ROOFS),
    "garage_m2": typed.number(0, 500),
    "plot_area_m2": LAND_M2,
    "rooms": ROOMS,
    "floor": FLOOR,
    "zoning": typed.words,
}
RANGES = {"area_m2": AREA_M2, "plot_m2": LAND_M2, "storeys": STOREYS, "floor": FLOOR, "rooms": ROOMS}
FILTERS: dict[str, typed.Parser] = {
    **{f"{end}_{name}": parse for name, parse in RANGES.items() for end in ("min", "max")},
    "max_count": typed.number(*COMPARABLES_RANGE, whole=True),
    "max_distance_m": typed.number(1, 1e6),
    "sold_from": typed.day,
    "within": typed.words,
    "market": typed.one_of((*MARKETS, ANY)),
    "property_right": typed.one_of((*RIGHTS, ANY)),
    "allow_estimates": typed.yes_or_no,
    "restore": lambda text: [reason for reason in typed.words(text).split(",") if reason] or None,
    "same_fabric": typed.yes_or_no,
}
MOST_FEATURES, MOST_GRADES = 12, 5
# Of the fields that the search depends on, those that the price model does too.
PRICED = re.compile(r"date|subject\..*|filter\.(market|sold_from)")


def _put(entries: dict[str, Any], name: str, given: Any) -> None:
    if given is None or given == "":
        entries.pop(name, None)
    else:
        entries[name] = given


def _grade(feature: Feature, text: str) -> Grade | None:
    grade = typed.number(1, feature.best_grade, whole=True)(text)
    return grade and Grade(grade)


def _feature(valuation: Valuation, code: str) -> Feature:
    if not (feature := next((each for each in valuation.features if each.code == code), None)):
        raise BadValueError("choice", code, choices=", ".join(each.code for each in valuation.features))
    return feature


def _rescale(valuation: Valuation, feature: Feature, best_grade: int) -> None:
    """Each grade and description keeps its place between the worst and the best."""

    def moved(grade: int) -> int:
        return 1 + round((grade - 1) * (best_grade - 1) / (feature.best_grade - 1))

    feature.grade = feature.grade and feature.grade._replace(grade=moved(feature.grade.grade))
    for sale in valuation.sales:
        if grade := sale.grades.get(feature.code):
            sale.grades[feature.code] = grade._replace(grade=moved(grade.grade))
    descriptions: dict[str, list[str]] = {}
    for described, text in sorted(feature.descriptions.items()):
        descriptions.setdefault(str(moved(int(described))), []).append(text)
    feature.descriptions = {described: "; ".join(texts) for described, texts in descriptions.items()}
    feature.best_grade, feature.limits = best_grade, []


def _add_feature(valuation: Valuation, name: str) -> None:
    if len(valuation.features) >= MOST_FEATURES:
        raise MetrazError(f"a valuation has at most {MOST_FEATURES} features")
    used = {feature.code for feature in valuation.features}
    code = next(f"own{number}" for number in range(1, MOST_FEATURES + 1) if f"own{number}" not in used)
    valuation.features.append(Feature(code, 0, name=name))


def _remove_feature(valuation: Valuation, feature: Feature) -> None:
    if len(valuation.features) == 1:
        raise MetrazError("a valuation needs at least one feature")
    valuation.features.remove(feature)
    for sale in valuation.sales:
        sale.grades.pop(feature.code, None)


def _edit_feature(valuation: Valuation, feature: Feature, path: list[str], text: str) -> None:
    match path:
        case ["name"]:
            feature.name = typed.words(text)
        case ["weight"]:
            weight_pct = typed.number(0, 100)(text)
            feature.weight_pct, feature.is_weight_suggested = weight_pct or 0, weight_pct is None
        case ["grade"]:
            feature.grade = _grade(feature, text)
        case ["best"]:
            _rescale(valuation, feature, typed.number(2, MOST_GRADES, whole=True)(text) or feature.best_grade)
        case ["scale", grade] if described := _grade(feature, grade):
            _put(feature.descriptions, str(described.grade), typed.words(text))
        case _:
            raise BadValueError("choice", ".".join(path), choices="name, weight, grade, best, scale.GRADE")


def _edit_sale(db: Connection, valuation: Valuation, sale_id: int, path: list[str], text: str) -> None:
    sale = hold_sale(db, valuation, sale_id)
    match path:
        case ["take"]:
            use_sale(db, valuation, sale, TAKEN if typed.yes_or_no(text) else REFUSED)
        case ["reason"]:
            sale.reason = typed.words(text)
        case ["price"]:
            sale.price_zl = typed.number(1, 1e10)(text)
        case ["area"]:
            sale.area_m2 = AREA_M2(text)
        case ["pair"]:
            # Those that stood in until now are ticked on the page, and must stay so.
            for paired in paired_sales(valuation.counted_sales):
                paired.is_paired = True
            sale.is_paired = typed.yes_or_no(text)
        case ["grade", code]:
            _put(sale.grades, code, _grade(_feature(valuation, code), text))
        case _:
            raise BadValueError("choice", ".".join(path), choices="take, reason, price, area, pair, grade.FEATURE")


def _edit_field(db: Connection, valuation: Valuation, path: list[str], text: str) -> None:
    match path:
        case ["date"]:
            valuation.on_date = typed.day(text) or valuation.on_date
        case ["subject", name] if name in FACTS:
            _put(valuation.facts, name, FACTS[name](text))
        case ["filter", name] if name in FILTERS:
            _put(valuation.filters, name, FILTERS[name](text))
        case ["sale", sale_id, *rest] if re.fullmatch("[0-9]{1,18}", sale_id):
            _edit_sale(db, valuation, int(sale_id), rest, text)
        case ["feature", code, *rest]:
            _edit_feature(valuation, _feature(valuation, code), rest, text)
        case ["add_feature"]:
            _add_feature(valuation, typed.words(text))
        case ["remove_feature"]:
            _remove_feature(valuation, _feature(valuation, text))
        case ["suggestions"] if typed.one_of(("accept",))(text):
            accept_suggestions(valuation)
        case ["trend"]:
            valuation.trend_pct = typed.number(-50, 100)(text)
        case ["method"]:
            valuation.method = typed.one_of(METHODS)(text)
        case ["k"]:
            valuation.k = typed.number(LEAST_K, MOST_K)(text) or 1
        case ["rounding"]:
            valuation.rounding_zl = int(typed.one_of(list(map(str, ROUNDINGS_ZL)))(text) or ROUNDINGS_ZL[-1])
        case ["text", name] if name in TEXTS:
            _put(valuation.texts, name, typed.words(text))
        case [name] if name in DAYS:
            _put(valuation.days, name, typed.day(text))
        case _:
            raise MetrazError(f"a valuation has no field {'.'.join(path)}. `metraz valuation set --help` lists them.")


def _question(valuation: Valuation) -> tuple[Any, ...]:
    return valuation.on_date, dict(valuation.facts), dict(valuation.filters)


def _open_at(db: Connection, valuation_id: int, revision: int | None) -> Valuation:
    valuation = open_valuation(db, valuation_id)
    if revision not in (None, valuation.revision):
        raise ConflictError(valuation_id)
    return valuation


def edit(
    db: Connection, valuation_id: int, changes: Sequence[tuple[str, str]], revision: int | None = None
) -> Valuation:
    """Saves all of the changes or none. `revision` is the one that the user was looking at."""
    valuation = _open_at(db, valuation_id, revision)
    evidence, question = valuation.evidence, _question(valuation)
    fields = [field.strip().lower() for field, _ in changes]
    for field, (_, text) in zip(fields, changes, strict=True):
        _edit_field(db, valuation, field.split("."), text)

    if is_new_question := _question(valuation) != question:
        # A new search takes today's data, which must not slip in unasked.
        if changes_since(db, open_valuation(db, valuation_id), with_price=False):
            raise OutdatedError(valuation_id)
        gather_again(db, valuation, with_price=any(map(PRICED.fullmatch, fields)))
    elif not all(field.startswith("text.") or field in DAYS for field in fields):
        suggest(valuation)
    save(db, valuation, with_evidence=valuation.evidence is not evidence, keeps_market=not is_new_question)
    return valuation


def update(db: Connection, valuation_id: int, revision: int | None = None) -> Valuation:
    """Takes today's figures, and keeps every choice."""
    valuation = _open_at(db, valuation_id, revision)
    gather_again(db, valuation, with_price=True)
    save(db, valuation, with_evidence=True, keeps_market=False)
    return valuation
