"""What to do about multipliers that SAT would choke on: hide those that are shared, and split on the rest."""

from __future__ import annotations

from collections import Counter
from itertools import chain

from aeaccel_rtl.aig import FALSE, TRUE
from aeaccel_rtl.netlist import Cell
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
    views = _views(miter)
    own = [_own_cells(view, other) for view, other in zip(views, views[::-1], strict=True)]
    factors = [
        [
            _nodes(view, cell, port)
            for port in "AB"
            if min(len(_nodes(view, cell, p)) for p in "AB") >= _HARD_BITS
        ]
        for view, cells in zip(views, own, strict=True)
        for cell in cells
        if cell.type == "$mul"
    ]
    operands = set[int]().union(*chain(*factors))
    if not operands:
        return None
    required = miter.care
    while not required & 1 and (pair := miter.aig.fanins[required >> 1]):
        required = pair[0]
    if required > TRUE and not miter.aig.fanins[required >> 1]:
        return required >> 1
    # Booth rows have selects too, so a side that multiplies with `*` has the first say.
    first, second = Counter[int](), Counter[int]()
    for view, cells in zip(views, own, strict=True):
        votes = first if any(cell.type == "$mul" for cell in cells) else second
        for cell in cells:
            for select in _selects(view, cell):
                votes.update(dict.fromkeys(_controls(miter, select), len(cell.y)))
    choices = ((first.keys() | second.keys()) & views[0].nodes & views[1].nodes or first.keys()) - operands
    return max(choices, key=lambda node: (first[node], second[node]), default=None)


def _own_cells(view: View, other: View) -> list[Cell]:
    """The wide cells that the other side does not share."""
    return [
        cell
        for cell in cells_in_order(view.side)
        if len(cell.y) >= _HARD_BITS
        and {view.side.literals[cell.y[at]] >> 1 for at in view.used(cell.y)} - other.nodes - {0}
    ]


def _nodes(view: View, cell: Cell, port: str) -> set[int]:
    return {view.side.literals.get(net, FALSE) >> 1 for net in cell.inputs.get(port, ())} - {0}


def _selects(view: View, cell: Cell) -> set[int]:
    """What steers a multiplexer, or masks or inverts a whole word."""
    if cell.type in ("$and", "$xor"):
        return next((nodes for port in "AB" if len(nodes := _nodes(view, cell, port)) == 1), set())
    return _nodes(view, cell, "S")


def _controls(miter: Miter, node: int) -> list[int]:
    """The inputs that a select decodes, such as an opcode's bits, or else the select itself."""
    inputs = [other for other in miter.aig.cone([2 * node]) if not miter.aig.fanins[other]]
    return inputs if len(inputs) <= _FEW_INPUTS else [node]
