PYTHON ?= python3
NEWEST_PYTHON ?= python3.14
BIN := .venv/bin

# Without bytecode, every process that a test starts would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

QUICK := tests/core tests/batch/test_explainers.py tests/batch/test_parallel.py tests/cli/test_tabular.py \
	tests/files tests/tabular/models/test_trees.py tests/tabular/models/test_files.py tests/tabular/data \
	tests/models/hosted/test_client.py tests/models/hosted/test_completions.py \
	tests/models/hosted/test_native.py tests/web/test_guards.py tests/web/test_api.py
QUICK_LLM := tests/models/local tests/models/scorers tests/decision/deciders/test_causal.py
QUICK_TOOLS := pytest hypothesis lightgbm openpyxl polars xgboost-cpu

.PHONY: setup demo test test-wheel test-oldest test-newest lint surface

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt torch==2.13.0
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[llm,openai,anthropic,onnx,cluster,web,dev]"
	touch $@

# Only the front end's checks need Node. There is no lock file: package.json names exact versions.
node_modules/.installed: package.json
	npm install --no-package-lock --no-audit --no-fund --loglevel=error
	touch $@

demo: setup
	$(BIN)/butfor demo

# One thread a test process: with more, the processes fight over the cores.
test: setup
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile -m "not wheel"

# The built wheel as users meet it: installed, in a browser, and under every example of the docs.
test-wheel: setup
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile -m wheel

# A quick subset on the lower bounds of pyproject.toml. torch stays pinned: others are gigabytes.
test-oldest: setup
	$(PYTHON) -m venv --clear build/oldest
	build/oldest/bin/pip install --quiet --no-compile -c constraints.txt torch==2.13.0
	$(BIN)/uv pip install --quiet -p build/oldest --resolution lowest-direct --only-binary :all: \
		-r pyproject.toml --extra llm --extra openai --extra anthropic --extra cluster --extra web
	$(BIN)/uv pip install --quiet -p build/oldest $(QUICK_TOOLS)
	OMP_NUM_THREADS=1 PYTHONPATH=$(CURDIR)/src build/oldest/bin/python -m pytest -q $(QUICK) $(QUICK_LLM)

# The same, less the local language models, on the newest Python.
test-newest: setup
	$(BIN)/uv venv --quiet --clear -p $(NEWEST_PYTHON) build/newest
	$(BIN)/uv pip install --quiet -p build/newest -c constraints.txt ".[openai,anthropic,cluster,web]" $(QUICK_TOOLS)
	OMP_NUM_THREADS=1 build/newest/bin/python -m pytest -q $(QUICK)

lint: setup node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports
	node_modules/.bin/biome ci --error-on-warnings
	node_modules/.bin/tsc

# Record new public names and flags, and rewrite the reference pages.
surface: setup
	$(BIN)/python -m tests.release.surface
