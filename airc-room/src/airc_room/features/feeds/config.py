"""The [[airc.feeds]] tables."""

from functools import partial
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from airc_core import Section
from airc_room.config.bus import DIGEST_AFTER, passing
from airc_room.config.tables import Table
from airc_room.domain.messages import LOCAL
from airc_room.features.feeds import templates
from bus.names import checked, split_topic

Preset = Literal["github", "gitlab", "alertmanager", "grafana"]


def _check_jinja(source: str, *, is_expression: bool = False) -> None:
    if source:
        from airc_room.features.feeds.jinja import check

        check(source, is_expression=is_expression)


class FeedConfig(Section):
    """Posts a topic's events in the room. Repeat the table for more topics."""

    topic: Annotated[str, passing(split_topic)] = Field(examples=["ci/builds"])
    """domain/topic."""
    preset: Literal["", Preset] = Field("", examples=["alertmanager"])
    """github, gitlab, alertmanager or grafana. It gives the text and the thread, and
    knows which events wake no agent."""
    when: Annotated[str, passing(partial(_check_jinja, is_expression=True))] = Field(
        "", examples=["status == 'firing'"]
    )
    """A Jinja expression over the payload. An event that fails it is passed over."""
    template: Annotated[str, passing(_check_jinja)] = ""
    """The text in Jinja, such as "{{ job.name }} is {{ status }}"."""
    kind: Literal["system", "event"] = "system"
    """system: one persona takes each. event: the router decides whether any does."""
    focus: str = ""
    """When set, the fast model drops the events that don't bear on it."""
    follow_up: str = ""
    """A prompt for the persona that takes it."""
    to: str = LOCAL
    """local, or a space of a transport that is on: slack:#ops, matrix:<room>."""
    text: Annotated[str, passing(templates.check)] = ""
    """In place of `template`, plain fields: "{job.name} is {status}". With neither,
    the payload's "text", or else its JSON."""
    thread_key: Annotated[str, passing(templates.check)] = ""
    """Written like `template` or `text`. Events with one key share a thread."""
    job: Annotated[str, passing(_check_jinja)] = ""
    """A task in Jinja. An event that wakes a persona also asks to start this job."""
    log: str = Field(
        "", examples=['gh run view "$AIRC_RUN" --repo "$AIRC_REPO" --log-failed']
    )
    """A shell command that prints a failed run's log, which is posted with it."""
    digest_after: int = Field(DIGEST_AFTER, ge=1, le=100)
    """When more events than this are waiting, in the topic or for their turns, the new
    ones are posted as one digest."""
    daily_usd: float | None = Field(None, ge=0, examples=[2.0])
    """The most that its triage and its turns may cost in a day."""
    name: Annotated[str, passing(lambda name: name and checked(name))] = ""
    """Names its cursor. By default feed, then feed-2 for a topic's second feed."""

    @property
    def has_jinja_key(self) -> bool:
        """In a feed that could be from release 0.1, `{{` stands for a brace."""
        uses_jinja = self.template or self.when or self.preset or self.job
        return bool(uses_jinja) and "{{" in self.thread_key

    @model_validator(mode="after")
    def _has_one_text(self) -> Self:
        if self.template and self.text:
            raise ValueError("Set `template` or `text`, not both")
        _check_jinja(self.thread_key if self.has_jinja_key else "")
        return self


FEEDS = Table("airc.feeds", list[FeedConfig], [])
