PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: figures gallery test benchmarks setup

figures: setup
	$(BIN)/python -m snakemake --cores $(CORES)

gallery: setup
	$(BIN)/python -m snakemake --cores $(CORES) gallery

test: setup
	$(BIN)/python -m pytest

benchmarks: setup
	$(BIN)/python -m benchmarks

setup: .venv/installed

# Every job starts Python anew, and PYTHONDONTWRITEBYTECODE may be set: so compile it all now.
.venv/installed: envs/requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rffcurves needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --compile --requirement envs/requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q src
	touch $@
