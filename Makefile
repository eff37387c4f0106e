PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test lint

# Further Snakemake options go in ARGS, as in: make run ARGS="--configfile mine.yaml"
run: $(INSTALLED)
	$(BIN)/snakemake --cores $(CORES) $(ARGS)

# The problems are small, so threads would only wait for each other. ARGS='-m ""' runs all tests.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 -m "not slow" $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[cluster,zoo,test,lint]"
	touch $@
