PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL_SIMULATORS := $(BIN)/python -m aeaccel_rtl.simulation.install
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo bench test simulators lint

# A short evolution in each pack. It needs no key, data or GPU.
demo: $(VENV)/.has-all
	$(BIN)/aeaccel kernels tune --max-time 30s --out $(DEMO)/tiling
	$(BIN)/aeaccel rtl optimize mac_int8 --max-time 20s --out $(DEMO)/rtl
	$(BIN)/aeaccel sched evolve --max-time 30s --out $(DEMO)/scheduling
	$(BIN)/aeaccel run tensor-adam --max-time 60s --out $(DEMO)/tensor
	@printf '\nOpen the reports in a browser:\n'; printf '  %s\n' $(abspath $(DEMO))/*/report.html

# Regenerate docs/benchmarks.md, or with ONLY="NAME..." some of its sections.
bench: $(VENV)/.has-all
	$(BIN)/python benchmarks/page.py $(ONLY)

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
