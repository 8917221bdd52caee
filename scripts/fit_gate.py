"""Fits the routing gate's weights.

    uv run --with 'scikit-learn>=1.10' scripts/fit_gate.py TRAIN AGENTS_DIR DAYS

TRAIN holds cases in the format of `airc route`, with the groups of docs/routing.md.
DAYS holds a channel's lines as JSON: day, line, clock, sender, text and replies_to.

The committed weights come from the IRC disentanglement corpus and its annotators
(Kummerfeld et al., 2019; CC BY 4.0), and from Stack Exchange question titles (their
authors; CC BY-SA) as collected for TWEAC (Geigle et al., 2021). The text files in
gate_training/ are model-written and model-labelled. The committed fit used 60 stretches
of one channel, replayed at many paces and mostly without names.
"""

import argparse
import random
import tempfile
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from gate_training.acts import QUESTIONS, Material, fit_acts
from gate_training.channels import read_days, read_talks
from gate_training.style import fit_style
from gate_training.threads import TeamTalk
from gate_training.topic import fit_topic
from gate_training.vectors import CachingEncoder
from gate_training.wishes import read_desks

from airc_room.encoder.model import Array, Encoder
from airc_room.personas import Roster
from airc_room.routing.cases import Case, read_cases
from airc_room.routing.gate.styles import Line
from airc_room.routing.gate.weights import FILE, Weights

THREADS_OF_A_GROUP = 1100


def read_groups(file: Path, roster: Roster) -> dict[str, list[Case]]:
    groups = defaultdict(list)
    for case in read_cases(file, roster):
        if not isinstance(case, Case):
            raise SystemExit(case)
        groups[case.group or ""].append(case)
    return groups


def read_material(groups: dict[str, list[Case]], days: Path) -> Material:
    threads = {
        group: [
            list(case.routing_input({}).messages) for case in cases[:THREADS_OF_A_GROUP]
        ]
        for group, cases in groups.items()
    }
    desks, requests = read_desks()
    requests += [text for desk in desks for each in desk.wishes for text in each]
    return Material(threads, read_days(days), read_talks(), TeamTalk(), requests)


def fit_talk(material: Material, encoder: Encoder) -> dict[str, Array]:
    fitted, unseen = fit_style(material.styles(), material.own_styles(), encoder)
    so_far = Weights(**dict.fromkeys(["topic", "hidden", "output"]), **fitted)

    @cache
    def read(text: str) -> Line:
        line = so_far.line(text, encoder.vectors([text])[0])
        return replace(line, styles=unseen.get(text, line.styles))

    return fitted | fit_acts(material.samples(), read)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "agents_dir", "days"):
        parser.add_argument(name, type=Path)
    vectors = Path(tempfile.gettempdir(), "airc-gate-vectors.db")
    parser.add_argument("--vectors", type=Path, default=vectors, help="a cache")
    args = parser.parse_args()
    roster, encoder = Roster(args.agents_dir), CachingEncoder(args.vectors)
    groups = read_groups(args.train, roster)
    random.seed(0)
    questions = [case for group in QUESTIONS for case in groups[group]]
    topic = fit_topic(questions, roster, TeamTalk(), encoder)
    random.seed(0)
    talk = fit_talk(read_material(groups, args.days), encoder)
    np.savez_compressed(FILE, topic=topic, **talk)
    print(f"Wrote {FILE}")


if __name__ == "__main__":
    main()
