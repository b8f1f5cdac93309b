# Unless you name a PYTHON, take the first that can install the pinned versions.
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python envs/check_python.py > /dev/null 2>&1 && echo $$python && exit; done; echo python3)
# Unless you name a number of CORES, take all that this machine allows us.
CORES ?= all
BIN := .venv/bin
REPRODUCE := $(BIN)/python -m rffcurves reproduce --cores $(CORES)
PYTEST := $(BIN)/python -m pytest --numprocesses $(subst all,logical,$(CORES)) --dist worksteal --durations 10

.PHONY: figures gallery test test-all benchmarks setup

figures: setup
	$(REPRODUCE)

# The gallery also shows two experiments that are built on request. They take minutes, and need all
# of MNIST. They come first, so that results/ ends with the report of the default run.
gallery: setup
	$(BIN)/python docs/reference.py
	$(REPRODUCE) gallery --config build=belkin_simulated,full_mnist
	$(REPRODUCE) all gallery

test: setup
	$(PYTEST) -m "not slow"

test-all: setup
	$(PYTEST)

benchmarks: setup
	$(BIN)/python -m benchmarks

# Every job starts Python anew, and PYTHONDONTWRITEBYTECODE may be set: so compile it all now.
setup: .venv/installed
	@$(BIN)/python -m compileall -q src

.venv/installed: envs/requirements.txt pyproject.toml
	@$(PYTHON) envs/check_python.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --compile --requirement envs/requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
