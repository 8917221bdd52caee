#!/usr/bin/env bash
# Opens the room. Arguments go to `airc`, which runs in the current folder.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
exec "$root/.venv/bin/airc" "$@"
