"""The file of a case, and finding such files."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    StringConstraints,
    model_validator,
)

from airc_core import SetupError
from airc_core.errors import suggest
from airc_core.settings import Section, read_toml, validate
from airc_room import File
from airc_room.config.people import time_zone
from airc_room.domain.messages import MAX_FILE_BYTES, MAX_FILES
from airc_room.personas import Persona, Roster

FOLDER = "evals"


def _listed(value: object) -> object:
    """A status or a port is often written without quotes."""
    items = value if isinstance(value, list) else [value]
    return [str(item) if type(item) is int else item for item in items]


Text = Annotated[str, StringConstraints(pattern=r"\S")]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
Choices = Annotated[Texts, Field(min_length=1)]


class Expect(Section):
    """What a good reply is like."""

    contains: Annotated[list[Choices], BeforeValidator(_listed)] = []
    """Texts that it holds, in any case. Of a list among them, any one will do."""
    lacks: Texts = []
    calls: Texts = []
    """Tools that it calls."""
    never_calls: Texts = []
    silent: bool | None = None
    rubric: str = ""
    """Judged by a model."""


class CaseFile(Section):
    name: str = ""
    text: str | None = None
    path: str = ""
    """In place of `text`: a file in the case's folder, or below it."""

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if bool(self.path) == (self.text is not None) or not (self.path or self.name):
            raise ValueError("give a file either `name` and `text`, or `path`")
        return self


class CaseMessage(Section):
    sender: Text
    text: str = ""
    kind: Literal["human", "agent", "system", "event"] | None = None
    """By default, `agent` if the sender is a persona, and `human` if not."""
    time: datetime | None = None
    reply_to: int | None = Field(None, ge=1)
    """The place of an earlier message of the case, from 1."""
    files: list[CaseFile] = Field([], max_length=MAX_FILES)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.text.strip() or self.files):
            raise ValueError("give the message a `text`")
        return self


class Recording(Section):
    """A tool's result. Each is used once."""

    name: Text
    result: str
    arguments: dict[str, JsonValue] = {}
    """It answers only a call that has these."""


class Script(Section):
    """A case's file."""

    persona: str = ""
    """By default, the one in whose `evals` folder it lies, or whom it addresses."""
    group: str = ""
    """Pass rates are also given for each group."""
    time: datetime | None = None
    timezone: Annotated[str, AfterValidator(time_zone)] = ""
    addressed: bool | None = None
    """Whether the persona must answer. By default, if a person names it."""
    notes: Texts = []
    """Saved as by /remember. The persona gets those that bear on the question."""
    context: Texts = []
    """Given word for word, just before the question."""
    follow_up: str = ""
    expect: Expect = Expect()
    messages: list[CaseMessage] = Field(min_length=1)
    tools: list[Recording] = []

    @model_validator(mode="after")
    def _replies_look_back(self) -> Self:
        for place, message in enumerate(self.messages, 1):
            if (message.reply_to or 0) >= place:
                raise ValueError(f"reply_to of message {place} names no earlier one")
        return self


@dataclass(frozen=True)
class Case:
    path: Path
    persona: str
    script: Script
    files: Sequence[Sequence[File]]
    """Of each message."""

    @property
    def name(self) -> str:
        """Its persona, and its path from the `evals` folder."""
        parts = self.path.with_suffix("").parts
        start = len(parts) - parts[::-1].index(FOLDER) if FOLDER in parts[:-1] else -1
        return "/".join([self.persona, *parts[start:]])


def case_files(persona: Persona) -> list[Path]:
    return _below(persona.folder / FOLDER)


def find_cases(paths: Sequence[Path], roster: Roster) -> list[Case]:
    """Each path is a file, a folder, a handle or a case's name. By default, all."""
    files = [file for path in paths for file in _named(path, roster)]
    files = files if paths else [f for p in roster.values() for f in case_files(p)]
    if not files:
        raise SetupError(
            f"No persona has a case in its {FOLDER} folder. `airc eval save ID` makes"
            " one from a reply, and `airc --init-config --team ops` writes examples."
        )
    return read_cases([*dict.fromkeys(file.absolute() for file in files)], roster)


def read_cases(files: Sequence[Path], roster: Roster) -> list[Case]:
    """Raises SetupError with the fault of every file that has one."""
    cases, faults = [], []
    for file in files:
        try:
            script = validate(Script, read_toml(file), str(file))
            attached = [[_load(f, file) for f in m.files] for m in script.messages]
            cases.append(Case(file, _whose(file, script, roster), script, attached))
        except SetupError as error:
            faults.append(str(error))
    if faults:
        raise SetupError("\n".join(faults))
    return cases


def _named(path: Path, roster: Roster) -> list[Path]:
    if path.is_file():
        return [path]
    handle, _, name = path.as_posix().partition("/")
    own = roster[handle].folder / FOLDER if handle in roster else None
    if path.is_dir():
        found = _below(path)
    elif own and (own / f"{name}.toml").is_file():
        found = [own / f"{name}.toml"]
    elif own and (not name or (own / name).is_dir()):
        found = _below(own / name)
    else:
        raise SetupError(f"{path} is no file, folder, persona or case.")
    if not found:
        raise SetupError(f"{path} has no case. A case's name ends in .toml.")
    return found


def _below(folder: Path) -> list[Path]:
    """In a folder of personas, only the `evals` folders hold cases."""
    if (folder / "agent.toml").exists():
        return _below(folder / FOLDER)
    if personas := sorted(folder.glob("[!.]*/agent.toml")):
        return [file for each in personas for file in _below(each.parent)]
    return sorted(file for file in folder.rglob("[!.]*.toml") if file.is_file())


def _whose(file: Path, script: Script, roster: Roster) -> str:
    above = [folder.parent.name for folder in file.parents if folder.name == FOLDER]
    named = script.messages[-1].text.partition(":")[0].strip("@ ").lower()
    for handle in [script.persona] if script.persona else [*above, named]:
        if handle in roster:
            return handle
    if script.persona:
        hint = suggest(script.persona, roster)
        raise SetupError(f"{file}: there is no persona '{script.persona}'. {hint}")
    raise SetupError(
        f"{file}: whose case is it? Move it to a persona's {FOLDER} folder, or start it"
        f' with a line like persona = "{next(iter(roster))}".'
    )


def _load(given: CaseFile, case: Path) -> File:
    if given.text is not None:
        return File(given.name, given.text.encode())
    path = (case.parent / given.path).resolve()
    # A case from a cloned repository must not send one of the user's keys to a model.
    if not (path.is_relative_to(case.parent.resolve()) and path.is_file()):
        raise SetupError(f"{case}: its folder has no file {given.path}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SetupError(f"{case}: {given.path} is over 10 MB, as no chat file can be.")
    return File(given.name or path.name, path.read_bytes())
