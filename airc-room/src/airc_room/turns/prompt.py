"""The second step of a turn: from its inputs to what the model reads. It has no I/O."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

from airc_core.agent.conversation import Input
from airc_core.sizes import clip, tokens
from airc_room.domain.messages import Kind, heard_source, source_of
from airc_room.prompts import Prompts, transcript
from airc_room.routing.bursts import wants_own_reply
from airc_room.text import excerpt
from airc_room.turns.inputs import Inputs, Said, Setting, share_of
from airc_room.turns.replies import DECLINE

_FRAME_TOKENS = 5
_MOST_NAMES = 30
_TIME_STEP = 600
"""An entry has its time if it is older than this, and the first of such a span."""


def build_prompt(
    inputs: Inputs, prompts: Prompts, has_heard: Callable[[str], bool]
) -> list[Input]:
    """What is added to the persona's history. `has_heard` says what that holds."""
    *earlier, last = _transcript(inputs, prompts)
    about_thread = "" if inputs.setting.is_small else _thread_note(inputs, prompts)
    is_news = about_thread and not has_heard(about_thread)
    context = [
        Input(each.text, [*map(source_of, each.quotes), *inputs.borrowed])
        for each in inputs.context
        if each.is_repeated or not has_heard(each.text)
    ]
    return [
        *([Input(about_thread)] if is_news else []),
        *earlier,
        Input(_time_note(inputs, prompts)),
        *context,
        last,
        *_instructions(inputs, prompts),
    ]


def build_news(setting: Setting, said: Sequence[Said], prompts: Prompts) -> list[Input]:
    """What is added to the history in mid-turn."""
    share = share_of(setting.window, is_last=False) // len(said)
    entries = [_entry(each, share, prompts, **_later(setting, each)) for each in said]
    return [
        *(
            replace(entry, sources=[*entry.sources, heard_source(each.seq)])
            for entry, each in zip(entries, said, strict=True)
        ),
        Input(prompts.render("news")),
    ]


def _later(setting: Setting, said: Said) -> dict[str, str]:
    is_new = not said.is_edit and said.message.kind is Kind.HUMAN
    has_turn = is_new and wants_own_reply(said.message, setting.persona.handle)
    return {"answer": "later"} if has_turn else {}


def _instructions(inputs: Inputs, prompts: Prompts) -> list[Input]:
    setting, trigger = inputs.setting, inputs.setting.context.trigger
    if inputs.follow_up:
        return [Input(inputs.follow_up, [source_of(trigger.id)])]
    if setting.against:
        text = prompts.render("objection", id=setting.against, decline=DECLINE)
        return [Input(text)]
    if setting.must_answer or trigger.kind is Kind.SYSTEM or setting.is_small:
        return []
    return [Input(prompts.render("may_decline", decline=DECLINE))]


def _transcript(inputs: Inputs, prompts: Prompts) -> list[Input]:
    """The messages, cut to the end that fits."""
    entries: list[Input] = []
    is_whole = inputs.is_whole
    budget = inputs.setting.window // 2  # The rest is for its prompt, tools and answer.
    for n, said in reversed(list(enumerate(inputs.said))):
        before = inputs.said[n - 1] if n else None
        share = share_of(inputs.setting.window, is_last=not entries)
        entry = _entry(said, share, prompts, **_time(inputs, said, before))
        budget -= tokens(entry.text) + _FRAME_TOKENS
        if entries and budget < 0:
            is_whole = False
            break
        entries.append(entry)
    entries += [] if is_whole else [Input(prompts.render("left_out"))]
    return entries[::-1]


def _time(inputs: Inputs, said: Said, before: Said | None) -> dict[str, str]:
    ts = said.message.ts
    follows_closely = (
        before is not None
        and not before.is_edit
        and before.message.ts // _TIME_STEP == ts // _TIME_STEP
    )
    is_telling = ts < inputs.now - _TIME_STEP and not follows_closely
    return {"time": transcript.when(ts, inputs.zone)} if is_telling else {}


def _entry(said: Said, share: int, prompts: Prompts, **details: str) -> Input:
    """In at most about `share` tokens."""
    message, files = said.message, said.files
    sources = [source_of(message.id)]
    if target := said.replied_to:
        sources.append(source_of(target.id))
        if target.kind is not Kind.NOTICE:
            quoted = excerpt(target.full_text, transcript.QUOTED_CHARS)
            details["replying_to"] = f"{target.sender}: {quoted}"
    file_tokens = sum(tokens(file.text) + 1 for file in files)
    words = clip(message.text, max(share - file_tokens, share // 2))
    text = "\n\n".join(filter(None, [words, *(file.text for file in files)]))
    shown = replace(message, text=text, attachments=())
    # Its parts are cut to fit already. Cutting the whole could open a file's fence.
    line = transcript.entry(shown, tokens(text), **details)
    line = f"{prompts.render('edited')}\n{line}" if said.is_edit else line
    return Input(line, sources, [file.picture for file in files if file.picture])


def _time_note(inputs: Inputs, prompts: Prompts) -> str:
    def now_in(zone: tzinfo) -> str:
        now = datetime.fromtimestamp(inputs.now, zone)
        return f"{now:%A, %Y-%m-%d, %H:%M} in {zone} (UTC{now:%:z})"

    asker, theirs = inputs.asker, ""
    zone = ZoneInfo(asker.timezone) if asker.timezone else inputs.zone
    # A browser's UTC is a server's Etc/UTC.
    if str(zone).removeprefix("Etc/") != str(inputs.zone).removeprefix("Etc/"):
        theirs = f" For {asker.name} it is {now_in(zone)}."
    return prompts.render("now", now=now_in(inputs.zone), asker=theirs)


def _thread_note(inputs: Inputs, prompts: Prompts) -> str:
    """It changes seldom, so a persona needs it only if it differs from the last."""
    people = sorted(list(dict.fromkeys(inputs.people))[:_MOST_NAMES])
    return prompts.render(
        "thread",
        id=inputs.setting.context.thread.id,
        title=_quoted(inputs.title),
        people=", ".join(map(_quoted, people)),
        outside=", ".join(inputs.outside_agents[:_MOST_NAMES]),
    )


def _quoted(text: str) -> str:
    return transcript.quote(json.dumps(excerpt(text, 200), ensure_ascii=False))
