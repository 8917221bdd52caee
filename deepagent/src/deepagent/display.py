"""Shows a journal on a terminal."""

import json
from datetime import datetime

from deepagent.journal import Entry, Journal

_BRIEF = 150


def show_new(journal: Journal, *, as_json: bool) -> None:
    for entry in journal.read_new():
        if as_json:
            print(json.dumps(entry), flush=True)
        elif text := _describe(entry):
            time = datetime.fromtimestamp(entry["ts"])
            print(f"{time:%H:%M:%S} {printable(text)}", flush=True)


def printable(text: str) -> str:
    """Control characters are spelt out, and no line can pass for another entry."""
    spelt = (c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    return "".join(spelt).replace("\n", "\n" + " " * 13)


def _describe(entry: Entry) -> str:
    match entry:
        case {"kind": "job", "task": task}:
            return f"Task: {task}"
        case {"kind": "turn", "number": number}:
            return f"Turn {number}"
        case {"kind": "call", "tool": tool, "args": args}:
            return f"  {tool} {_brief(args)}"
        case {"kind": "result", "failed": failed, "text": text}:
            return f"    {'failed:' if failed else '->'} {_brief(text)}"
        case {"kind": "report", "status": status, "summary": summary, "usd": usd}:
            return f"  Reports {status} (${usd:.2f} so far): {summary}"
        case {"kind": "check", "problem": problem}:
            return f"  Check failed: {_brief(problem)}" if problem else "  Check passed"
        case {"kind": "note", "text": text}:
            return f"Said: {text}"
        case {"kind": "info", "text": text}:
            return str(text)
        case {"kind": "reopened"}:
            return "Resumed"
        case {"kind": "outcome"}:
            form = "Outcome: {status} (turn {turns}, {seconds:.0f} s, ${usd:.2f})."
            return f"{form.format_map(entry)} {entry['summary']}"
    return ""


def _brief(text: str) -> str:
    text = " ".join(text.split())
    if len(text) > _BRIEF:
        return f"{text[: _BRIEF // 2]} ... {text[-_BRIEF // 2 :]}"
    return text
