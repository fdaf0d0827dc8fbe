import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [example for page in PAGES for example in re.findall(r"```sql\n(.*?)```", page.read_text(), re.S)]


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_every_sql_example_runs_and_gives_what_it_shows(town, example):
    with town.db.transaction(force_rollback=True):
        found = town.db.execute(example.encode()).fetchall()
    assert found and found[0][0] is not None
    if shown := re.search(r"^-- (\d+)$", example, re.M):
        assert found[0][0] == int(shown[1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
