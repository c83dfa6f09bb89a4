PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint surface

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt torch==2.13.0
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[llm,openai,cluster,dev]"
	touch $@

demo: setup
	$(BIN)/butfor demo

# One thread a test process: with more, the processes fight over the cores.
test: setup
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

# Record new public names and flags, and rewrite the reference pages.
surface: setup
	$(BIN)/python -m tests.release.surface
