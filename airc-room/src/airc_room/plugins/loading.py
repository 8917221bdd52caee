"""Imports one plugin, and holds it to the contract."""

import difflib
import importlib
import inspect
import logging
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import Any

from airc_core.errors import AircError, SetupError, describe
from airc_room.plugins.contract import PLUGIN_API_VERSION, Hooks

log = logging.getLogger(__name__)

_HOOKS = {
    name: inspect.signature(function)
    for name, function in vars(Hooks).items()
    if not name.startswith("_")
}


class Plugin:
    def __init__(self, name: str) -> None:
        """Raises SetupError unless the module `name` is a plugin for this airc."""
        self.name = name
        self._module = self._import()
        self._check_version()
        for attribute, value in vars(self._module).items():
            if attribute in _HOOKS:
                self._check_signature(attribute, value)
            elif getattr(value, "__module__", None) == name:
                self._check_spelling(attribute, value)

    def has(self, hook: str) -> bool:
        return hasattr(self._module, hook)

    def call(self, hook: str, *args: object, **keywords: object) -> Any:
        """The hook's result, or None if the plugin doesn't have it."""
        if not self.has(hook):
            return None
        try:
            return getattr(self._module, hook)(*args, **keywords)
        except AircError:
            raise
        except Exception as error:
            raise self.fault(f"{hook} failed: {_locate(error)}") from error

    def fault(self, problem: str) -> SetupError:
        return SetupError(f"Plugin '{self.name}': {problem}")

    def _import(self) -> ModuleType:
        if not all(part.isidentifier() for part in self.name.split(".")):
            raise self.fault("give a module's name, such as my_app.plugin, not a path.")
        try:
            return importlib.import_module(self.name)
        except ModuleNotFoundError as error:
            raise self.fault(
                f"there is no module '{error.name}'. Install it where airc is"
                " installed, or put its folder on PYTHONPATH."
            ) from error
        except Exception as error:
            raise self.fault(f"it can't be imported: {_locate(error)}") from error

    def _check_version(self) -> None:
        version = getattr(self._module, "PLUGIN_API_VERSION", None)
        line = f"PLUGIN_API_VERSION = {PLUGIN_API_VERSION}"
        if version is None:
            raise self.fault(f"it states no version. Add the line {line}.")
        if version != PLUGIN_API_VERSION:
            raise self.fault(
                f"it is written for version {version!r}, and this airc needs {line}."
                " Update the plugin, or use the airc that it was written for."
            )

    def _check_signature(self, hook: str, function: Callable[..., object]) -> None:
        _, *wanted = _HOOKS[hook].parameters.values()
        bare = inspect.Signature([p.replace(annotation=p.empty) for p in wanted])
        fault = self.fault(f"{hook} has the wrong form. Write: def {hook}{bare}")
        if inspect.iscoroutinefunction(function):
            raise fault
        keywords = {p.name: p for p in wanted if p.kind is p.KEYWORD_ONLY}
        positional = [p for p in wanted if p.name not in keywords]
        try:
            inspect.signature(function).bind(*positional, **keywords)
        except TypeError:
            raise fault from None

    def _check_spelling(self, attribute: str, value: object) -> None:
        if attribute.startswith("_") or not inspect.isfunction(value):
            return
        for hook in difflib.get_close_matches(attribute, _HOOKS, n=1, cutoff=0.85):
            if not self.has(hook):
                raise self.fault(
                    f"'{attribute}' is no hook. Rename it to '{hook}', or to"
                    f" '_{attribute}' if it is not meant as one."
                )


def _locate(error: Exception) -> str:
    log.error("A plugin failed", exc_info=error)
    what = f"{type(error).__name__}: {describe(error)}"
    if isinstance(error, SyntaxError):
        return what  # Its text names the place.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{what} ({frame.filename}, line {frame.lineno})."
