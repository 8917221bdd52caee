"""Which scopes open a route. The guard has already checked the token itself."""

from typing import Annotated, Any

from fastapi import Depends, HTTPException, Path, Request
from fastapi.security import HTTPBearer

from airc_room.store.log import NEWEST
from airc_room.transports.web.site import Visit
from airc_room.transports.web.tokens import Holder, Scope, check_name

BEARER = Depends(HTTPBearer(auto_error=False))
"""Only names the scheme in the OpenAPI document."""


def require(request: Request, *scopes: Scope) -> Visit:
    visit: Visit = request.state.visit
    if not (visit.holder.is_operator or visit.holder.scope in scopes):
        scope = visit.holder.scope
        raise HTTPException(403, f"A token with the scope '{scope}' can't do that.")
    return visit


def _open_to(*scopes: Scope) -> Any:
    async def admit(request: Request, _: Annotated[object, BEARER]) -> Visit:
        return require(request, *scopes)

    return Depends(admit)


Operator = Annotated[Visit, _open_to()]
Person = Annotated[Visit, _open_to(Scope.TEAMMATE)]
Member = Annotated[Visit, _open_to(Scope.TEAMMATE, Scope.AGENT)]
Monitor = Annotated[Visit, _open_to(Scope.METRICS)]
Id = Annotated[int, Path(ge=0, le=NEWEST)]


async def outside_agent(request: Request) -> Visit:
    """Whatever token opens /mcp, it has only an agent's rights there."""
    visit = require(request, Scope.AGENT, Scope.RELAY)
    site, holder = visit.site, visit.holder
    if holder.scope is not Scope.AGENT:
        holder = Holder(request.query_params.get("name", "agent"), Scope.AGENT)
        others = [h for h in await site.tokens.all() if h.scope is not Scope.AGENT]
        check_name(holder, [*site.room.roster, *(h.name.casefold() for h in others)])
    await site.outsiders.join(holder.name)
    return Visit(site, holder)
