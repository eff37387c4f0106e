PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test lint

# Further Snakemake options go in ARGS, as in: make run ARGS="--configfile mine.yaml"
run: $(INSTALLED)
	$(BIN)/snakemake --cores $(CORES) $(ARGS)

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 2 $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[workflow,zoo,test,lint]"
	touch $@
