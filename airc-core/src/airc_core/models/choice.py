"""Which model runs when the config names none."""

import logging
import os
import shutil
from dataclasses import dataclass

from airc_core.config import CommonConfig
from airc_core.models.catalog import EMBEDDED, HOSTED, Catalog

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    default: str
    fast: str
    summary: str
    """One line for the operator: what was taken, its cost, and how to change it."""

    @property
    def can_judge(self) -> bool:
        """A fast model small enough to embed picks everything or nothing."""
        return not self.fast.startswith("local:")


def choose(config: CommonConfig) -> Choice:
    """The configured models, else the first that is at hand. May ask Ollama."""
    catalog = Catalog(config)
    default, fast, why = _first_at_hand(config, catalog)
    fast = config.models.filter or fast
    if catalog.is_free(default) and catalog.is_free(fast):
        cost = "free"
    elif config.budget.daily_usd is not None:
        cost = f"paid, up to ${config.budget.daily_usd:.2f} a day"
    else:
        hosted = any(catalog.split(model)[0] in HOSTED for model in (default, fast))
        cost = f"{'paid' if hosted else 'may be paid'}, with no budget set"
    summary = (
        f"Model: {default} ({why}; {cost}). Change it with --model or [models] default."
    )
    return Choice(default, fast, summary)


def _first_at_hand(config: CommonConfig, catalog: Catalog) -> tuple[str, str, str]:
    if model := config.models.default:
        return model, model, "as configured"
    for name, hosted in HOSTED.items():
        if name not in config.model_providers and catalog.key(name):
            why = "its key is in the environment"
            return f"{name}:{hosted.default}", f"{name}:{hosted.fast}", why
    if model := _ollama_model():
        return model, model, "found in Ollama"
    return EMBEDDED, EMBEDDED, "no key found, so a small model runs on this machine"


def _ollama_model() -> str | None:
    if not (os.environ.get("OLLAMA_HOST") or shutil.which("ollama")):
        return None
    import httpx
    import ollama

    try:
        client = ollama.Client(timeout=3)
        for name in filter(None, (entry.model for entry in client.list().models)):
            if "tools" in (client.show(name).capabilities or ()):
                return f"ollama:{name}"
    except (ConnectionError, ValueError, httpx.HTTPError, ollama.ResponseError) as e:
        log.info("Ollama did not answer: %s", e)
    return None
