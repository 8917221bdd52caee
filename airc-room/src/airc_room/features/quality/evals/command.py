"""`airc eval`, and `airc eval save`."""

import asyncio
import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

from airc_core import AircError, SetupError
from airc_core.errors import describe
from airc_core.models.catalog import Catalog
from airc_core.settings import validate
from airc_room import Room, encoder
from airc_room.features.quality import versions
from airc_room.features.quality.evals import output, saving
from airc_room.features.quality.evals.case import Case, Expect, find_cases
from airc_room.features.quality.evals.results import Result
from airc_room.personas import Persona
from airc_room.plugins.setup import Setup, database_of, setup_of
from airc_room.room.caller import number
from airc_room.text import inert

_MOST_REPEATS = 100
_EXPECTED = ("contains", "lacks", "calls", "rubric", "silent")


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "airc eval [PATH ...] [options]\n       airc eval save ID [options]"
    text = "a file, a folder, a handle, or a name such as db/slow (default: all cases)"
    parser.add_argument("paths", nargs="*", metavar="PATH", help=text)
    add = parser.add_argument_group("running").add_argument
    add("--repeat", type=int, default=1, metavar="N", help="run each case N times")
    add("--vs-model", metavar="ID", help="compare with this model")
    add("--vs-version", type=int, metavar="N", help="compare with this version")
    add("--judge", metavar="ID", help="the model that judges rubrics")
    add("--junit", type=Path, metavar="F", help="also write JUnit XML to this file")
    add = parser.add_argument_group("saving: what a good reply is like").add_argument
    add("--contains", action="append", metavar="TEXT", help="it holds this")
    add("--lacks", action="append", metavar="TEXT", help="it does not hold this")
    add("--calls", action="append", metavar="TOOL", help="it calls this tool")
    add("--rubric", metavar="TEXT", help="a model judges it by this")
    add("--silent", action="store_true", default=None, help="there is none")


async def run(args: Namespace) -> int:
    database_of(args)
    setup = setup_of(args)
    expected = {k: v for k in _EXPECTED if (v := getattr(args, k)) is not None}
    if args.paths[:1] == ["save"]:
        return await _save(setup, args, validate(Expect, expected, "airc eval save"))
    if expected:
        raise SetupError(f"--{next(iter(expected))} goes with `airc eval save ID`.")
    if not 1 <= args.repeat <= _MOST_REPEATS:
        raise SetupError(f"--repeat takes a number from 1 to {_MOST_REPEATS}.")
    if args.junit and not args.junit.parent.is_dir():
        raise SetupError(f"--junit: there is no folder {args.junit.parent}.")
    setup.check()
    for model in filter(None, (args.vs_model, args.judge)):
        Catalog(setup.config).check(model)
    cases = find_cases([Path(path).expanduser() for path in args.paths], setup.roster)
    return await _run_cases(setup, args, cases)


async def _save(setup: Setup, args: Namespace, expect: Expect) -> int:
    if len(args.paths) != 2:
        raise SetupError("Give the id of one agent's reply: airc eval save 12.")
    async with setup.open_store() as store:
        room = setup.build_room(store)
        operator = room.people.operator()
        reply = await store.view(operator.audience).message(number(args.paths[1]))
        path = await saving.save(room, operator, reply, expect)
    print(json.dumps({"path": str(path)}) if args.json else f"Wrote {path}")
    _say(saving.NOTICE)
    if expect == Expect():
        _say("Say under [expect] what a good reply is like. Until then, any passes.")
    return 0


async def _run_cases(setup: Setup, args: Namespace, cases: list[Case]) -> int:
    from airc_core.models.choice import choose
    from airc_core.models.pool import ModelPool
    from airc_room.domain.events import Reported
    from airc_room.features.quality.evals.running import Plan, Variant, run_plan
    from airc_room.plugins.toolset import build_toolset

    # A fallback's answer would be put down to the model that it stood in for.
    models = setup.config.models.model_copy(update={"fallback": []})
    config = setup.config.model_copy(update={"models": models})
    choice = await asyncio.to_thread(choose, config)
    if config.airc.orchestrator.router != "model":
        await asyncio.to_thread(_get_encoder)
    results, problem = list[Result](), ""
    async with setup.open_store() as store:
        room = setup.build_room(store)
        room.models = ModelPool(config, choice, store.ledger, _say, room.limits)
        toolset = build_toolset(setup, room)
        sides = await _sides(room, args, cases)
        variants = [Variant(*side) for side in sides.items()]
        timeout = config.airc.orchestrator.turn_timeout
        plan = Plan(cases, variants, timeout, args.repeat, args.judge)

        def tell(result: Result) -> None:
            results.append(result)
            first, *rest = output.lines_for(result, names_variant=len(variants) > 1)
            text = "\n".join([f"[{len(results)}/{plan.size}] {first}", *rest])
            print(inert(text), file=sys.stderr if args.json else sys.stdout, flush=True)

        _say(choice.summary)
        with room.listen(lambda e: _say(e.text) if isinstance(e, Reported) else None):
            async with aclosing(room.models), toolset.running():
                try:
                    await run_plan(room, plan, tell)
                except AircError as error:
                    problem = describe(error)
                except asyncio.CancelledError:
                    _show(args, results, [*sides], "It was stopped.")
                    raise
    _show(args, results, [*sides], problem)
    if problem or any(result.status == "error" for result in results):
        return 2
    own = [result for result in results if result.variant == variants[0].name]
    return int(any(result.status == "failed" for result in own))


def _get_encoder() -> None:
    """A room that has run has it, and finds notes and documents by meaning too."""
    try:
        encoder.obtain(_say)
    except AircError as error:
        _say(f"Notes and documents are found by their words alone. {error}")


async def _sides(
    room: Room, args: Namespace, cases: Sequence[Case]
) -> dict[str, list[Persona]]:
    """The personas as they are and then, if asked for, those to compare them with."""

    def on(model: str | None, personas: Sequence[Persona]) -> list[Persona]:
        return [replace(each, model=model or each.model) for each in personas]

    handles = list(dict.fromkeys(case.persona for case in cases))
    others = now = on(args.model, [room.roster[handle] for handle in handles])
    names = []
    if args.vs_version is not None:
        if len(handles) > 1:
            raise SetupError(
                f"--vs-version needs one persona's cases: airc eval {handles[0]} ..."
            )
        old = await versions.as_it_was(room, handles[0], args.vs_version)
        others = on(args.model, [old])
        names.append(f"version {args.vs_version}")
    names += [args.vs_model] if args.vs_model else []
    compared = {" on ".join(names): on(args.vs_model, others)} if names else {}
    return {"current": now} | compared


def _show(
    args: Namespace, results: list[Result], variants: list[str], problem: str
) -> None:
    results.sort(key=lambda result: (result.case, result.repeat))
    if args.json:
        print(output.as_json(results, variants, problem))
    elif results:
        print(inert("\n".join(["", *output.summary(results, variants)])), flush=True)
    if args.junit:
        args.junit.write_bytes(output.as_junit(results, variants, problem))
    if problem:
        _say(f"airc: The run ended early. {problem}")


def _say(text: str) -> None:
    print(inert(text), file=sys.stderr)
