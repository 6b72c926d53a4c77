PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SAMPLE := rtezoo/data/sample

.PHONY: demo test test-all lint bench

demo: $(VENV)/.base
	$(BIN)/rtezoo predict --premise="A dog runs after a ball." --hypothesis="An animal moves."
	$(BIN)/rtezoo train --out=runs/demo --overwrite
	$(BIN)/rtezoo evaluate --model=runs/demo --data=$(SAMPLE)/test.csv
	$(BIN)/rtezoo export --model=runs/demo --out=runs/demo-export
	$(BIN)/rtezoo predict --model=runs/demo \
		--premise="A woman is cooking dinner in the kitchen." --hypothesis="Nobody is cooking."

test: $(VENV)/.dev
	$(BIN)/pytest -q --numprocesses=2 --dist=worksteal -m "not slow"

test-all: $(VENV)/.dev
	$(BIN)/pytest -q --numprocesses=2 --dist=worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench DATA=FOLDER VECTORS=glove300.bin
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks.speed --data=$(DATA) --vectors=$(VECTORS)

$(VENV)/.base: setup.py
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
