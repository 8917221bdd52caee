"""Requests that wait for a person's yes or no."""

from dataclasses import asdict, replace
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from airc_room.approvals import Approvals, Request, formatting, forms, prefixes
from airc_room.approvals.service import is_for, may_answer, may_grant
from airc_room.plugins.routes import Id
from airc_room.transports.web.routes.access import Person
from airc_room.transports.web.state import RequestContext

router = APIRouter(prefix="/api/approvals", tags=["approvals"])


class Approval(BaseModel, use_attribute_docstrings=True):
    always: bool = False
    """Also approve its like from now on, as the request's `reach` describes."""
    prefix: str = ""
    """With `always`: only plain commands that start with these words."""
    values: dict[str, Any] = {}
    """For a request that has `fields`, by their names."""


class Rejection(BaseModel):
    reason: str = ""


@router.get("")
async def list_approvals(context: Person) -> list[dict[str, Any]]:
    pending = await Approvals(context.room).pending(context.caller())
    return [_view(context, request) for request in pending]


@router.post("/{request_id}/approve")
async def approve(
    context: Person, request_id: Id, body: Approval | None = None
) -> dict[str, Any]:
    body = body or Approval()
    request = await Approvals(context.room).approve(
        context.caller(),
        request_id,
        always=body.always,
        prefix=body.prefix.strip(),
        values=body.values,
    )
    return _view(context, request)


@router.post("/{request_id}/reject")
async def reject(
    context: Person, request_id: Id, body: Rejection | None = None
) -> dict[str, Any]:
    caller, reason = context.caller(), body.reason if body else ""
    return _view(
        context, await Approvals(context.room).reject(caller, request_id, reason)
    )


@router.post("/{request_id}/withdraw")
async def withdraw(context: Person, request_id: Id) -> dict[str, Any]:
    """For the person for whom it was made."""
    request = await Approvals(context.room).take_back(context.caller(), request_id)
    return _view(context, request)


def _view(context: RequestContext, request: Request) -> dict[str, Any]:
    """`shown` has every argument in full, with hidden characters spelt out."""
    ask = request.ask
    shown = {
        "arguments": formatting.details(replace(ask, diff="", form={})),
        "diff": formatting.details(replace(ask, arguments={}, form={})),
    }
    scope = ask.scope if may_grant(context.caller(), request) else None
    return request.summary() | {
        "shown": shown,
        "fields": [asdict(field) for field in forms.fields_of(ask.form)],
        "may_answer": may_answer(context.caller(), request),
        "advice": ask.advice,
        "is_own": is_for(context.caller(), request),
        "is_previewed": ask.is_previewed,
        "reach": scope and formatting.reach(scope),
        "reach_of_prefix": scope and formatting.reach(replace(scope, command="")),
        "prefix": prefixes.suggested(scope.command) if scope else "",
    }
