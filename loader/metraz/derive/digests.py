"""A digest of all the code that a stage of deriving runs, so that an upgrade can tell which stages have changed.

It follows names: from a stage's scripts to the functions and views that they name, from those to the Python modules
that they import, and on. A name that is only mentioned counts too, which at worst derives too much. Comments do not.
"""

import ast
import hashlib
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from metraz.db import definitions
from metraz.derive.stages import Stage, Step

# Whatever else a module imports is plumbing, or a library.
MODULE_NAME = re.compile(r"\b(?:metraz_core|metraz_training\.on_load)\.\w+")
DEFINITION = re.compile(r"create or replace (?:function|view) (?:metraz\.)?(\w+)")
MODELS_MODULE = "metraz_core.runtime"


def _bare_sql(text: str) -> str:
    """A line is a comment only if it starts as one, since two hyphens may also stand in a quoted text."""
    return " ".join(re.sub(r"(?m)^\s*--.*", "", text).split())


def _bare_python(path: Path) -> str:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


@cache
def _sql_definitions() -> dict[str, str]:
    """Each function and view by its name, overloads together."""
    found: dict[str, str] = {}
    for folder in ("extension", "schema"):
        for path in sorted((definitions.SQL_DIR / folder).glob("*.sql")):
            for statement in re.split(r"(?m)^(?=create or replace |comment on )", path.read_text(encoding="utf-8")):
                if named := DEFINITION.match(statement):
                    found[named[1]] = found.get(named[1], "") + _bare_sql(statement)
    return found


def _module(name: str) -> str:
    spec = find_spec(name)
    return _bare_python(Path(spec.origin)) if spec and spec.origin else ""


def _own_text(step: Step) -> str:
    if isinstance(step.work, str):
        return _bare_sql(definitions.script("derive", step.work).decode())
    return _module(step.work.__module__)


def code_of(stage: Stage) -> dict[str, str]:
    """The texts of its steps, and of all that they lead to, by name."""
    texts = {f"step {number}": _own_text(step) for number, step in enumerate(stage.steps)}
    unread = list(texts.values())
    while unread:
        text = unread.pop()
        found = {name: _sql_definitions()[name] for name in re.findall(r"\w+", text) if name in _sql_definitions()}
        found |= {name: _module(name) for name in MODULE_NAME.findall(text) if name not in texts}
        unread += [text for name, text in found.items() if name not in texts]
        texts |= found
    return texts


def _migrations_of(stage: Stage) -> list[str]:
    """Those that name a table that it reads or writes, and so may have changed what that holds."""
    tables = {name for step in stage.steps for name in f"{step.reads} {step.writes}".split()}
    paths = sorted((definitions.MIGRATIONS_DIR / "versions").glob("*.py"))
    return [path.name for path in paths if tables & set(re.findall(r"\w+", path.read_text(encoding="utf-8")))]


def digest_of(stage: Stage) -> str:
    texts = code_of(stage)
    digest = hashlib.sha256(repr((sorted(texts.items()), _migrations_of(stage))).encode())
    if MODELS_MODULE in texts:
        for model in sorted((definitions.CORE_DIR / "models").iterdir()):
            digest.update(model.read_bytes())
    return digest.hexdigest()[:16]
