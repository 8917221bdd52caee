"""What the room says to models: text files with holes, written $name."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from string import Template

HOLES = ("room_topic", "persona_notes", "routing_notes", "triage_notes")
"""The holes that an app may fill."""


@cache
def _template(name: str) -> Template:
    return Template((files(__name__) / f"{name}.txt").read_text(encoding="utf-8"))


class Prompts:
    def __init__(self, parts: Mapping[str, str]) -> None:
        """`parts` fills the holes that are the same all through a room."""
        self._parts = dict.fromkeys(HOLES, "") | dict(parts)

    def render(self, name: str, **holes: object) -> str:
        """The prompt, without the paragraphs whose holes are all empty."""
        values = {**self._parts, **holes}
        paragraphs = map(Template, _template(name).template.strip().split("\n\n"))
        return "\n\n".join(
            paragraph.substitute(values)
            for paragraph in paragraphs
            if not (names := paragraph.get_identifiers())
            or any(values[name] != "" for name in names)
        )
