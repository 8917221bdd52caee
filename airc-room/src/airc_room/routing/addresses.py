"""Finds the personas that a message addresses. Takes linear time on any text."""

import re
from collections.abc import Container, Iterator

_FENCE = re.compile(r"\s*(?:[-*+] |\d+[.)] )?(`{3,}|~{3,})(.*)")
_URL = re.compile(r"(?:://|\bwww\.|\bmailto:)\S+")
_BLANK = "\0"
# A name stands free: not part of a path, a dotted name, an option or `a::b`.
_NAME = re.compile(r"(?<![\w./\\@:$-])(@?)([a-z][\w-]*+)", re.IGNORECASE)
_COLON = re.compile(r"\*{0,2}[:\uff1a](?!:)")
_JOINER = re.compile(r"\*{0,2}(?: ?[,&+] ?(?:and )?| and )\*{0,2}", re.IGNORECASE)
_MORE_OF_A_NAME = re.compile(r"[./]\w|::|:[\w-]+\.\w")


def addressed(text: str, handles: Container[str]) -> list[str]:
    """The handles in `perf: x`, `perf, db: x` or `@perf x`, outside code and quotes."""
    prose = _URL.sub(_BLANK, "\n\n".join(_paragraphs(text)))
    found: list[str] = []
    listed: list[str] = []
    end, opens_line = 0, True
    for match in _NAME.finditer(prose):
        name = match[2].lower()
        if name == "and" and name not in handles:
            continue
        if not _JOINER.fullmatch(prose, end, match.start()):
            listed = []
            gap = prose[end : match.start()].rstrip(" *")
            opens_line = not end or gap.endswith("\n")
        listed.append(name)
        end = match.end()
        if match[1] and _MORE_OF_A_NAME.match(prose, end):
            listed = []
        elif _COLON.match(prose, end):
            # A person may end the list, but not in "I asked perf, result: nothing".
            if name in handles or opens_line:
                found += listed
            listed = []
        elif match[1]:
            found.append(name)
    return [name for name in dict.fromkeys(found) if name in handles]


def _paragraphs(text: str) -> Iterator[str]:
    """The text without its code and its quoted lines."""
    lines: list[str] = []
    fence = ""
    for line in [*text.splitlines(), ""]:
        marks = _FENCE.fullmatch(line)
        if fence:
            if marks and marks[1].startswith(fence) and not marks[2].strip():
                fence = ""
        elif marks and "`" not in marks[2]:
            fence = marks[1]
        elif line.strip() and not line.lstrip().startswith(">"):
            lines.append(line)
            continue
        if lines:
            yield _blank_code("\n".join(lines))
            lines = []


def _blank_code(paragraph: str) -> str:
    """Blanks what lies between two runs of backticks of the same length."""
    pieces = re.split(r"(`+)", paragraph)
    last = {run: n for n, run in enumerate(pieces) if n % 2}
    kept: list[str] = []
    opener = ""
    for n, piece in enumerate(pieces):
        if opener:
            opener = "" if piece == opener else opener
        elif n % 2 and last[piece] > n:
            opener = piece
            kept.append(_BLANK)
        else:
            kept.append(piece)
    return "".join(kept)
