PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/.installed

.PHONY: test demo lint schemas

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto $(TESTS)

demo: $(INSTALLED)
	PATH="$(BIN):$$PATH" sh docs/demo.sh

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: $(INSTALLED)
	$(BIN)/python -c "import pathlib; from git_receipt.report import schemas; schemas.write_all(pathlib.Path('schemas'))"

# An editable install holds a copy of hooks/.
$(INSTALLED): pyproject.toml $(wildcard hooks/*)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@
