PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv

export PATH := $(abspath $(VENV))/bin:$(PATH)
BIN := $(VENV)/bin
FLOWS := exec $(BIN)/python -m flows
CODE := src flows experiments benchmarks
with = $(addprefix $(VENV)/.with-,$(1))

.PHONY: venv run install sweep serve inbox ui rollback test lint bench

run: install  ## Run the pipeline on the data that params.yaml names, and print the scores; or run only STAGES
	@$(FLOWS) run $(STAGES)

install: $(call with,pipeline photos) data/demo/test.npz  ## Install the pipeline, and generate the demo set

# Through the environment, so that the shell does not act on what SET holds.
sweep: export SET := $(value SET)
sweep: install  ## Try each combination of values, as in SET="train.epochs=2,8 infer.min_size=1,2"
	@set -f; $(FLOWS) sweep $$SET

serve: install  ## Run Prefect, MLflow and the schedules, on this machine only
	@$(FLOWS) serve

inbox: install  ## Add what is new in the inbox to the library
	@$(FLOWS) inbox

ui: $(call with,pipeline)  ## Show the MLflow store in a browser, on this machine only
	@$(FLOWS) ui

rollback: $(call with,pipeline)  ## Restore the previous champion, or version TO; MODEL names another registered model
	@$(FLOWS) rollback "to=$$TO" "name=$$MODEL"

test: $(call with,dev)
	$(BIN)/pytest $(ARGS)

lint: $(call with,dev)
	$(BIN)/ruff check $(CODE) tests
	$(BIN)/ruff format --check $(CODE) tests
	$(BIN)/mypy $(CODE)

bench: $(call with,bench)
	$(BIN)/python -m benchmarks $(ARGS)

venv: | $(BIN)/python
	@$(BIN)/python -I flows/relink.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra of pyproject.toml.
$(VENV)/.with-%: pyproject.toml constraints.txt | venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@

data/demo/test.npz: | $(call with,pipeline)
	$(BIN)/python -m flows demo

.NOTPARALLEL:
