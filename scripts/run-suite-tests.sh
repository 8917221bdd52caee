#!/usr/bin/env bash
# Runs every check on every member. Arguments go to pytest.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
cd "$root"
PATH="$root/.venv/bin:$PATH"

ruff check
ruff format --check
mypy
lint-imports
pytest --numprocesses auto --maxprocesses 4 --dist worksteal "$@"
