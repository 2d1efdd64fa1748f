"""Vectors aimed at the gates that no other vector has set, where a rare fault hides."""

from __future__ import annotations

import random

from aeaccel_rtl.aig import Aig
from aeaccel_rtl.proof.combinational.miter import Miter, Pattern

_TARGETS, _TRIES, _STEPS = 128, 8, 400


def aimed_failure(miter: Miter) -> Pattern | None:
    aig, rng = miter.aig, random.Random(0)
    below = aig.cone([*miter.reference.outputs, *miter.candidate.outputs])
    quiet = {2 * node for node in below if aig.fanins[node] and not miter.values[2 * node]}
    # Setting the last gate of a conjunction sets the others.
    last = quiet - {fanin for literal in quiet for fanin in aig.fanins[literal >> 1] or ()}
    wide = sorted((_implied(aig, literal, rng) for literal in sorted(last)), key=len)[-_TARGETS:]
    columns = {literal: rng.getrandbits(_TRIES * len(wide)) for literal in aig.inputs}
    for at, literals in enumerate(wide):
        marks = (1 << _TRIES) - 1 << _TRIES * at
        for literal in literals:
            columns[literal & ~1] = columns[literal & ~1] & ~marks | (0 if literal & 1 else marks)
    return miter.first_failure(aig.simulate(columns, _TRIES * len(wide)))[0]


def _implied(aig: Aig, goal: int, rng: random.Random) -> list[int]:
    """Input literals that are likely to set `goal`. What is forced comes first, and no choice is undone."""
    true, forced, choices = set[int](), [goal], list[tuple[int, int]]()
    while (forced or choices) and len(true) < _STEPS:
        if not forced:
            ways = [fanin ^ 1 for fanin in choices.pop() if fanin not in true]
            forced += [rng.choice(ways)] if ways and true.isdisjoint(ways) else []
        elif (literal := forced.pop()) not in true and literal ^ 1 not in true:
            true.add(literal)
            if pair := aig.fanins[literal >> 1]:
                choices += [pair] * (literal & 1)
                forced += () if literal & 1 else pair
    return [literal for literal in true if not aig.fanins[literal >> 1]]
