"""The polynomials that a word's word-level cells give it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from aeaccel_rtl.aig import FALSE
from aeaccel_rtl.netlist import ZERO, Bits, Cell, Netlist
from aeaccel_rtl.proof.combinational.forms import Form, nodes_of, of_terms
from aeaccel_rtl.proof.combinational.miter import Side
from aeaccel_rtl.sums import Sum, SumReader

_MAX_FACTORS = 5


@dataclass(frozen=True)
class Reading:
    form: Form
    bounds: tuple[int, int] | None = None
    """Of the exact total, before it is cut to the word's width."""
    selects: tuple[int, ...] = ()
    """The nodes of lone bits that multiply other words, as the selects of multiplexers do."""

    def fits(self, size: int, signed: bool) -> bool:
        """Whether all the word's bits above the first `size` only extend those."""
        least = -(1 << size - 1) if signed else 0
        return self.bounds is not None and least <= self.bounds[0] and self.bounds[1] < least + (1 << size)


class _SmallSums(SumReader):
    """A cell stays an operand once its sum grows large, as it soon does behind a chain of multiplexers."""

    def __init__(self, netlist: Netlist, absorb: Callable[[Cell], bool], distribute: bool, most: int) -> None:
        super().__init__(netlist, absorb, distribute)
        self._most = most

    def of_cell(self, cell: Cell, width: int) -> Sum | None:
        if any(net < ZERO for nets in cell.inputs.values() for net in nets):
            return None  # Two x bits look alike, and must not cancel.
        found = super().of_cell(cell, width)
        if (
            found
            and len(found.terms) <= self._most
            and all(len(words) <= _MAX_FACTORS for words in found.terms)
        ):
            return found
        return None


def read_word(side: Side, nets: Bits, known: set[int], size: int, gates: int) -> Iterator[Reading]:
    """Modulo 2^size. The first stops at the words whose nodes are `known` to the other side, and the rest
    go ever deeper. None has far more products than the `gates` that are to compute it."""

    def unknown(cell: Cell) -> bool:
        read = (net for net in cell.y if net in side.netlist.readers)
        nodes = {side.literals.get(net, FALSE) >> 1 for net in read} - {0}
        return 2 * len(nodes & known) <= len(nodes) or nets[0] == cell.y[0]

    seen = []
    for distribute in (False, True):
        for absorb in (unknown, lambda _: True):
            total = _SmallSums(side.netlist, absorb, distribute, 32 + gates // 32).read(nets)
            if total.cells and total.terms not in seen:
                seen.append(total.terms)
                if (form := of_terms(total.terms, side.literals, size, 4 * gates + 256)) is not None:
                    lone = (
                        w.bits[0]
                        for words in total.terms
                        if len(words) > 1
                        for w in words
                        if len(w.bits) == 1
                    )
                    selects = {side.literals[net] >> 1 for net in lone} & nodes_of(form)
                    yield Reading(form, (total.low, total.high), tuple(sorted(selects)))
