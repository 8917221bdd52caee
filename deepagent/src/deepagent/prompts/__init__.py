"""What deepagent says to models."""

from importlib.resources import files


def prompt(name: str, /, **holes: object) -> str:
    text = (files(__name__) / f"{name}.txt").read_text(encoding="utf-8")
    return text.strip().format(**holes)
