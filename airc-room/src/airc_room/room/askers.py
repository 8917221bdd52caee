"""The people who drive an exchange. Its turns may do only what all of them may."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from airc_room.domain.messages import OPERATOR, Kind, Message
from airc_room.domain.people import Person, Role
from airc_room.personas import Persona, Roster
from airc_room.room.limits import is_person
from airc_room.room.people import People
from airc_room.room.rights import may_ask
from airc_room.store import Store, hands


@dataclass(frozen=True)
class Askers:
    people: list[Person]
    """Whoever began the exchange, and those who have had a hand in it. A feed or a
    schedule is none of them, since the operator has set it up."""
    payer: str
    """The id of whoever began the exchange, or took it up again."""
    _first_account: str
    _roster: Roster

    @classmethod
    async def read(
        cls, store: Store, people: People, roster: Roster, message: Message
    ) -> Self:
        start = await store.log.start_of(message)
        helpers = [
            (people.find(account, name), pays)
            for account, name, pays in await hands.of_exchange(
                store.reads, message.exchange
            )
        ]
        everybody = [*_began(start, people), *(person for person, _ in helpers)]
        payers = (person for person, pays in helpers if pays)
        payer = next(payers, people.author(start or message)).id
        return cls(everybody, payer, start.account if start else "", roster)

    @cached_property
    def owner(self) -> Person:
        """On whose behalf its turns make what lasts, such as a timer.

        That is the payer, unless another asker has fewer rights. A feed or a schedule
        comes as a person with no name.
        """

        def rights(person: Person) -> tuple[bool, int, bool]:
            personas = sum(may_ask(person, each) for each in self._roster.values())
            return person.role is not Role.GUEST, personas, person.id != self.payer

        source = Person("", frozenset(), account=self._first_account)
        return min(self.people, key=rights, default=source)

    @property
    def others(self) -> str:
        """The accounts of all but the owner, to keep and to give to `hands.add_all`."""
        others = {each.account for each in self.people if each.id != self.owner.id}
        return " ".join(sorted(others))

    def may_ask(self, persona: Persona) -> bool:
        return all(may_ask(person, persona) for person in self.people)


def _began(start: Message | None, people: People) -> list[Person]:
    if start is None:  # It was pruned, so its author's rights are not known.
        return [Person("", frozenset(), Role.GUEST)]
    if start.kind not in (Kind.SYSTEM, Kind.EVENT):
        return [people.author(start)]
    is_a_persons = start.account == OPERATOR or is_person(start.account)
    return [people.of_account(start.account)] if is_a_persons else []
