"""Simulating all the logic that a few nets determine, to see what it computes."""

from __future__ import annotations

from collections.abc import Container, Mapping

from aeaccel_rtl.aig import FALSE, Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.netlist import ONE, Bits
from aeaccel_rtl.rewrite.survey import COSTLY, SHIFTS, Survey

UNSIMULATED = SHIFTS | COSTLY | {"$mul"}


def cone(survey: Survey, inputs: set[int]) -> tuple[list[int], dict[int, None]]:
    """The nodes that depend on these nets alone, readers first, and other nets that hold back more."""
    inside, stack, waiting = set(inputs), sorted(inputs), dict[int, int]()
    while stack:
        for reader in survey.fanout[stack.pop()]:
            waiting[reader] = waiting.get(reader, len(survey.fanin[reader])) - 1
            cell = survey.netlist.logic_driving(reader)
            if not waiting[reader] and reader not in inside and not (cell and cell.type in UNSIMULATED):
                inside.add(reader)
                stack.append(reader)
    survey.effort -= 2 * len(waiting)
    held = (node for node, count in waiting.items() if count and len(survey.fanin[node]) <= 3)
    blockers = {net: None for node in held for net in survey.fanin[node] if net > 0 and net not in inside}
    return sorted(inside - inputs, key=lambda node: (-survey.level[node], node)), blockers


def simulate(survey: Survey, inputs: Mapping[int, int], nodes: list[int], count: int) -> dict[int, int]:
    """The value of each net among the nodes, with one bit for each of `count` vectors."""
    aig = Aig()
    blaster = Blaster(survey.netlist, aig, lambda net: FALSE, lambda: FALSE)
    blaster.literals |= (free := {net: aig.input() for net in inputs if net > ONE})
    nets = [node for node in nodes if node > 0]
    literals = blaster(nets)
    survey.effort -= 4 * len(aig.fanins) + 30 * len(nets)
    values = aig.simulate({literal: inputs[net] for net, literal in free.items()}, count)
    return {net: values[literal] for net, literal in zip(nets, literals, strict=True)}


def outputs_among(survey: Survey, nodes: list[int], known: Container[int]) -> list[Bits]:
    """The known nets that something still needs once all the others are replaced, as words."""
    gone: set[int] = set()
    found = []
    for node in nodes:
        if node not in survey.kept and gone.issuperset(survey.fanout[node]):
            gone.add(node)
        elif node in known and node in survey.replaceable:
            gone.add(node)
            found.append(node)
    return survey.words(sorted(found))
