"""read_file."""

import difflib
import os
from pathlib import Path
from typing import BinaryIO

from airc_tools.errors import RefusedError
from airc_tools.files.text import open_text, pieces
from airc_tools.workspace import Workspace

_MOST_CHARS = 40_000
_LONGEST_LINE = 4000
_MOST_NAMES = 300


def read_file(workspace: Workspace, name: str, offset: int, limit: int) -> str:
    path = workspace.resolve(name)
    if path.is_dir():
        names = _names(workspace, path)
        more = ["[more names left out]"] * (len(names) > _MOST_NAMES)
        return "\n".join([f"{name} is a folder:", *names[:_MOST_NAMES], *more])
    try:
        with (
            workspace.open_folder(path.parent) as folder,
            open_text(folder, path.name) as file,
        ):
            return _page(file, max(offset, 1), limit)
    except FileNotFoundError:
        raise missing(workspace, path) from None


def missing(workspace: Workspace, path: Path) -> RefusedError:
    folder = next(parent for parent in path.parents if parent.is_dir())
    names = _names(workspace, folder)
    near = difflib.get_close_matches(path.relative_to(folder).parts[0], names, n=1)
    hint = "Find it with search_files, or give read_file a folder to list."
    if near:
        hint = f"Did you mean {workspace.name_of(folder / near[0])}?"
    return RefusedError(f"There is no {workspace.name_of(path)}. {hint}")


def _names(workspace: Workspace, path: Path) -> list[str]:
    with workspace.open_folder(path) as folder, os.scandir(folder) as entries:
        return sorted(
            os.fsencode(entry.name).decode(errors="replace")
            + "/" * entry.is_dir(follow_symlinks=False)
            for entry in entries
            if not workspace.is_hidden(path / entry.name)
        )


def _page(file: BinaryIO, offset: int, limit: int) -> str:
    lines: list[str] = []
    size = number = 0
    for number, piece in pieces(file):
        if number < offset + len(lines):
            continue
        line = piece.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        if len(line) > _LONGEST_LINE:
            line = f"{line[:_LONGEST_LINE]} [the rest of line {number} is cut]\n"
        size += len(line)
        if len(lines) == limit or size > _MOST_CHARS:
            shown = f"Lines {offset}-{number - 1}"
            return f"{''.join(lines)}[{shown}. For more, use offset={number}.]"
        lines.append(line)
    if number and not lines:
        raise RefusedError(f"The file ends at line {number}. Use a smaller offset.")
    return "".join(lines) or "[The file is empty.]"
