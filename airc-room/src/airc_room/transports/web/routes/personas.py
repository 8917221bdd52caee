"""Writing personas, and trying who would answer a message."""

from dataclasses import replace
from typing import Literal, TypedDict

from fastapi import APIRouter
from pydantic import BaseModel, Field

from airc_core import AircError
from airc_core.errors import suggest
from airc_core.settings import read_toml
from airc_room.domain.messages import Kind, Message
from airc_room.personas import Persona, editing
from airc_room.personas.roster import Text
from airc_room.text import storable
from airc_room.transports.web.routes.access import Operator
from airc_room.transports.web.state import RequestContext
from airc_room.transports.web.tokens import TokenOwner, TokenScope, check_name

router = APIRouter(prefix="/api", tags=["personas"])


class PersonaForm(BaseModel):
    """The keys of agent.toml that the page edits, and system.md. Others are kept."""

    description: Text
    prompt: str = ""
    examples: list[Text] = []
    model: str = ""
    catch_all: bool = False
    tool_groups: list[str] = []
    roles: list[Literal["admin", "member", "guest"]] = []
    people: list[Text] = []


class PersonasView(TypedDict):
    personas: dict[str, PersonaForm]
    tool_groups: list[str]


class Trial(BaseModel, use_attribute_docstrings=True):
    text: Text = Field(max_length=10_000)
    unsaved: dict[str, PersonaForm] = {}
    """By handle. They stand in for the saved ones."""


class TrialView(TypedDict):
    repliers: list[str]
    stage: str
    reason: str
    scores: dict[str, float]


@router.get("/personas")
async def list_personas(context: Operator) -> PersonasView:
    room = context.room
    groups = room.toolset.groups - {"everyone"} if room.ready.is_set() else set()
    forms = {
        handle: PersonaForm.model_validate(
            read_toml(persona.folder / "agent.toml") | {"prompt": persona.system_prompt}
        )
        for handle, persona in room.roster.items()
    }
    return PersonasView(personas=forms, tool_groups=sorted(groups))


@router.put("/personas/{handle}", status_code=204)
async def save_persona(context: Operator, handle: str, body: PersonaForm) -> None:
    """Writes its files. It takes effect at once."""
    if handle not in context.room.roster:
        taken = [owner.name.casefold() for owner in await context.web.tokens.all()]
        taken += [person.name.casefold() for person in context.room.people]
        check_name(TokenOwner(handle, TokenScope.AGENT), taken)
    await _check_people(context, handle, body.people)
    keys = body.model_dump(exclude={"prompt"})
    editing.save(context.room.roster, handle, keys, body.prompt)
    context.web.tell_pages()


@router.delete("/personas/{handle}")
async def delete_persona(context: Operator, handle: str) -> dict[str, str]:
    """Its files are kept, in the hidden `folder` that the answer names."""
    folder = editing.delete(context.room.roster, handle)
    context.web.tell_pages()
    return {"folder": str(folder)}


@router.post("/routing/trial")
async def try_routing(context: Operator, body: Trial) -> TrialView:
    """Who would answer it as a thread's first message. It may cost a model call."""
    room, personas = context.room, dict(context.room.roster)
    if not room.ready.is_set():
        raise AircError("The agents are still starting. Try again in a moment.")
    for handle, form in body.unsaved.items():
        personas[handle] = replace(
            personas.get(handle, Persona(handle, "", display_name=handle)),
            description=storable(" ".join(form.description.split())),
            examples=tuple(map(storable, form.examples)),
            catch_all=form.catch_all,
        )
    message = Message(1, 0, context.person.name, Kind.HUMAN, storable(body.text))
    decision = await room.try_routing(message, dict(sorted(personas.items())))
    return TrialView(
        repliers=list(decision.repliers),
        stage=decision.stage,
        reason=decision.reason,
        scores=dict(decision.scores),
    )


async def _check_people(context: RequestContext, handle: str, names: list[str]) -> None:
    """An account can't be checked, and a name that is saved already may stay."""
    room, known = context.room, set[str]()
    for person in [*room.people, *await room.hooks.local_people()]:
        known |= {person.name, *(a.removeprefix("web:") for a in person.accounts)}
    saved = room.roster[handle].people if handle in room.roster else ()
    allowed = {name.casefold() for name in (*known, *saved)}
    for name in names:
        if ":" not in name and name.casefold() not in allowed:
            hint = suggest(name, [each for each in known if ":" not in each])
            raise AircError(f"Nobody here is called '{name[:40]}'. {hint}")
