"""What to do about multipliers that SAT would choke on: hide those that are shared, and split on the rest."""

from __future__ import annotations

from collections import Counter

from aeaccel_rtl.aig import FALSE, TRUE
from aeaccel_rtl.proof.combinational.miter import Miter
from aeaccel_rtl.proof.combinational.words import View, cells_in_order, sums_of
from aeaccel_rtl.sums import ARITHMETIC

_HARD_BITS = 5
"""SAT copes with a product if one operand has fewer bits."""
_FEW_INPUTS = 4


def _views(miter: Miter) -> list[View]:
    return [View(miter, side) for side in (miter.reference, miter.candidate)]


def shared_products(miter: Miter) -> set[int]:
    """The nodes of sums of products that both sides read. What follows them seldom needs their values."""
    views = _views(miter)
    nodes = {
        view.side.literals.get(net, FALSE) >> 1
        for view in views
        for cell, product in sums_of(view.side).items()
        if product and cell.type in ARITHMETIC
        for net in cell.y
    }
    return {node for node in nodes & views[0].nodes & views[1].nodes if miter.aig.fanins[node]}


def select_to_split(miter: Miter) -> int | None:
    """A node to fix at 0 and then at 1, if the sides differ in a product that multiplexers may have moved."""
    views, operands, hard = _views(miter), set[int](), False
    votes: list[Counter[int]] = [Counter(), Counter()]
    for view, other, count in zip(views, views[::-1], votes, strict=True):
        literals = view.side.literals
        for cell in cells_in_order(view.side):
            if len(cell.y) < _HARD_BITS:
                continue
            if not {literals[cell.y[at]] >> 1 for at in view.used(cell.y)} - other.nodes - {0}:
                continue
            a, b, select = ({literals.get(n, 0) >> 1 for n in cell.inputs.get(p, ())} - {0} for p in "ABS")
            if cell.type == "$mul":
                operands |= a | b
                hard |= min(len(a), len(b)) >= _HARD_BITS
            elif cell.type in ("$and", "$xor"):
                select = next((nodes for nodes in (a, b) if len(nodes) == 1), set())
            for node in select:
                count.update(dict.fromkeys(_controls(miter, node), len(cell.y)))
    if not hard:
        return None
    if miter.care > TRUE:
        literal = miter.care
        while not literal & 1 and (pair := miter.aig.fanins[literal >> 1]):
            literal = pair[0]
        if not miter.aig.fanins[literal >> 1]:
            return literal >> 1
    total = votes[0] + votes[1]
    choices = (node for node in total if node not in operands and (votes[0][node] or node in views[0].nodes))
    return max(choices, key=lambda node: (node in views[1].nodes, total[node]), default=None)


def _controls(miter: Miter, node: int) -> list[int]:
    """The inputs that a select decodes, such as an opcode's bits, or else the select itself."""
    inputs = [other for other in miter.aig.cone([2 * node]) if not miter.aig.fanins[other]]
    return inputs if len(inputs) <= _FEW_INPUTS else [node]
