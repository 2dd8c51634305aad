PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/.installed

.PHONY: test demo lint bench generated

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto $(TESTS)

demo: $(INSTALLED)
	PATH="$(BIN):$$PATH" sh docs/demo.sh

bench: $(INSTALLED)
	$(BIN)/python benchmarks/speed.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generated: $(INSTALLED)
	$(BIN)/python -m git_receipt.cli.generate

# An editable install holds a copy of hooks/ and the man page.
$(INSTALLED): pyproject.toml $(wildcard hooks/*) docs/git-receipt.1
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
