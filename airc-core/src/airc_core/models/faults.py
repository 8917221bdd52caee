"""Reads a provider's error: whether to retry it, when, and what to tell the user."""

import re
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime

import httpx
import httpx2
from langchain_core import exceptions as lc

from airc_core.errors import describe

_UNREACHABLE = (
    ConnectionError,
    TimeoutError,
    httpx.TransportError,
    httpx2.TransportError,
    lc.ModelConnectionError,
    lc.ModelTimeoutError,
    lc.IncompleteStreamError,
)
# LangChain knows the hosted providers' wording, but not every compatible server's.
_OVERFLOW = re.compile(r"context[ _](length|size|window)|prompt is too long", re.I)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def status(error: BaseException) -> int | None:
    for link in _chain(error):
        for name in ("status_code", "code"):
            value = getattr(link, name, None)
            if isinstance(value, int) and value >= 400:
                return value
    return None


def is_transient(error: BaseException) -> bool:
    if code := status(error):
        return code in (408, 429) or code >= 500
    return isinstance(error, (*_UNREACHABLE, lc.ModelAPIError))


def is_overflow(error: BaseException) -> bool:
    return isinstance(error, lc.ContextOverflowError) or (
        status(error) in (400, 413, 422) and bool(_OVERFLOW.search(str(error)))
    )


def retry_after(error: BaseException) -> float | None:
    """The seconds that the server asked us to wait."""
    for link in _chain(error):
        headers = getattr(getattr(link, "response", None), "headers", None) or {}
        if value := headers.get("retry-after"):
            try:
                if value[0].isdigit():
                    return float(value)
                return max(0, parsedate_to_datetime(value).timestamp() - time.time())
            except ValueError:
                return None
    return None


def explain(error: BaseException, model_id: str, key_names: tuple[str, ...]) -> str:
    code = status(error)
    if code in (401, 403):
        # The server's own words are left out, since they may quote the key.
        fix = f"Check {key_names[0]}" if key_names else "Set api_key_env for it"
        return f"{model_id} refused the key (HTTP {code}). {fix}."
    if code == 404:
        return f"{model_id} was not found (HTTP 404). Check the model's name and URL."
    if code:
        return f"{model_id} answered HTTP {code}: {describe(error)}"
    if isinstance(error, _UNREACHABLE):
        return (
            f"{model_id} can't be reached: {describe(error).rstrip('.')}."
            " Check that its server is up and its address is right."
        )
    return f"{model_id} failed: {describe(error)}"
