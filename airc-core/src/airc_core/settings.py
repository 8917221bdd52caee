"""Reads the files that users edit, with errors that name the place and the fix."""

import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from airc_core.errors import SetupError, suggest

_NOT_TEXT = "is not UTF-8 text. Save it as UTF-8."


class Section(BaseModel):
    """A TOML table. The docstring under each field is its documentation."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        defer_build=True,
    )


def one_or_many(value: object) -> object:
    """A validator for a list that may also be written as its only string."""
    return [value] if isinstance(value, str) else value


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SetupError(f"{path} {_NOT_TEXT}") from None
    except OSError as error:
        raise SetupError(f"Can't read {path}: {error.strerror}.") from None
    if "\0" in text:
        raise SetupError(f"{path} {_NOT_TEXT}")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    # With a final newline, a fault on the last line is still reported by line.
    text = read_text(path) + "\n"
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        last = f"line {len(text.rstrip().splitlines())}, the end of the file"
        where = str(error).replace("end of document", last)
        raise SetupError(
            f"{path} is not valid TOML: {where}.{_lookalike(text, where)}"
        ) from None


def validate[T: BaseModel](model: type[T], data: Mapping[str, Any], source: str) -> T:
    """`data` as `model`, or a SetupError about its first fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        fault = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        raise SetupError(f"{source}: {_explain(model, fault)}") from None


def table_of(annotation: Any) -> type[BaseModel] | None:
    """The model in an annotation such as `M`, `M | None` or `dict[str, M]`."""
    if get_origin(annotation) is None:
        is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
        return annotation if is_model else None
    return next(filter(None, map(table_of, get_args(annotation))), None)


def _lookalike(text: str, where: str) -> str:
    """Names the character at a fault, if it is one that pasting brings in."""
    if place := re.search(r"line (\d+), column (\d+)", where):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii() or found == "`":
            name = unicodedata.name(found, "hidden character").lower()
            return f" There is a {name} there: remove it, or type it plainly."
    return ""


def _explain(root: type[BaseModel], fault: ErrorDetails) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        *parents, name = fault["loc"]
        return f"unknown key '{key}'. {_hint(_table_at(root, parents), str(name))}"
    if fault["type"] == "missing":
        return f"the key '{key}' is required. Add it."
    if fault["type"] == "model_type":
        return f"'{key}' must be a table, written [{key}]."
    if fault["type"] in ("list_type", "tuple_type"):
        if isinstance(fault["input"], dict):
            return f"'{key}' is a list of tables. Write each as [[{key}]]."
        return f"'{key}' must be a list. Put its values in [ ], with commas between."
    message = fault["msg"].removeprefix("Value error, ").rstrip(".?")
    end = "?" if fault["msg"].endswith("?") else "."
    return f"{key}: {message}{end}" if key else message + end


def _table_at(model: type[BaseModel], path: Sequence[str | int]) -> type[BaseModel]:
    for step in path:
        if field := model.model_fields.get(str(step)):
            model = table_of(field.annotation) or model
    return model


def _hint(table: type[BaseModel], name: str) -> str:
    for parent, field in table.model_fields.items():
        child = table_of(field.annotation)
        if child and name in child.model_fields:
            return f"It belongs in the '{parent}' table."
    return suggest(name, table.model_fields)
