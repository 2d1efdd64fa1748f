"""Guessing which registers of two designs hold the same value. The proof then checks the guess."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Set
from itertools import zip_longest

from aeaccel_rtl.proof.cone import Cone
from aeaccel_rtl.proof.machine import Gates
from aeaccel_rtl.proof.parts import Parts, Register

Matches = list[tuple[Register, Register]]
"""A register of the reference and one of the candidate. Of each pair, at least one is new to the list."""
LANES = 768
_THIRD = LANES // 3
_GATE_ROUNDS = 500_000
"""A delay line takes a round for each stage."""


def random_lanes(rng: random.Random) -> int:
    """A third each of fair bits, of mostly ones, so that carries run far, and of mostly zeros."""
    fair, rare = rng.getrandbits(_THIRD), -1
    for _ in range(4):
        rare &= rng.getrandbits(2 * _THIRD)
    return fair | (rare ^ (1 << _THIRD) - 1) << _THIRD


def by_name(reference: Parts, candidate: Parts) -> Matches:
    """The pairs that share the most names come first."""
    named = defaultdict(list)
    for bit, names in reference.names.items():
        for name in names:
            named[name, bit.kind].append(bit)
    votes = Counter(
        (ours, bit)
        for bit, names in candidate.names.items()
        for name in names
        for ours in named[name, bit.kind]
    )
    return _allowed([pair for pair, _ in votes.most_common()])


def by_behaviour(reference: Gates, candidate: Gates, known: Matches) -> Matches:
    """Extend `known`. The rest start as one class, which is split until equal values lead to equal values."""
    sides, rng, settled = (reference, candidate), random.Random(0), representatives(known)
    classes: dict[Register, Hashable] = {
        bit: bit.kind for side in sides for bit in side.parts.registers if bit not in settled
    }
    cones = [Cone(side.aig, [*side.ticked, *(bit.clock for bit in side.registers)]) for side in sides]
    quiet, size = 0, 1 + len(classes) + sum(len(cone.gates) for cone in cones)
    for _ in range(max(8, _GATE_ROUNDS // size)):
        values: dict[Hashable, int] = defaultdict(lambda: random_lanes(rng))
        signatures = {}
        for side, cone in zip(sides, cones, strict=True):
            ports, bits = (*side.inputs.items(), *side.shared.items()), side.parts.registers
            leaves = {x: values[name, at] for name, word in ports for at, x in enumerate(word)}
            leaves.update(
                zip(side.held, (values[settled.get(bit) or classes[bit]] for bit in bits), strict=True)
            )
            found = cone.simulate(leaves, LANES)
            for bit, gate, ticked in zip(bits, side.registers, side.ticked, strict=True):
                signatures[bit] = found[ticked], found[gate.clock]
        numbers: dict[Hashable, int] = {}
        before = len(set(classes.values()))
        classes = {
            bit: numbers.setdefault((old, signatures[bit]), len(numbers)) for bit, old in classes.items()
        }
        quiet = quiet + 1 if len(numbers) == before else 0
        if quiet == 3:
            break
    return _allowed([*known, *_in_order(classes, set(reference.parts.registers))])


def _in_order(
    classes: Mapping[Register, Hashable], ours: Set[Register]
) -> Iterator[tuple[Register, Register]]:
    """Random values rarely tell a counter's high bits apart, so those of one class are paired by position."""
    members: dict[Hashable, tuple[list[Register], list[Register]]] = defaultdict(lambda: ([], []))
    for bit, label in classes.items():
        members[label][bit not in ours].append(bit)
    for first, second in members.values():
        if first and second:
            for one, other in zip_longest(first, second):
                yield one or first[-1], other or second[-1]


def _allowed(pairs: Matches) -> Matches:
    """One to one, and then the rest. Two registers of the candidate may stand for one of the reference only
    if their start is known: otherwise it could power up in a state that is like none of the reference's."""
    taken: set[Register] = set()
    matches = []
    for strict in (True, False):
        for ours, theirs in pairs:
            new = ours not in taken, theirs not in taken
            if all(new) if strict else new[0] or (new[1] and theirs.start is not None):
                taken.update((ours, theirs))
                matches.append((ours, theirs))
    return matches


def representatives(matches: Matches) -> dict[Register, Register]:
    """For each matched register, the first of the reference's that it is taken to equal."""
    found: dict[Register, Register] = {}
    for ours, theirs in matches:
        found[ours] = found[theirs] = found.get(ours) or found.get(theirs) or ours
    return found
