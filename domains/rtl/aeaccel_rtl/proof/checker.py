"""Asking ABC whether a literal of a sequential circuit can ever be 1."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from aeaccel_rtl.aig import FALSE, TRUE, Aig
from aeaccel_rtl.proof.abc import run_abc, write_aiger

Frames = list[dict[int, int]]
"""For each step, the value of each input literal."""
_PROVED = re.compile(r"^(Networks are equivalent|Property proved)\b", re.MULTILINE)
_FAILED = re.compile(r"was asserted in frame +(\d+)")
_DEPTH = re.compile(r"^No output asserted in (\d+) frames", re.MULTILINE)


@dataclass(frozen=True)
class Answer:
    never: bool = False
    frames: Frames | None = None
    """Inputs that are said to raise the literal. Simulate them before you believe it."""
    depth: int = 0
    """The number of steps in which it is known to stay 0."""


def check(aig: Aig, bad: int, latches: Sequence[tuple[int, int]], script: str, seconds: float) -> Answer:
    """`{T}` in the script is a time limit that lets ABC report how far it got."""
    if bad == FALSE:
        return Answer(never=True)
    # ABC's sequential commands refuse a circuit with no latch or no input.
    latches, _ = [*latches, (aig.input(), TRUE)], aig.input()
    held = {state for state, _ in latches}
    inputs = [literal for literal in aig.inputs if literal not in held]
    commands = ["read m.aig", script.format(T=max(1, int(seconds * 0.8))), "write_cex -a /dev/stdout"]
    text = run_abc(commands, {"m.aig": write_aiger(aig, inputs, [bad], latches)}, seconds) or ""
    if failed := _FAILED.search(text):
        rows = re.findall(rf"^[01]{{{len(inputs)}}}(?=#|$)", text, re.MULTILINE)[-int(failed[1]) - 1 :]
        return Answer(frames=[dict(zip(inputs, map(int, row), strict=True)) for row in rows])
    depth = _DEPTH.search(text)
    return Answer(never=bool(_PROVED.search(text)), depth=int(depth[1]) if depth else 0)


def satisfy(aig: Aig, goal: int, seconds: float) -> list[int] | bool:
    """Every literal's value under inputs that make `goal` 1. False if none do; True if time ran out."""
    if goal == FALSE:
        return False
    if (values := aig.simulate({}, 1))[goal]:
        return values
    answer = check(aig, goal, (), "bmc3 -F 1", seconds)
    if answer.frames and (values := aig.simulate(answer.frames[0], 1))[goal]:
        return values
    return not answer.depth
