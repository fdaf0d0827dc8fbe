PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test lint peers bench reference pins

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev,imagery]'
	touch $@

demo: install
	$(BIN)/metraz demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# pyGAM asks for an older SciPy than ours, but works with it.
peers: install
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/pip install --quiet --no-deps 'pygam>=0.12'

bench: peers
	$(BIN)/python benchmarks/run.py $(ONLY)

reference: install
	$(BIN)/python -m metraz.server.reference docs/reference.md

pins: install
	$(BIN)/python -m metraz.server.pins
