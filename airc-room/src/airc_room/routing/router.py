"""The stages of routing, in order: addresses, then the coordinator."""

import logging
import re
from collections.abc import Container

from airc_core.errors import describe
from airc_core.models.pool import ModelPool
from airc_core.supervision import Report
from airc_room.messages import Decision, Kind, Message
from airc_room.prompts import Prompts
from airc_room.routing.addresses import addressed
from airc_room.routing.config import OrchestratorConfig
from airc_room.routing.coordinator import Coordinator
from airc_room.routing.scene import Scene

log = logging.getLogger(__name__)


def addressees(message: Message, handles: Container[str]) -> list[str]:
    """Whom a message addresses. The text of an announcement or event is only data."""
    named = [message.to] if message.to and message.to in handles else []
    if message.kind in (Kind.HUMAN, Kind.AGENT):
        named += addressed(message.text, handles)
    return list(dict.fromkeys(named))


class Router:
    def __init__(
        self,
        pool: ModelPool,
        prompts: Prompts,
        config: OrchestratorConfig,
        report: Report,
    ) -> None:
        self._coordinator = Coordinator(pool, prompts, config)
        # A model small enough to embed picks everybody or nobody.
        self._can_coordinate = not pool.choice.fast.startswith("local:")
        self._report = report
        self._is_down = False

    async def decide(self, scene: Scene) -> Decision:
        """Never raises: a stage that fails means silence."""
        if named := addressees(scene.last, scene.candidates):
            return Decision(tuple(named), "address", "addressed by name")
        if not scene.candidates:
            return Decision((), "rule", "no other agent is here to answer")
        decision = await self._coordinate(scene)
        if scene.last.kind is not Kind.SYSTEM:
            return decision
        if decision.repliers:
            return Decision(decision.repliers[:1], decision.stage, decision.reason)
        reason = f"the nearest description takes an announcement ({decision.reason})"
        return Decision((_nearest(scene),), "rule", reason)

    async def _coordinate(self, scene: Scene) -> Decision:
        if not self._can_coordinate:
            return Decision((), "rule", "the embedded model answers only if addressed")
        try:
            decision = await self._coordinator.decide(scene)
        except Exception as error:
            reason = f"The coordinator failed: {describe(error)}"
            log.warning("%s", reason, exc_info=not self._is_down)
            if not self._is_down:
                self._report(f"{reason} Only addressed messages are answered.")
            self._is_down = True
            return Decision((), "coordinator", reason)
        self._is_down = False
        return decision


def _nearest(scene: Scene) -> str:
    """The persona whose description shares most words; of equals, the first."""

    def words(text: str) -> set[str]:
        return set(re.findall(r"\w{4,}", text.lower()))

    said, personas = words(scene.last.text), scene.candidates
    return max(personas, key=lambda h: len(said & words(personas[h].description)))
