"""Market features in words: their names, and what each grade on their scales means."""

from metraz.appraisal.suggestions import HIGHEST_WALK_UP_FLOOR, SMALLER_IS_BETTER
from metraz.appraisal.valuation import Feature
from metraz.reports.language import Language


def usual_name(say: Language, code: str, kind: str) -> str:
    names = {
        "location": say("location"),
        "condition": say("condition"),
        "area": say("area") if kind == "plot" else say("usable area"),
        "plot": say("plot"),
        "access": say("access"),
        "standard": say("the building's standard"),
        "floor": say("storey"),
        "extras": say("cellar or parking"),
        "utilities": say("utilities"),
        "shape": say("shape"),
        "zoning": say("zoning"),
    }
    return names.get(code, say("another feature"))


def feature_name(say: Language, feature: Feature, kind: str) -> str:
    return feature.name or usual_name(say, feature.code, kind)


def _worst_middle_best(say: Language, code: str) -> tuple[str, ...]:
    scales = {
        "location": (
            say("remote, or beside a nuisance"),
            say("ordinary for the area"),
            say("sought after, near services"),
        ),
        "condition": (say("needs thorough repair"), say("habitable, needs freshening"), say("new or lately renovated")),
        "access": (say("by an unpaved road or an easement"), say("by a hardened road"), say("by a paved public road")),
        "standard": (
            say("old and not modernised"),
            say("maintained, of an ordinary standard"),
            say("new or modernised"),
        ),
        "extras": (
            say("no cellar and no parking"),
            say("a cellar or a parking space"),
            say("both a cellar and parking"),
        ),
        "utilities": (say("no mains nearby"), say("some mains nearby"), say("all mains at the boundary")),
        "zoning": (say("no plan and no decision"), say("a planning decision"), say("a local plan allows building")),
        "shape": (say("irregular"), say("elongated"), say("compact")),
        "floor": (
            say("the ground floor or below"),
            say("storey {floor} or higher", floor=HIGHEST_WALK_UP_FLOOR + 1),
            say("storeys 2 to {floor}", floor=HIGHEST_WALK_UP_FLOOR),
        ),
    }
    return scales.get(code, ())


def _band(say: Language, feature: Feature, grade: int) -> str:
    is_level = feature.code == "location"
    limits = [
        say.format_field(limit + 0.0, "+,g" if is_level else ",g") + ("%" if is_level else " m²")
        for limit in feature.limits
    ]
    band = feature.best_grade - grade if feature.code in SMALLER_IS_BETTER else grade - 1
    if band == 0:
        span = say("under {high}", high=limits[0])
    elif band == len(limits):
        span = say("{low} or more", low=limits[-1])
    else:
        span = say("from {low} to {high}", low=limits[band - 1], high=limits[band])
    return say("local prices against the county's: {span}", span=span) if is_level else span


def usual_description(say: Language, feature: Feature, grade: int) -> str:
    """Empty where only the appraiser can say."""
    if feature.limits:
        return _band(say, feature, grade)
    if not (scale := _worst_middle_best(say, feature.code)):
        return ""
    place = 2 * (grade - 1) / (feature.best_grade - 1)
    return scale[int(place)] if place.is_integer() else say("between the grades above and below")


def description(say: Language, feature: Feature, grade: int) -> str:
    return feature.descriptions.get(str(grade)) or usual_description(say, feature, grade)
