"""Trying every input, for goals that depend on few."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass

from aeaccel_rtl.aig import Aig

_LANES = 15
_MAX_BITS = 1 << 28
"""A Python integer holds up to 2^_LANES vectors, and a whole graph about this many bits."""
_PYTHON_RATE, _COMPILED_RATE, _START_SECONDS = 1.2e10, 1.2e11, 1.0
"""Gates times vectors in a second, and the time to load numba. They only choose among engines."""
MAX_INPUTS = 40


@dataclass(frozen=True)
class Group:
    """Goals whose inputs are among those of the first."""

    goals: list[int]
    inputs: int
    gates: int

    @property
    def compiled(self) -> bool:
        return self._work / _PYTHON_RATE > _START_SECONDS

    @property
    def seconds(self) -> float:
        return _START_SECONDS + self._work / _COMPILED_RATE if self.compiled else self._work / _PYTHON_RATE

    @property
    def _work(self) -> int:
        return self.gates << max(self.inputs, _LANES - 3)


def groups(aig: Aig, goals: list[int], most_inputs: int = MAX_INPUTS) -> Iterator[Group]:
    supports: list[int] = []
    places = {literal >> 1: 1 << place for place, literal in enumerate(aig.inputs)}
    for node, pair in enumerate(aig.fanins):
        supports.append(supports[pair[0] >> 1] | supports[pair[1] >> 1] if pair else places.get(node, 0))
    found: dict[int, list[int]] = {}
    for goal in sorted(goals, key=lambda goal: -supports[goal >> 1].bit_count()):
        own = supports[goal >> 1]
        if own.bit_count() <= most_inputs:
            found.setdefault(next((other for other in found if not own & ~other), own), []).append(goal)
    return (Group(members, support.bit_count(), len(aig.cone(members))) for support, members in found.items())


def search(aig: Aig, group: Group, deadline: float) -> set[int] | bool:
    """The input nodes to set to 1 so that a goal is 1, True if there are none, or False if time ran out."""
    part, image = aig.extract(group.goals)
    goal = part.any(image[goal] for goal in group.goals)
    if group.compiled:
        from aeaccel_rtl.proof.combinational.kernel import first_hit

        number = first_hit(part, goal, deadline)
    else:
        number = _first_hit(part, goal, deadline)
    if isinstance(number, bool):
        return number
    ones = {literal for place, literal in enumerate(part.inputs) if number >> place & 1}
    return {literal >> 1 for literal, new in image.items() if new in ones and not literal & 1}


def _first_hit(aig: Aig, goal: int, deadline: float) -> int | bool:
    lanes = min(len(aig.inputs), _LANES, (_MAX_BITS // len(aig.fanins)).bit_length())
    columns: list[int] = []
    for place in range(lanes):
        half = 1 << place
        columns = [*(column | column << half for column in columns), (1 << half) - 1 << half]
    ones = (1 << (1 << lanes)) - 1
    for block in range(1 << len(aig.inputs) - lanes):
        if time.monotonic() > deadline:
            return False
        fixed = (ones * (block >> place & 1) for place in range(len(aig.inputs) - lanes))
        if hits := aig.simulate(dict(zip(aig.inputs, (*columns, *fixed), strict=True)), 1 << lanes)[goal]:
            return block << lanes | (hits & -hits).bit_length() - 1
    return True
