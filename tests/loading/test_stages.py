"""Each step of deriving reads and writes what it says."""

import re

import pytest

from metraz.db import definitions
from metraz.db.tables import define_tables
from metraz.derive.stages import STAGES

STEPS = [step for stage in STAGES for step in stage.steps]
SCRIPTS = {step.work: step for step in STEPS if isinstance(step.work, str)}
MADE = r"create temp table (\w+)"
CHANGED = r"(?:insert into|update|delete from|truncate) (?:metraz\.)?(\w+)"
READ = r"(?:(?<!delete )from|join|using|\(table|,) (?:metraz\.)?(\w+)\b(?![.(])"


def text_of(script):
    text = re.sub(r"--.*", "", definitions.script("derive", script).decode())
    return text.replace("_sold_houses", "derived_sales")


def named(pattern, script):
    return set(re.findall(pattern, " ".join(text_of(script).split())))


WORKLISTS = named(MADE, "worklists")
STORED = {table.name for table in define_tables(2180).tables.values()}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_touches_no_other_step_s_table_unless_it_says_so(script):
    reads, writes = (set(each.split()) for each in (SCRIPTS[script].reads, SCRIPTS[script].writes))
    others = WORKLISTS | STORED | {name for other in SCRIPTS if other != script for name in named(MADE, other)}
    assert named(CHANGED, script) & others <= writes <= named(CHANGED, script) | named(MADE, script)
    assert named(READ, script) & others <= reads | writes
    assert reads <= named(r"\w+", script)


def test_what_a_step_reads_is_there_by_then():
    there = WORKLISTS | STORED
    for step in STEPS:
        assert set(step.reads.split()) <= there, step.work
        there |= set(step.writes.split())
