"""Results as text for a terminal, as JSON, and as JUnit XML."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from itertools import groupby
from xml.etree import ElementTree

from airc_room.features.quality.evals.results import Result, Score, score
from airc_room.features.quality.figures import dollars, duration, table
from airc_room.text import excerpt, inert, storable

_MARKS = {"passed": "pass", "failed": "FAIL", "error": "ERROR"}


def lines_for(result: Result, *, names_variant: bool) -> list[str]:
    name = f"{result.case} [{result.variant}]" if names_variant else result.case
    lines = [f"{_MARKS[result.status]}  {name} ({duration(result.seconds)})"]
    details = [*result.faults, *dict.fromkeys(result.remarks)]
    if result.faults and result.reply:
        details.append(f"It said: {excerpt(result.reply, 200)}")
    return [*lines, *(f"      {detail}" for detail in details)]


def summary(results: Sequence[Result], variants: Sequence[str]) -> list[str]:
    """A column for each variant. Cases are listed where their runs disagree."""

    def scores(chosen: Sequence[Result]) -> list[Score]:
        return [score([r for r in chosen if r.variant == name]) for name in variants]

    def rates(
        kind: str, chosen: Sequence[Result], key: Callable[[Result], str]
    ) -> list[list[str]]:
        return [
            [f"{kind} {name}", *(each.rate for each in scores([*group]))]
            for name, group in groupby(sorted(chosen, key=key), key)
        ]

    passing = {result.case for result in results if result.status == "passed"}
    uneven = {result.case for result in results if result.status != "passed"} & passing
    personas = rates("persona", results, lambda result: result.case.partition("/")[0])
    totals = scores(results)
    rows = [
        *([["", *variants]] if len(variants) > 1 else []),
        *rates("case", [r for r in results if r.case in uneven], lambda r: r.case),
        *rates("group", [r for r in results if r.group], lambda r: r.group),
        *(personas if len(personas) > 1 else []),
        ["passed", *(total.rate for total in totals)],
        ["tokens in", *(f"{total.input_tokens:,}" for total in totals)],
        ["tokens out", *(f"{total.output_tokens:,}" for total in totals)],
        ["cost", *(dollars(total.usd) for total in totals)],
        ["time", *(duration(total.seconds) for total in totals)],
    ]
    return table(rows)


def as_json(results: Sequence[Result], variants: Sequence[str], problem: str) -> str:
    scores = {
        name: asdict(score([result for result in results if result.variant == name]))
        for name in variants
    }
    runs = [asdict(result) for result in results]
    return json.dumps({"scores": scores, "results": runs, "problem": problem or None})


def as_junit(results: Sequence[Result], variants: Sequence[str], problem: str) -> bytes:
    """A suite for each variant. A run that ended early has one more error."""
    if problem:
        results = [*results, Result("airc/eval", "", variants[0], 1, faults=[problem])]
    root = ElementTree.Element("testsuites", name="airc eval")
    for variant in variants:
        own = [result for result in results if result.variant == variant]
        total = score(own)
        suite = ElementTree.SubElement(
            root,
            "testsuite",
            name=_xml(variant),
            tests=str(total.runs),
            failures=str(total.runs - total.passed - total.errors),
            errors=str(total.errors),
            time=f"{total.seconds:.3f}",
        )
        suite.extend(map(_test_case, own))
    ElementTree.indent(root)
    data: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return data


def _test_case(result: Result) -> ElementTree.Element:
    persona, _, name = _xml(result.case).partition("/")
    name += f" ({result.repeat})" * (result.repeat > 1)
    case = ElementTree.Element(
        "testcase", classname=persona, name=name, time=f"{result.seconds:.3f}"
    )
    if result.status != "passed":
        kind = "failure" if result.status == "failed" else "error"
        ElementTree.SubElement(case, kind, message=_xml(" ".join(result.faults)))
    output = ElementTree.SubElement(case, "system-out")
    output.text = _xml("\n".join([result.reply or "", *result.remarks]))
    return case


def _xml(text: str) -> str:
    """XML can't hold most control characters, even escaped."""
    return re.sub("[\ufffe\uffff]", "?", inert(storable(text)))
