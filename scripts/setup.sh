# Sourced by the other scripts: sets $root, gets uv if it is missing, and syncs .venv.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PATH="$PATH:$root/.tools/bin"

if ! (cd "$root" && uv --version) >/dev/null 2>&1; then
    echo "Installing uv into $root/.tools" >&2
    if python3 -m pip --version >/dev/null 2>&1; then
        python3 -m pip install --quiet --upgrade --target "$root/.tools" uv >&2
    else
        curl -LsSf https://astral.sh/uv/install.sh |
            UV_UNMANAGED_INSTALL="$root/.tools/bin" sh >&2
    fi
    PATH="$root/.tools/bin:$PATH"
fi

[ -d "$root/.venv" ] || echo "Installing airc's packages into $root/.venv" >&2
(cd "$root" && uv sync --quiet --all-packages --all-extras)
