PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/.installed

.PHONY: test test-all demo lint bench generated

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto -m "not slow" $(TESTS)

# Every crash point too. Then again with a current git, and each command in a process of its own.
test-all: $(INSTALLED) .tools/.installed
	CRASH_STRIDE=1 $(BIN)/pytest -q -n auto
	PATH="$(CURDIR)/.tools/bin:$$PATH" REAL_PROCESSES=1 $(BIN)/pytest -q -n auto \
		$(patsubst %,--ignore=tests/test_%.py,captures crashes keyless limits parsers tampering)

demo: $(INSTALLED)
	PATH="$(BIN):$$PATH" sh docs/demo.sh

bench: $(INSTALLED)
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/sealing.py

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

# Programs that the tests drive, and a current git to set beside the system's.
.tools/.installed: Makefile
	micromamba create -q -y -p "$(CURDIR)/.tools" -c conda-forge git git-lfs actionlint lefthook cosign jujutsu
	npm install --silent --global --prefix "$(CURDIR)/.tools" husky@9
	touch $@
