PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: install run demo test lint bench docs pins sandbox programs

# Hostler, and all that the test world needs.
install: .venv/.everything sandbox
	$(BIN)/python -m tests.standin.schemas

run: .venv/.hostler sandbox
	$(BIN)/hostler serve

demo: install
	$(BIN)/python -m tests.demo

# make test ARGS="-k webhook"
# CRASH_AT=all make test ARGS=tests/faults/test_crashes.py crashes at every point, not at a seeded few.
test: programs
	$(BIN)/python -m pytest -q -n 2 $(ARGS)

lint: .venv/.everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench ARGS=reaction
bench: install
	@sh scripts/get-chromium
	$(BIN)/python -m tests.bench $(ARGS)

# Writes the references that are generated from the code.
docs: .venv/.everything
	$(BIN)/python -m tests.config_reference
	$(BIN)/python -m tests.cli_reference
	$(BIN)/python -m tests.task_diagram

# Pins what is installed now.
pins:
	$(BIN)/python -m pip list --format freeze --exclude hostler --exclude pip --exclude setuptools --exclude uv > constraints.txt

sandbox:
	@sh scripts/get-bubblewrap

# The outside programs that the tests drive.
programs: install
	@sh scripts/get-chromium
	$(BIN)/python -m tests.conformance.install
	$(BIN)/python -m tests.runner.toolchains

# Debian's python3 makes an environment with no pip in it unless python3-venv is installed.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Hostler needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv || { $(PYTHON) -m venv --without-pip .venv && $(PYTHON) -m pip --python $(BIN)/python install pip; }

.venv/.hostler: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	@touch $@

.venv/.everything: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[dev,codex,temporal]'
	@touch .venv/.hostler $@
