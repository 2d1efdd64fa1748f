"""The polynomials that a word's word-level cells give it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from aeaccel_rtl.aig import FALSE
from aeaccel_rtl.netlist import Bits, Cell
from aeaccel_rtl.proof.combinational.forms import Form, of_terms
from aeaccel_rtl.proof.combinational.miter import Side
from aeaccel_rtl.sums import SumReader


@dataclass(frozen=True)
class Reading:
    form: Form
    bounds: tuple[int, int] | None = None
    """Of the exact total, before it is cut to the word's width."""

    def fits(self, size: int, signed: bool) -> bool:
        """Whether all the word's bits above the first `size` only extend those."""
        least = -(1 << size - 1) if signed else 0
        return self.bounds is not None and least <= self.bounds[0] and self.bounds[1] < least + (1 << size)


def read_word(side: Side, nets: Bits, known: set[int], size: int) -> Iterator[Reading]:
    """Modulo 2^size. The first stops at the words whose nodes are `known` to the other side, and the rest
    go ever deeper."""

    def unknown(cell: Cell) -> bool:
        read = (net for net in cell.y if net in side.netlist.readers)
        nodes = {side.literals.get(net, FALSE) >> 1 for net in read} - {0}
        return 2 * len(nodes & known) <= len(nodes) or nets[0] == cell.y[0]

    seen = []
    for distribute in (False, True):
        for absorb in (unknown, lambda _: True):
            total = SumReader(side.netlist, absorb, distribute).read(nets)
            if total.cells and total.terms not in seen:
                seen.append(total.terms)
                if (form := of_terms(total.terms, side.literals, size)) is not None:
                    yield Reading(form, (total.low, total.high))
