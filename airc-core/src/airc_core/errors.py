"""Errors whose text is written for the user, and shown without a traceback."""

import difflib
from collections.abc import Iterable


class AircError(Exception):
    """A fault whose message names the cause and, where there is one, the fix."""


class SetupError(AircError):
    """A mistake in a flag, a file or the environment."""


class BudgetError(AircError):
    """The day's budget does not allow another paid call."""


class ModelFailedError(AircError):
    """A model gave no usable answer, after whatever retries made sense."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or all of them if none is near."""
    names = sorted(choices)
    if nearest := difflib.get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "None is defined."


def describe(error: BaseException) -> str:
    """One line about any error."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    text = " ".join(str(error).split())
    if isinstance(error, AircError):
        return text
    return text[:300] or type(error).__name__
