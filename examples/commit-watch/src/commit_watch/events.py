"""What the producer, the room and the worker agree on."""

import re
from typing import Self

from pydantic import BaseModel, Field, field_validator

from bus import Envelope

COMMITS = "git/commits"
FIXES = "fixes"
"""The channel of jobs."""
FIXED = "git/fixed"
_LONGEST_TEXT = 12_000
_TYPE = "commit"
_VERSION = 1


class Commit(BaseModel):
    repo: str
    sha: str
    author: str
    subject: str
    patch: str
    """The ref of a blob with the commit's message and diff."""

    def envelope(self) -> Envelope:
        # With this key, a commit that is published again is not posted again.
        return Envelope(
            _TYPE,
            self.model_dump(),
            producer="commit-watch",
            schema_version=_VERSION,
            key=f"{self.repo}@{self.sha}",
        )

    @classmethod
    def of(cls, env: Envelope) -> Self:
        if (env.type, env.schema_version) != (_TYPE, _VERSION):
            raise ValueError(f"it is no {_TYPE} of version {_VERSION}")
        return cls.model_validate(env.payload)


class Fix(BaseModel):
    """A job. The repository, check and limits are the worker's own settings."""

    task: str

    def envelope(self) -> Envelope:
        return Envelope("fix", self.model_dump(), producer="commit-watch")


class Fixed(BaseModel):
    job: str
    status: str
    summary: str
    patch: str = Field("", pattern=r"^[\w:./-]{0,200}$")
    """The ref of a blob for `git apply`, if anything was changed."""
    preview: str = ""

    @field_validator("status", "summary", "preview")
    @classmethod
    def _short(cls, text: str) -> str:
        is_long = len(text) > _LONGEST_TEXT
        return text[:_LONGEST_TEXT] + "\n(The rest was cut.)" * is_long

    def envelope(self) -> Envelope:
        payload = self.model_dump()
        return Envelope("fixed", payload, producer="commit-watch", key=self.job)

    def text(self) -> str:
        text = f"Fix {self.status.replace('_', ' ')}: {self.summary}"
        if not self.patch:
            return text
        fence = "`" * max([3, *(len(r) + 1 for r in re.findall("`+", self.preview))])
        diff = f"{fence}diff\n{self.preview.rstrip()}\n{fence}"
        apply = f"commit-watch --patch {self.patch} | git apply"
        return f"{text}\n\n{diff}\nTo apply it: `{apply}`"
