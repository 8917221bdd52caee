"""What a folder is a project of. The names are those that ggcode uses."""

import itertools
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_LANGUAGES = {
    ".go": "go",
    ".ts": "typescript",
    ".tsx": "typescript",
    ".js": "javascript",
    ".jsx": "javascript",
    ".py": "python",
    ".rs": "rust",
    ".java": "java",
    ".dart": "dart",
    ".rb": "ruby",
    ".c": "c",
    ".cc": "cpp",
    ".cpp": "cpp",
}
_FRAMEWORKS = {
    "package.json": "npm",
    "go.mod": "go",
    "Cargo.toml": "cargo",
    "pubspec.yaml": "flutter",
    "pyproject.toml": "pip",
    "requirements.txt": "pip",
    "pom.xml": "maven",
}
_SKIPPED = {"node_modules", "vendor", "venv", "target", "build", "__pycache__"}
_DEPTH = 3
_ENTRIES = 5000


def describe(folder: Path) -> dict[str, Any]:
    """Fields of a presence."""
    paths = list(itertools.islice(_walk(folder), _ENTRIES))
    languages = Counter(filter(None, (_LANGUAGES.get(p.suffix) for p in paths)))
    remote = _remote(folder)
    return {
        "workspace": str(folder).encode(errors="replace").decode(),
        "project_name": remote or folder.name.encode(errors="replace").decode(),
        "languages": [name for name, _ in languages.most_common()],
        "frameworks": sorted({_FRAMEWORKS.get(p.name, "") for p in paths} - {""}),
        "has_git": bool(remote) or (folder / ".git").exists(),
        "has_tests": any(re.search(r"(\b|_)tests?(\b|_)", p.name) for p in paths),
    }


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, files in folder.walk():
        yield from (parent / name for name in [*folders, *files])
        is_deep = len(parent.relative_to(folder).parts) >= _DEPTH
        folders[:] = [
            name
            for name in folders
            if not (is_deep or name[0] == "." or name in _SKIPPED)
        ]


def _remote(folder: Path) -> str:
    """Only its last part: the rest of the URL may hold a password."""
    command = ["git", "-C", str(folder), "config", "--get", "remote.origin.url"]
    try:
        url = subprocess.run(command, capture_output=True, timeout=5).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
    last = re.split(r"[/:@]", url.decode(errors="replace").strip().rstrip("/"))[-1]
    return last.removesuffix(".git")
