"""The Polish catalogue holds all that a report can say, and nothing else."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import jinja2
import pytest
from babel.messages.pofile import read_po
from fixtures import TODAY

import metraz.reports
from metraz.appraisal.results import NO_BUILDING, NO_REASON_GIVEN, UNNAMED_HOUSE
from metraz.reports.language import REASON_CONTEXT, Language
from metraz_core.intervals import NOTES

REPORTS_DIR = Path(metraz.reports.__file__).parent
WEB_DIR = REPORTS_DIR.with_name("web")
PLACEHOLDER = re.compile(r"\{.*?\}")

# What say() is given that is not written at the call. `told_by_data` must list the values of each.
FROM_DATA = {"house.roof_type", "house.note", "house.note or ''", "price['note']", "price.method", "subject.name"}
FUNCTIONS_WITH_NOTES = ("_metraz_why_no_house", "_metraz_area_note", "metraz._why_not_estimated", "metraz._price")
ROOF_TYPES = ("flat", "gable", "hipped", "monopitch")
PRICE_METHODS = ("splines", "log-linear")


def python_calls():
    """The calls in each module, as syntax trees. The terminal speaks only English."""
    for path in [*REPORTS_DIR.glob("*.py"), *WEB_DIR.glob("*.py")]:
        if path.name != "terminal.py":
            yield from (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call))


def template_calls():
    """The same for the pages, with each call's name and positional arguments respelled as Python."""

    def spelled(node):
        if isinstance(node, jinja2.nodes.Getattr):
            return f"{spelled(node.node)}.{node.attr}"
        if isinstance(node, jinja2.nodes.Const):
            return repr(node.value)
        return node.name if isinstance(node, jinja2.nodes.Name) else "an_expression"

    pages = "".join(path.read_text() for path in [*REPORTS_DIR.glob("*.html"), *WEB_DIR.glob("templates/*.html")])
    for call in jinja2.Environment().parse(pages).find_all(jinja2.nodes.Call):
        yield ast.parse(f"{spelled(call.node)}({', '.join(map(spelled, call.args))})", mode="eval").body


def written_in_code():
    """Each message that is written at its call: a text, or a singular and a plural."""
    for call in (*python_calls(), *template_calls()):
        name = ast.unparse(call.func).split(".")
        if name[-2:] == ["say", "counted"]:
            yield call.args[0].value, call.args[1].value
        elif name[-1] == "say" and isinstance(call.args[0], ast.Constant):
            yield call.args[0].value
        elif name[-1] == "say":
            assert ast.unparse(call.args[0]) in FROM_DATA


def told_by_data(metraz):
    yield from (*ROOF_TYPES, *PRICE_METHODS, *filter(None, NOTES), NO_BUILDING, UNNAMED_HOUSE)
    for function in FUNCTIONS_WITH_NOTES:
        definition = metraz.value("select pg_get_functiondef(%s::regproc)", function)
        yield from re.findall(r"(?:then|else|note :=) '(\w+ [^']+)'", definition, re.IGNORECASE)


def forms(text):
    return (text,) if isinstance(text, str) else tuple(text)


def has_words(text):
    """A figure with its unit, such as "{m2:.1f} m²", needs no translation."""
    return bool(re.search(r"[a-zA-Z]{2}", PLACEHOLDER.sub("", forms(text)[0])))


@pytest.fixture(scope="module")
def catalogue():
    with (REPORTS_DIR / "pl.po").open("rb") as source:
        return [message for message in read_po(source, abort_invalid=True) if message.id]


def test_the_catalogue_has_every_message_and_no_other(metraz, catalogue):
    said = {(None, text) for text in (*written_in_code(), *told_by_data(metraz)) if has_words(text)}
    labels = metraz.value("select array_agg(label) from metraz._left_out_reasons()")
    said |= {(REASON_CONTEXT, label) for label in (*labels, NO_REASON_GIVEN)}
    assert {(message.context, message.id) for message in catalogue} == said


def test_each_translation_has_all_its_forms_and_the_same_placeholders(catalogue):
    for message in catalogue:
        polish = forms(message.string)
        assert len(polish) == (3 if message.pluralizable else 1) and all(polish) and not message.fuzzy, message.id
        placeholders = {tuple(sorted(PLACEHOLDER.findall(text))) for text in (*forms(message.id), *polish)}
        assert len(placeholders) == 1, message.id


@pytest.mark.parametrize(
    ("code", "count", "start"),
    [
        ("pl", 1, "1 cena obejmuje"),
        ("pl", 2, "2 ceny obejmują"),
        ("pl", 5, "5 cen obejmuje"),
        ("pl", 12, "12 cen obejmuje"),
        ("pl", 21, "21 cen obejmuje"),
        ("pl", 22, "22 ceny obejmują"),
        ("en", 1, "1 price includes"),
        ("en", 2, "2 prices include"),
    ],
)
def test_words_agree_with_their_count(code, count, start):
    what = " a strip of land or a share of a road."
    said = Language(code).counted("{count} price includes" + what, "{count} prices include" + what, count)
    assert said.startswith(start + " ")


def test_text_that_is_no_message_comes_back_as_it_is():
    say = Language("pl")
    assert (say(""), say.reason("sold {within} the family"), say.reason("date")) == (
        "",
        "sold {within} the family",
        "date",
    )


def test_the_terminal_does_not_wait_for_babel(town):
    subject = town.value("select min(source_id) from metraz.buildings where kind = 'house'")
    command = [sys.executable, "-X", "importtime", "-m", "metraz", "value", subject, "--date", str(TODAY)]
    imports = subprocess.run(
        command, env=os.environ | town.environment, capture_output=True, text=True, check=True
    ).stderr
    assert "metraz.reports.language" in imports and "babel" not in imports
