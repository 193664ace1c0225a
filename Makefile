PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint wheel bench

demo: .venv/core
	$(BIN)/fastcooc demo

test: .venv/dev
	$(BIN)/pytest

quick: .venv/dev
	$(BIN)/pytest -m "not modes"

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel:
	PYTHON=$(PYTHON) bash .ci/wheel

bench: .venv/dev .venv/peers
	$(BIN)/pytest benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev .venv/peers: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$(@F)]"
	touch $@
