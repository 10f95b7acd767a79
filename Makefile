PYTHON ?= python3
VENV ?= .venv

export PATH := $(abspath $(VENV))/bin:$(PATH)
BIN := $(VENV)/bin
CODE := src flows experiments benchmarks

.PHONY: run install test lint bench ui

run: install  ## Run the pipeline on the data that params.yaml names, and print the scores
	@$(BIN)/python -m flows check
	$(BIN)/dvc repro
	@echo
	@$(BIN)/python -m flows summary

install: $(VENV)/.with-pipeline data/demo/test.npz  ## Install the pipeline, and generate the demo set

test: $(addprefix $(VENV)/.with-,pipeline cpu dask bench dev)
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.with-pipeline $(VENV)/.with-dev
	$(BIN)/ruff check $(CODE) tests
	$(BIN)/ruff format --check $(CODE) tests
	$(BIN)/mypy $(CODE)

bench: $(VENV)/.with-bench
	$(BIN)/python -m benchmarks $(ARGS)

ui: $(VENV)/.with-pipeline  ## Show the local MLflow store in a browser, on this machine only
	$(BIN)/python -m flows ui

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra of pyproject.toml.
$(VENV)/.with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@

data/demo/test.npz: flows/demo.py src/pairclust/synthetic.py | $(VENV)/.with-pipeline
	$(BIN)/python -m flows demo

.NOTPARALLEL:
