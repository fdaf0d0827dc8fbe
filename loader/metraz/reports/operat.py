"""The draft of a written valuation (operat szacunkowy), with the twelve parts of § 79 of Dz.U. 2023 poz. 1832."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from metraz.appraisal.results import Sale
from metraz.appraisal.valuation import REFUSED, TAKEN
from metraz.errors import MetrazError
from metraz.reports import drawings, explanation, market_drawings, market_tables, scales, subject_facts
from metraz.reports.calculation import Grid, in_words, method_name
from metraz.reports.document import Blank, Document
from metraz.reports.kinds import remarks
from metraz.reports.report import LEFT_OUT_SHOWN, Report
from metraz_core import __version__

FEWEST_TO_CHART = 5


class Operat:
    def __init__(self, report: Report) -> None:
        if not (report.valuation and report.calculation and report.comparison):
            raise MetrazError("a draft takes a valuation with comparables. Use `metraz value`.")
        self.report, self.say, self.subject, self.comparison = report, report.say, report.subject, report.comparison
        self.valuation, self.calculation, self.working = (
            report.valuation,
            report.calculation,
            report.calculation.working,
        )
        self.out = Document(self.say, f"{self.say('Valuation report')}: {self.valuation.title}")

    def _blank(self, what: str) -> Blank:
        return Blank(self.say("to be filled in: {what}", what=what))

    def _text(self, name: str, what: str) -> str:
        return self.valuation.texts.get(name) or self._blank(what)

    def _optional_text(self, name: str) -> None:
        if text := self.valuation.texts.get(name):
            self.out.paragraph(text)

    def _day(self, name: str) -> str:
        day: date | None = self.valuation.days.get(name)
        return self.say.format_field(day) if day else self._blank(self.say("date"))

    def _value(self) -> str:
        result = self.working.result
        return self.say("{zl:,.0f} zł", zl=result.value_zl) if result else self._blank(self.say("value, zł"))

    def _identity(self) -> list[list[str]]:
        say, subject = self.say, self.subject
        kinds = {"house": say("land with a house"), "flat": say("a flat"), "plot": say("bare land")}
        estimated = f" ({say('an estimate')})" if subject.usable_area_source == "estimate" else ""
        return [
            [say("Kind of property"), kinds[subject.kind]],
            *([[say("The flat's id"), subject.name]] if subject.name.endswith("_LOK") else []),
            [self.report.words.area.capitalize(), say.format_field(subject.area_m2, ",g") + estimated],
            [say("Address"), subject.address or self._blank(say("the address"))],
            [say("Parcels"), ", ".join(subject.parcel_ids or ()) or self._blank(say("the parcels"))],
            [say("Land register"), self._text("land_register", say("its number and what it shows"))],
        ]

    def _appraiser(self) -> list[list[str]]:
        say = self.say
        return [
            [say("Appraiser"), self._text("appraiser", say("your name"))],
            [say("Licence number"), self._text("licence", say("its number"))],
        ]

    def cover(self) -> None:
        say, out = self.say, self.out
        out.heading(say("Valuation report"), 0)
        out.paragraph(self.valuation.title, is_bold=True)
        out.paragraph(Blank(say("A draft. It is not a valuation until the appraiser has completed and signed it.")))
        if self.report.is_generated:
            out.paragraph(Blank(say("Generated data: this town and its sales are not real.")))
        dated = [
            [say("Valuation date"), say.format_field(self.report.on_date)],
            [say("Market value, net of VAT"), self._value()],
        ]
        out.table(Grid([], [*self._identity(), *dated, *self._appraiser()], 2))
        if points := list(self.calculation.open_points()):
            out.heading(say("Before you sign"), 2)
            for point in points:
                out.item(Blank(point))
        out.page_break()

    def subject_and_scope(self) -> None:
        say = self.say
        self.out.table(Grid([], self._identity(), 2))
        self.out.paragraph(self._text("scope", say("the right that is valued, and what the valuation takes in")))

    def purpose(self) -> None:
        self.out.paragraph(self._text("purpose", self.say("the purpose")))

    def formal_basis(self) -> None:
        say = self.say
        self.out.paragraph(say("Client"), ": ", self._text("client", say("who ordered it")))
        self.out.paragraph(self._text("formal_basis", say("the order or contract")))

    def legal_basis(self) -> None:
        say = self.say
        self.out.item(
            say("The Real Estate Management Act of 21 August 1997"),
            " ",
            self._blank(say("its current consolidated text")),
        )
        self.out.item(say("The regulation of 5 September 2023 on the valuation of real estate (Dz.U. 2023 poz. 1832)"))

    def sources(self) -> None:
        say = self.say
        rows = [
            [
                subject_facts.source_name(say, each["kind"]),
                *(say.format_field(each[name]) for name in ("county", "newest", "loaded_on")),
            ]
            for each in self.report.datasets
        ]
        headings = [say("source"), say("county"), say("newest record"), say("loaded on")]
        self.out.table(Grid(headings, rows), explanation.attribution(say))
        self.out.paragraph(say("The figures were taken from these sources on {day}.", day=self.valuation.gathered_on))
        self.out.paragraph(self._blank(say("other sources, such as the inspection and the land register")))

    def dates(self) -> None:
        say = self.say
        rows = [
            [say("Date of the value"), say.format_field(self.report.on_date)],
            [say("Date of the report"), self._day("written_on")],
            [say("Date of the inspection"), self._day("inspected_on")],
            [say("Date of the state assumed"), self._day("state_on")],
        ]
        self.out.table(Grid([], rows, 2))

    def state(self) -> None:
        say, out, subject = self.say, self.out, self.subject
        if drawing := drawings.subject_drawing(self.report):
            out.picture(drawing, self.report.drawing_caption, 5)
        lines = list(subject_facts.inputs(say, subject))
        if subject.usable_area_source == "estimate":
            lines += subject_facts.steps(say, subject)
        out.table(Grid([], list(map(list, lines)), 3))
        out.paragraph(" ".join(subject_facts.area_verdict(say, subject)))
        for line in explanation.own_sales(say, self.comparison):
            out.paragraph(line)
        out.paragraph(self._text("state", say("the legal and technical state, as inspected")))

    def planning(self) -> None:
        self.out.paragraph(
            self._text("planning", self.say("the designation in the local plan, or the planning decision"))
        )

    def _local_market(self) -> None:
        say, out, market = self.say, self.out, self.report.market
        if not market:
            return
        out.heading(market_tables.title(say, market), 2)
        zoning = market.request.zoning and subject_facts.plot_kind_name(say, market.request.zoning)
        shown = market.request._replace(near=self.valuation.title, zoning=zoning)
        scope = market_tables.scope(say, replace(market, request=shown))
        out.paragraph(say("Sales studied: {scope}.", scope=scope), " ", market_tables.summary(say, market))
        if market.total["sales"] < FEWEST_TO_CHART:
            return
        table = market_tables.by_period(say, market)
        rows = [list(map(say.format_field, row, table.formats, strict=True)) for row in table.rows]
        loaded = say("It rests on data loaded up to {day}.", day=max(each["loaded_on"] for each in market.datasets))
        out.table(Grid(table.headings, rows), " ".join([*market_tables.method(say, market), loaded]))
        out.picture(market_drawings.chart(say, market), say("Unit prices by period"))
        if price_map := market_drawings.price_map(say, market):
            out.picture(price_map, say("Map of prices"), 13)

    def _sale_cells(self, sale: Sale) -> list[str]:
        say = self.say
        area = say.format_field(sale["area_m2"], ",g") + explanation.area_mark(sale)
        return [say.format_field(sale["sold_on"]), self.report.place(sale), say.format_field(sale["distance_m"]), area]

    def _comparables(self) -> None:
        say, out, report = self.say, self.out, self.report
        chief, *_ = report.words.figures
        out.heading(say("Comparable sales"), 2)
        out.paragraph(explanation.criteria(say, self.comparison), keeps_with_next=True)
        if taken := [str(number) for number, sale in enumerate(self.working.sales, 1) if sale.use == TAKEN]:
            out.paragraph(say("Chosen by the appraiser: sales {numbers}.", numbers=", ".join(taken)))
        rows = [
            [
                str(number),
                *self._sale_cells(sale),
                *(say.format_field(sale[name]) for name in (chief, "net_price")),
                *(say.format_field(sale[name], ",.2f") for name in ("net_price_per_m2", "adjusted_net_price_per_m2")),
            ]
            for number, sale in enumerate(report.sales, 1)
        ]
        headings = [
            say("no."),
            say("date"),
            say("place"),
            say("away, m"),
            report.words.area,
            report.words.figures[chief],
        ]
        headings += [say("price, zł"), "zł/m²", say("zł/m² at the valuation date")]
        marks = report.words.legend if self._estimated_sales() else ""
        out.table(Grid(headings, rows, 3), f"{marks} {report.words.basis}".strip())
        for line in (*explanation.cautions(say, self.comparison), *self.calculation.corrections()):
            out.item(line)
        out.picture(
            drawings.map_drawing(report), say("The star is the property, and the numbers are those of the table.")
        )
        out.heading(say("Price trend"), 2)
        out.paragraph(explanation.trend_verdict(say, report.sales[0]))
        if self.valuation.trend_pct is not None:
            out.paragraph(self._text("trend_reason", say("the reason for this trend")))
        out.picture(
            drawings.trend_drawing(report),
            say("Unit prices of the sales within the search"),
        )

    def market(self) -> None:
        self._local_market()
        self._optional_text("market")
        if self.report.sales:
            self._comparables()
        else:
            self.out.paragraph(Blank(self.say("No comparable sale was found for this date.")))

    def method(self) -> None:
        say = self.say
        self.out.paragraph(
            say(
                "The market value is found by the comparative approach, since like properties were sold "
                "and their prices and features are known. The method is: {method}. Sales compared: {count}.",
                method=method_name(say, self.working.method).lower(),
                count=len(self.working.sales if self.working.method == "mean_price" else self.working.pairs),
            )
        )
        self.out.paragraph(self._text("method_reason", say("why this approach and method suit the purpose")))

    def _scales(self) -> None:
        say, rows = self.say, []
        for place, feature in enumerate(self.valuation.features):
            for grade in range(feature.best_grade, 0, -1):
                named = [self.calculation.names[place], self.calculation.weight(place)]
                meaning = scales.description(say, feature, grade) or self._blank(say("what this grade means"))
                rows.append([*(named if grade == feature.best_grade else ["", ""]), str(grade), meaning])
        self.out.heading(say("Features, weights and scales"), 2)
        self.out.table(Grid([say("feature"), say("weight"), say("grade"), say("description")], rows, 4))
        self.out.heading(say("Grades"), 2)
        self.out.table(self.calculation.grades(), self.calculation.legend())

    def _extreme(self, label: str, place: int) -> None:
        """The regulation has the cheapest and the dearest described, since the scales hang on them."""
        say, row, sale = self.say, self.report.sales[place], self.working.sales[place]
        day, where, _, area = self._sale_cells(row)
        facts = [say("Sale {number}", number=place + 1), day, where, f"{area} m²", remarks(say, self.subject.kind, row)]
        price = say.format_field(row["adjusted_net_price_per_m2"], ",.2f")
        self.out.paragraph(f"{label}: {price} zł/m²", is_bold=True)
        self.out.paragraph("; ".join(filter(None, facts)) + ".")
        for name, feature in zip(self.calculation.names, self.valuation.features, strict=True):
            if grade := sale.grades.get(feature.code):
                self.out.item(
                    f"{name}: {self.calculation.grade(grade)}, {scales.description(say, feature, grade.grade)}"
                )
            else:
                self.out.item(f"{name}: ", self._blank(say("grade")))

    def calculations(self) -> None:
        say, out, prices = self.say, self.out, self.working.prices
        self._scales()
        if not prices:
            return
        out.heading(say("The cheapest and the dearest comparable"), 2)
        unit_prices = [row["adjusted_net_price_per_m2"] for row in self.report.sales]
        self._extreme(say("The lowest price"), unit_prices.index(prices.lowest))
        self._extreme(say("The highest price"), unit_prices.index(prices.highest))
        out.heading(method_name(say, "mean_price"), 2)
        if "mean_price" in self.working.results:
            out.paragraph(self.calculation.mean_price_rule())
            out.table(self.calculation.mean_price())
        out.paragraph(self.calculation.product("mean_price"))
        out.heading(method_name(say, "pairwise"), 2)
        if "pairwise" in self.working.results:
            out.paragraph(self.calculation.pairwise_rule())
            out.table(self.calculation.pairwise())
        out.paragraph(self.calculation.product("pairwise"))
        if self.valuation.k != 1:
            out.paragraph("K: ", self._text("k_reason", say("the reason for this factor")))

    def result(self) -> None:
        say, out, result = self.say, self.out, self.working.result
        out.paragraph(self.calculation.verdict(), is_bold=True)
        if result:
            out.paragraph(say("In words: {words}.", words=in_words(say, result.value_zl)))
        if (price := self.report.price) and price["estimate"]:
            out.paragraph(say("As a check only:"), " ", " ".join(explanation.price_verdict(say, price)))
        out.paragraph(self._text("result_reason", say("why this value is right for this market")))

    def _estimated_sales(self) -> list[tuple[int, Sale]]:
        return [(number, sale) for number, sale in enumerate(self.report.sales, 1) if explanation.area_mark(sale)]

    def clauses(self) -> None:
        say, out = self.say, self.out
        out.heading(say("Clauses"))
        out.item(say("This report may be used only for the purpose that it states."))
        out.item(say("The value is as of the valuation date, and excludes VAT."))
        if self._estimated_sales() or self.subject.usable_area_source == "estimate":
            out.item(
                say(
                    "An estimated area is not a survey. A model works it out from the building's footprint, height and "
                    "storeys under PN-ISO 9836:1997, and stated areas correct it. On real houses of known height and "
                    "storeys its mean error is about 10%, and more where less is known. "
                    "Each estimate has its 90% interval."
                )
            )
        if any(sale["is_weak_estimate"] for sale in self.report.sales):
            out.item(say("An area marked ** rests on the footprint alone. Its mean error is about 20%."))
        out.paragraph(
            say("Made with Metraż {version} on {day}.", version=__version__, day=date.today()), style="Caption"
        )
        out.table(Grid([], [*self._appraiser(), [say("Signature"), self._blank(say("your signature"))]], 2))

    def attachments(self) -> None:
        say, out = self.say, self.out
        out.heading(say("Attachments"))
        out.paragraph(self._blank(say("photographs, and extracts from the land register and the cadastre")))
        if estimated := self._estimated_sales():
            out.heading(say("Estimated areas"), 2)
            figures = ("usable_area_m2", "usable_area_low_m2", "usable_area_high_m2", "stated_areas_used")
            rows = [
                [str(number), self.report.place(sale), *(say.format_field(sale[name]) for name in figures)]
                for number, sale in estimated
            ]
            headings = [say("no."), say("place"), self.report.words.area, say("90% from"), say("90% to")]
            out.table(Grid([*headings, say("stated areas behind it")], rows, 2))
        if left_out := self.comparison.left_out:
            out.heading(say("Near sales that were left out"), 2)
            shown = left_out[: max(LEFT_OUT_SHOWN, sum(sale.use == REFUSED for sale in self.valuation.sales))]
            rows = [
                [explanation.why_left_out(say, sale), *self._sale_cells(sale), say.format_field(sale["price"])]
                for sale in shown
            ]
            headings = [
                say("reason"),
                say("date"),
                say("place"),
                say("away, m"),
                self.report.words.area,
                say("price as paid, zł"),
            ]
            out.table(Grid(headings, rows, 3))


def write(report: Report, path: Path) -> None:
    operat, say = Operat(report), report.say
    parts = {
        say("Subject and scope"): operat.subject_and_scope,
        say("Purpose"): operat.purpose,
        say("Formal basis"): operat.formal_basis,
        say("Legal basis"): operat.legal_basis,
        say("Sources of data"): operat.sources,
        say("Dates"): operat.dates,
        say("The state of the property"): operat.state,
        say("Designation in planning"): operat.planning,
        say("Market analysis"): operat.market,
        say("Kind of value, approach and method"): operat.method,
        say("Calculations"): operat.calculations,
        say("Result and its reasons"): operat.result,
    }
    operat.cover()
    for number, (heading, write_part) in enumerate(parts.items(), 1):
        operat.out.heading(f"{number}. {heading}")
        write_part()
    operat.clauses()
    operat.attachments()
    operat.out.save(path)
