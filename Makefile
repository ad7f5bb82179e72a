# To choose the interpreter for a new .venv: make setup PYTHON=python3.12
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
# Tests also wait, so three workers keep two cores busy. They share the bytecode that one compiles.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 3
# It sets the load on its core itself, so it runs alone.
OVERLOAD := tests/trial/chromium/test_overload.py

.PHONY: setup demo test test-slow test-all

setup: $(INSTALLED)
	@sh scripts/get-browser.sh
	@# The embedded judge needs OpenMP, which a minimal Debian lacks.
	@$(BIN)/python -c 'import xllamacpp' 2>/dev/null || sh scripts/apt-install.sh libgomp1 || \
		echo 'The embedded judge cannot load. Install libgomp with your package manager.' >&2

demo: setup
	$(BIN)/sweeper run --demo --sessions 2

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(PYTEST) -m 'not slow'

test-slow: setup
	$(PYTEST) -m slow --ignore $(OVERLOAD)
	$(BIN)/pytest $(OVERLOAD)

test-all: test
	$(MAKE) test-slow

$(INSTALLED): pyproject.toml
	@sh scripts/create-venv.sh "$(PYTHON)"
	$(BIN)/python -m pip install --disable-pip-version-check -e '.[dev]'
	@touch $@
