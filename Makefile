PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

OPENSEARCH := .cache/opensearch

.PHONY: demo test test-engine test-faults lint

demo: $(VENV)/.installed
	$(BIN)/upwell demo

test: $(VENV)/.installed
	$(BIN)/pytest -q -n auto

test-engine: $(VENV)/.installed $(OPENSEARCH)/bin/opensearch
	$(BIN)/pytest -q -m engine

test-faults: $(VENV)/.installed
	UPWELL_TEST_KILLS=200 $(BIN)/pytest -q -n auto tests/workspace/test_faults.py

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(OPENSEARCH)/bin/opensearch:
	micromamba create --yes --quiet --prefix $(abspath $(OPENSEARCH)) --channel conda-forge opensearch

$(VENV)/.installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
