PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint wheel-check bench

demo: .venv/installed
	rm -rf reports/demo
	$(BIN)/crowdops demo reports/demo

test: lint
	$(BIN)/pytest -q -n auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
