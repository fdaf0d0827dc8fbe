"""What every report says of a valuation's grades, methods and value, in either language."""

import re
from collections.abc import Iterator
from decimal import Decimal
from statistics import median
from typing import NamedTuple

from metraz.appraisal.methods import MEAN_PRICE_NEEDS, PAIRWISE_NEEDS
from metraz.appraisal.results import ELIGIBLE, Change, LeftOut
from metraz.appraisal.valuation import REFUSED, TAKEN, Grade, Valuation
from metraz.appraisal.working import Working
from metraz.reports.language import Language
from metraz.reports.scales import feature_name

WIDEST_PRICE_RATIO = 3


class Grid(NamedTuple):
    """A table of texts. All but its first `word_columns` hold figures."""

    headings: list[str]
    rows: list[list[str]]
    word_columns: int = 1


def method_name(say: Language, method: str) -> str:
    return say("Mean-price correction") if method == "mean_price" else say("Pairwise comparison")


def in_words(say: Language, value_zl: int) -> str:
    from num2words import num2words

    # A sum of money is written with its "one", so that nothing can be added before it.
    words = re.sub("^(?=tysiąc|milion|miliard)", "jeden ", num2words(value_zl, lang=say.code))
    return say.counted("{words} złoty", "{words} złotys", value_zl, words=words)


def change_text(say: Language, change: Change) -> str:
    names = {
        "sold_on": say("date"),
        "net_price": say("price, zł"),
        "area_m2": say("area, m²"),
        "subject_area": say("the property's area, m²"),
        "subject_plot": say("the property's plot, m²"),
        "trend": say("trend, % a year"),
        "price_model": say("price model, zł"),
        "value": say("value, zł"),
    }
    events = {
        "sale_in": say("would become a comparable"),
        "sale_out": say("would no longer be a comparable"),
        "sale_gone": say("is no longer in any source"),
    }
    figures = (float(each) if isinstance(each, Decimal) else each for each in (change.before, change.now))
    before, now = (say.format_field(each, ",.12g") or "–" for each in figures)
    what = events.get(change.code) or f"{names[change.code]}: {before} → {now}"
    if not (sale := change.sale):
        return what
    return say(
        "The sale of {day}, {place}: {what}",
        day=sale["sold_on"],
        place=sale["street"] or sale["town"] or sale["id"],
        what=what,
    )


class Calculation:
    def __init__(self, say: Language, valuation: Valuation, working: Working) -> None:
        self.say, self.valuation, self.working = say, valuation, working
        self.names = [feature_name(say, feature, valuation.subject.kind) for feature in valuation.features]

    def _figure(self, figure: float, spec: str = ",.2f") -> str:
        return self.say.format_field(figure, spec)

    def grade(self, grade: Grade | None) -> str:
        if grade is None:
            return "–"
        return f"{grade.grade}°" if grade.is_suggested else str(grade.grade)

    def weight(self, place: int) -> str:
        feature = self.valuation.features[place]
        return f"{self._figure(feature.weight_pct, 'g')}%" + ("°" if feature.is_weight_suggested else "")

    def legend(self) -> str:
        return self.say("° suggested from the sales, and not yet confirmed; – not graded, and so without effect.")

    def grades(self) -> Grid:
        say, features = self.say, self.valuation.features
        rows = [[say("The property"), *(self.grade(feature.grade) for feature in features)]]
        for number, sale in enumerate(self.working.sales, 1):
            grades = [sale.grades.get(feature.code) for feature in features]
            rows.append([say("Sale {number}", number=number), *map(self.grade, grades)])
        return Grid(["", *self.names], rows)

    def mean_price(self) -> Grid:
        say, rows = self.say, []
        for place, (feature, figures) in enumerate(
            zip(self.valuation.features, self.working.coefficients, strict=True)
        ):
            grade = f"{self.grade(feature.grade)} / {feature.best_grade}"
            rows.append(
                [self.names[place], self.weight(place), grade, *(self._figure(each, ".4f") for each in figures)]
            )
        totals = [self._figure(sum(column), ".4f") for column in zip(*self.working.coefficients, strict=True)]
        rows.append([say("total"), f"{self._figure(self.working.weights_total_pct, 'g')}%", "", *totals])
        coefficients = [
            say("coefficient at the worst"),
            say("coefficient at the best"),
            say("the property's coefficient"),
        ]
        return Grid([say("feature"), say("weight"), say("the property's grade"), *coefficients], rows)

    def pairwise(self) -> Grid:
        say = self.say
        rows = [
            [
                str(pair.number),
                self._figure(pair.unit_price),
                *(self._figure(each, "+z,.2f") for each in pair.corrections),
                self._figure(pair.unit_price + sum(pair.corrections)),
            ]
            for pair in self.working.pairs
        ]
        return Grid([say("no."), "zł/m²", *self.names, say("corrected, zł/m²")], rows)

    def mean_price_rule(self) -> str:
        assert self.working.prices
        return self.say(
            "Unit prices run from {lowest:,.2f} to {highest:,.2f} zł/m², with a mean of {mean:,.2f}. "
            "A feature's coefficient is its weight at the middle grade, weight × lowest ÷ mean at the worst, "
            "and weight × highest ÷ mean at the best. The unit value is the mean price times their sum.",
            **self.working.prices._asdict(),
        )

    def pairwise_rule(self) -> str:
        assert self.working.prices
        return self.say(
            "Each correction is the range of prices, {zl:,.2f} zł/m², times the feature's weight, "
            "times the difference of grades as a share of the scale. "
            "The unit value is the mean of the corrected prices.",
            zl=self.working.prices.highest - self.working.prices.lowest,
        )

    def why_no_result(self, method: str) -> str:
        say = self.say
        if not self.valuation.subject.area_m2:
            return say("Its area is not known.")
        if self.working.weights_total_pct != 100:
            return say("The weights must add up to 100%.")
        needed = MEAN_PRICE_NEEDS if method == "mean_price" else PAIRWISE_NEEDS
        return say.counted(
            "This method takes at least {count} sale.", "This method takes at least {count} sales.", needed
        )

    def product(self, method: str) -> str:
        """From the unit value to the rounded value."""
        if not (result := self.working.results.get(method)):
            return self.why_no_result(method)
        return self.say(
            "{unit:,.2f} zł/m² × {m2:,.2f} m² × K {k:g} = {exact:,.0f} zł; rounded, {value:,.0f} zł.",
            unit=result.unit_value,
            m2=self.valuation.subject.area_m2,
            k=self.valuation.k,
            exact=result.exact_zl,
            value=result.value_zl,
        )

    def verdict(self) -> str:
        say, result = self.say, self.working.result
        if not result:
            return say("There is no value yet. {why}", why=self.why_no_result(self.working.method))
        name = method_name(say, self.working.method).lower()
        return say("Value, net of VAT: {zl:,.0f} zł ({method}).", zl=result.value_zl, method=name)

    def corrections(self) -> Iterator[str]:
        """What the appraiser changed in the register's figures, or noted of a sale."""
        say = self.say
        for number, sale in enumerate(self.working.sales, 1):
            notes = []
            if sale.price_zl:
                notes.append(
                    say(
                        "price corrected from {old} to {new:,.0f} zł",
                        old=self._old(sale.row["net_price"]),
                        new=sale.price_zl,
                    )
                )
            if sale.area_m2:
                notes.append(
                    say(
                        "area corrected from {old} to {new:,g} m²", old=self._old(sale.row["area_m2"]), new=sale.area_m2
                    )
                )
            if notes or sale.reason:
                yield f"{say('Sale {number}', number=number)}: {'; '.join(filter(None, [*notes, sale.reason]))}"

    def _old(self, figure: float | None) -> str:
        return self._figure(float(figure), ",.12g") if figure else "–"

    def _doubts_about_sales(self) -> Iterator[str]:
        say, valuation = self.say, self.valuation
        if lacking := sum(sale.is_chosen and not sale.is_counted for sale in valuation.sales):
            yield say("Sales taken that do not count until you give their price or area: {count}.", count=lacking)
        left_out = {row["id"]: row["left_out_code"] for row in valuation.searched_rows}
        unit_prices = [row["adjusted_net_price_per_m2"] for row in self.working.rows]
        for number, (sale, unit_price) in enumerate(zip(self.working.sales, unit_prices, strict=True), 1):
            if sale.is_gone:
                yield say("Sale {number} is no longer in any source.", number=number)
            if sale.row["sold_on"] > valuation.on_date:
                yield say("Sale {number} is later than the valuation date.", number=number)
            if left_out.get(sale.id) == LeftOut.OWN_SALE:
                yield say("Sale {number} is of the property itself.", number=number)
            is_eligible = sale.id in left_out and left_out[sale.id] in ELIGIBLE
            if not (is_eligible or sale.reason):
                yield say("Sale {number} does not meet the search's criteria, and needs a reason.", number=number)
            if (sale.use == TAKEN or sale.price_zl or sale.area_m2) and not 0.5 < unit_price / median(unit_prices) < 2:
                yield say("Sale {number} has a unit price far from the others'. Check it.", number=number)

    def _doubts_about_value(self) -> Iterator[str]:
        say, prices, result, found = (
            self.say,
            self.working.prices,
            self.working.result,
            self.valuation.evidence.comparison,
        )
        if unexplained := sum(sale.use == REFUSED and not sale.reason for sale in self.valuation.sales):
            yield say("Sales refused with no reason given: {count}.", count=unexplained)
        if prices and prices.highest > WIDEST_PRICE_RATIO * prices.lowest:
            yield say("The highest unit price is over three times the lowest. Check that these properties are alike.")
        for own in found.own_sales if found else ():
            is_recent = own["sold_on"] and 0 <= (self.valuation.on_date - own["sold_on"]).days <= 731
            if result and is_recent and own["net_price"] and abs(result.value_zl / float(own["net_price"]) - 1) > 0.25:
                yield say(
                    "The value is over a quarter away from the property's own price of {day}.", day=own["sold_on"]
                )

    @property
    def is_provisional(self) -> bool:
        return self._has_suggestions() or any(feature.grade is None for feature in self.valuation.features)

    def _has_suggestions(self) -> bool:
        features = self.valuation.features
        grades = [feature.grade for feature in features]
        grades += [grade for sale in self.working.sales for grade in sale.grades.values()]
        return any(each and each.is_suggested for each in grades) or any(each.is_weight_suggested for each in features)

    def open_points(self) -> Iterator[str]:
        """What stands between these figures and a value that can be signed."""
        say, valuation, features = self.say, self.valuation, self.valuation.features
        if ungraded := [name for name, feature in zip(self.names, features, strict=True) if feature.grade is None]:
            yield say(
                "The property is not yet graded for: {names}. The value is provisional.", names=", ".join(ungraded)
            )
        unpaired = [pair.number for pair in self.working.pairs if len(pair.sale.grades) < len(features)]
        if unpaired and self.working.method == "pairwise":
            yield say("Sales not yet graded for every feature: {numbers}.", numbers=", ".join(map(str, unpaired)))
        if self._has_suggestions():
            yield say("Some grades or weights are suggestions that you have not confirmed.")
        if valuation.k != 1 and not valuation.texts.get("k_reason"):
            yield say("The factor K needs a reason.")
        if valuation.trend_pct is not None and not valuation.texts.get("trend_reason"):
            yield say("Your own trend needs a reason.")
        yield from self._doubts_about_sales()
        yield from self._doubts_about_value()
