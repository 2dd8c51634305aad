#!/bin/sh
# Installs this copy of git-receipt in a new virtual environment at $1. Every download is checked against a hash.
set -eu
source=$(cd "$(dirname "$0")/.." && pwd)
# Isolated mode, so that no module in the job's checkout is imported in place of venv or pip.
python3 -I -m venv "$1"
"$1/bin/python" -I -m pip install --quiet --no-compile --require-hashes --only-binary=:all: -r "$source/ci/requirements.txt"
"$1/bin/python" -I -m pip install --quiet --no-compile --no-deps --no-index --no-build-isolation "$source"
