"""Turns the name after `local:` into a GGUF on disk."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from airc_core.embedded.cache import cached_model, folder_for, is_first_part
from airc_core.errors import AircError
from airc_core.models.catalog import expand, is_path
from airc_core.supervision import Report

_QUANTIZATIONS = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")
_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")


def obtain(source: str, report: Report) -> Path:
    if is_path(source):
        path = expand(source)
        if path.is_file() and path.suffix != ".safetensors":
            return path
        if chosen := choose_gguf([str(file) for file in path.glob("*.gguf")]):
            return Path(chosen[-1])
        source = str(path.parent if path.is_file() else path)
    folder = folder_for(source)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if ready := cached_model(source):
            return ready
        if is_path(source):
            return _convert(Path(source), folder, report)
        return _from_hub(source, folder, report)


def choose_gguf(names: Sequence[str]) -> list[str]:
    """The files of the best model among `names`, with its first part last."""

    def rank(name: str) -> tuple[list[bool], str]:
        return [kind not in name.lower() for kind in _QUANTIZATIONS], name

    def stem(name: str) -> str:
        return re.sub(r"-\d{5}-of-", "", name)

    models = [n for n in names if n.endswith(".gguf") and "mmproj" not in n]
    best = min((n for n in models if is_first_part(Path(n))), key=rank, default="")
    return sorted((n for n in models if stem(n) == stem(best)), reverse=True)


def _from_hub(source: str, folder: Path, report: Report) -> Path:
    from airc_core import hub
    from airc_core.embedded.convert import read_settings

    parts = source.split("/")
    repo, wanted = "/".join(parts[:2]), "/".join(parts[2:])
    files = {f.path: f for f in hub.list_files(repo) if f.path.startswith(wanted)}
    if chosen := choose_gguf(list(files)):
        hub.download(repo, [files[name] for name in chosen], folder, report)
        return folder / Path(chosen[-1]).name
    weights = [name for name in files if re.fullmatch(r"model[^/]*\.safetensors", name)]
    if not weights or not set(_SETTINGS) <= set(files):
        raise AircError("it holds neither a GGUF nor safetensors with a tokenizer")
    raw = folder / "safetensors"
    # The small files first: they tell whether the weights are worth fetching.
    hub.download(repo, [files[name] for name in _SETTINGS], raw, lambda _: None)
    read_settings(raw)
    hub.download(repo, [files[name] for name in weights], raw, report)
    model = _convert(raw, folder, report)
    shutil.rmtree(raw)
    return model


def _convert(weights: Path, folder: Path, report: Report) -> Path:
    from airc_core.embedded.convert import convert

    report("Converting the model for llama.cpp. This happens once.")
    convert(weights, folder / "model.part")
    return (folder / "model.part").replace(folder / "model.gguf")
