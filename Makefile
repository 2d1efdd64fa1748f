PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL_SIMULATORS := $(BIN)/python -m aeaccel_rtl.simulation.install

.PHONY: demo test simulators lint

# Evolve a GPU scheduling policy from best fit. It needs no key, data or GPU.
demo: $(VENV)/.has-scheduling
	$(BIN)/aeaccel sched evolve --max-time 100s

# Tests that need a simulator which cannot be installed are skipped, and named.
test: $(VENV)/.has-dev
	$(INSTALL_SIMULATORS) || true
	$(BIN)/pytest -n auto --maxprocesses 8 -rfEs --no-fold-skipped

# Install Icarus and Verilator unless good ones are there, and fail if one is still missing.
simulators: $(VENV)/.has-dev
	$(INSTALL_SIMULATORS)

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# `make .venv/.has-EXTRA` creates the environment and installs that extra.
$(VENV)/.has-%: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "aeaccel needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@

include gpu.mk
