PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/.installed

# Where `make test-agents` keeps Node and the real clients.
export AGENT_CLIENTS ?= $(CURDIR)/.agent-clients

.PHONY: test test-all test-agents agent-clients demo lint bench bench-agents generated requirements

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto -m "not slow" $(TESTS)

# The slow tests too, with every crash point. Then all again with a current git, and each command in a process of its own.
test-all: .tools/.installed test
	CRASH_STRIDE=1 $(BIN)/pytest -q -n auto --dist loadgroup -m slow
	PATH="$(CURDIR)/.tools/bin:$$PATH" REAL_PROCESSES=1 $(BIN)/pytest -q -n auto \
		$(patsubst %,--ignore=tests/test_%.py,captures crashes gitea keyless limits parsers tampering)

# The real coding agents against a scripted model. It needs root on Linux, for the namespaces that they run in.
test-agents: agent-clients
	$(BIN)/pytest -q tests/agents $(TESTS)

agent-clients: $(INSTALLED)
	PYTHONPATH=tests/agents $(BIN)/python -m rig.install

demo: $(INSTALLED)
	PATH="$(BIN):$$PATH" sh docs/demo.sh

bench: $(INSTALLED)
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/sealing.py

bench-agents: agent-clients
	$(BIN)/python benchmarks/agents.py --floor

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generated: $(INSTALLED)
	$(BIN)/python -m git_receipt.cli.generate

# What CI installs, for every platform, with the build backend. Add UPGRADE=--upgrade to move to new releases.
requirements: $(INSTALLED)
	echo hatchling | $(BIN)/uv pip compile -q --universal --python-version 3.11 --generate-hashes --no-header --no-annotate \
		$(UPGRADE) pyproject.toml - -o ci/requirements.txt

# An editable install holds a copy of hooks/ and the man page.
$(INSTALLED): pyproject.toml $(wildcard hooks/*.*) docs/git-receipt.1
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

# Programs that the tests drive, and a current git to set beside the system's.
.tools/.installed: Makefile
	micromamba create -q -y -p "$(CURDIR)/.tools" -c conda-forge git git-lfs actionlint lefthook cosign jujutsu \
		gitea act zizmor
	npm install --silent --global --prefix "$(CURDIR)/.tools" husky@9
	touch $@
