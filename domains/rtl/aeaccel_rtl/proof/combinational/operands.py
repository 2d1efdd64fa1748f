"""Operand bits that the two sides make in different ways. They must be proved equal before their product."""

from __future__ import annotations

import time

from aeaccel_rtl.proof.combinational import cec
from aeaccel_rtl.proof.combinational.miter import Miter

_ROUNDS = 12


def twins(miter: Miter, bits: list[int], nodes: set[int], deadline: float) -> list[int] | None:
    """For each of `bits`, a literal of `nodes` that is proved to equal it.

    Signals that are seldom set look alike, so each counterexample rules some out for the next round.
    """
    values, named = miter.values, _namesakes(miter)
    alike: dict[int, list[int]] = {values[bit]: [] for bit in bits}
    for node in sorted(nodes | {0}):
        for literal in (2 * node, 2 * node + 1):
            alike.get(values[literal], []).append(literal)
    choices = [sorted(alike[values[bit]], key=lambda other: (bit, other) not in named) for bit in bits]
    deadline -= (deadline - time.monotonic()) * 2 / 3
    for _ in range(_ROUNDS):
        if not bits or not all(choices):
            break
        others = [literals[0] for literals in choices]
        part, image = miter.aig.extract([*bits, *others])
        goals = [part.xor(image[x], image[y]) for x, y in zip(bits, others, strict=True)]
        found = cec.search(part, goals, deadline - time.monotonic())
        if isinstance(found, bool):
            return others if found else None
        now = miter.aig.simulate({bit: 1 for bit in miter.aig.inputs if image.get(bit, 0) >> 1 in found}, 1)
        choices = [[x for x in left if now[x] == now[bit]] for bit, left in zip(bits, choices, strict=True)]
    return None


def _namesakes(miter: Miter) -> set[tuple[int, int]]:
    """The pairs of literals that the two sides give one name, either way round and in both polarities."""
    first, second, pairs = miter.reference, miter.candidate, set[tuple[int, int]]()
    for name, nets in first.netlist.wires.items():
        for net, other in zip(nets, second.netlist.wires.get(name, ()), strict=False):
            if net in first.literals and other in second.literals:
                x, y = first.literals[net], second.literals[other]
                pairs |= {(x, y), (y, x), (x ^ 1, y ^ 1), (y ^ 1, x ^ 1)}
    return pairs
