"""The words of a miter's two sides, and which of them look alike in simulation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from aeaccel_rtl.aig import FALSE, TRUE
from aeaccel_rtl.netlist import ONE, Bits, Cell, Netlist, X
from aeaccel_rtl.proof.combinational.bdd import Columns
from aeaccel_rtl.proof.combinational.miter import Miter, Side
from aeaccel_rtl.sums import ARITHMETIC

_PASSING = frozenset({"$mux", "$and", "$not", "$pos"})
_WIDE = 6
_HINT = "addend_a"


def cells_in_order(side: Side) -> list[Cell]:
    """The cells that lead to an output, each after those that feed it."""
    drivers = side.netlist.drivers
    return list(dict.fromkeys(drivers[net][0] for net in side.literals if net in drivers))


def sums_of(side: Side) -> dict[Cell, bool]:
    """The cells that may end a sum, in order, and whether a product went into each."""
    found: dict[Cell, bool] = {}
    drivers = side.netlist.drivers
    for cell in cells_in_order(side):
        if cell.type in ARITHMETIC or (found and cell.type in _PASSING and len(cell.y) > 1):
            nets = (net for port in "AB" for net in cell.inputs.get(port, ()) if net in drivers)
            feeding = [found[other] for other in {drivers[net][0] for net in nets} if other in found]
            if feeding or cell.type in ARITHMETIC:
                found[cell] = cell.type == "$mul" or any(feeding)
    return found


@dataclass(frozen=True)
class Match:
    """A word up to its last used bit, and literals of the other side that had its values in simulation."""

    nets: Bits
    ours: list[int | None]
    theirs: list[int | None]
    """None for an unused bit that the side does not make."""
    wire: Bits
    """The other side's nets that gave most of those literals."""


class View:
    """What leads to one side's outputs."""

    def __init__(self, miter: Miter, side: Side) -> None:
        self._miter, self.side = miter, side
        self.nodes = miter.aig.cone(side.outputs)

    @cached_property
    def _values(self) -> list[int]:
        return self._miter.values

    def holds(self, net: int) -> bool:
        literal = self.side.literals.get(net)
        return literal is not None and (literal <= TRUE or literal >> 1 in self.nodes)

    def used(self, nets: Bits) -> list[int]:
        """The places of the bits that something reads."""
        return [at for at, net in enumerate(nets) if net in self.side.netlist.readers and self.holds(net)]

    @cached_property
    def _signals(self) -> dict[int | None, int]:
        """The first literal with each column of values."""
        nodes = sorted(self.nodes | {0}, reverse=True)
        return {self._values[literal]: literal for node in nodes for literal in (2 * node, 2 * node + 1)}

    @cached_property
    def _places(self) -> dict[int, list[tuple[Bits, int]]]:
        netlist, places = self.side.netlist, dict[int, list[tuple[Bits, int]]]()
        for nets in dict.fromkeys(_words(netlist)):
            for at, net in enumerate(nets):
                if net > ONE and self.holds(net):
                    places.setdefault(self._values[self.side.literals[net]], []).append((nets, at))
        return places

    def match(self, nets: Bits, other: View) -> Match | None:
        """None if the other side lacks this word, or already shares it."""
        used = self.used(nets)
        bits = [self.side.literals.get(net) for net in nets[: used[-1] + 1]] if used else []
        if {(bits[at] or FALSE) >> 1 for at in used} - {0} <= other.nodes:
            return None
        wanted = [None if bit is None else self._values[bit] for bit in bits]
        if any(wanted[at] not in other._signals for at in used):
            return None
        wire, offset = other._best_wire(wanted)
        found: list[int | None] = []
        for at, value in enumerate(wanted):
            net = wire[at + offset] if 0 <= at + offset < len(wire) else X
            if other.holds(net) and self._values[other.side.literals[net]] == value:
                found.append(other.side.literals[net])
            elif at and value and value == wanted[at - 1] and found[-1] is not None:
                found.append(found[-1])
            else:
                found.append(other._signals[value] if at in used else None)
        return Match(nets[: len(bits)], bits, found, wire[offset:] if offset >= 0 else ())

    def _best_wire(self, wanted: list[int | None]) -> tuple[Bits, int]:
        """The wire, and the offset in it, with most of these values. A tie goes to the earliest."""
        varied = ((at, value) for at, value in enumerate(wanted) if value and value != self._values[TRUE])
        votes = Counter((nets, to - at) for at, value in varied for nets, to in self._places.get(value, ()))
        most = max(votes.values(), default=0)

        def rank(choice: tuple[Bits, int]) -> tuple[int, int]:
            nets, offset = choice
            places = (at for at, net in enumerate(nets) if 0 <= at - offset < len(wanted) and self.holds(net))
            literals = {at - offset: self.side.literals[nets[at]] for at in places}
            alike = [literal for at, literal in literals.items() if self._values[literal] == wanted[at]]
            return -len(alike), max(alike)

        return min((choice for choice in votes if votes[choice] == most), key=rank, default=((), 0))

    @cached_property
    def wide_words(self) -> list[tuple[int | None, ...]]:
        """The literals of each wire that may hold a sum or an addend. None for a bit that is not used."""
        wires = (nets for nets in _words(self.side.netlist) if len(nets) >= _WIDE)
        words = (
            tuple(self.side.literals[net] if self.holds(net) else None for net in nets) for nets in wires
        )
        return list(dict.fromkeys(words))

    def hints(self, word: Sequence[int]) -> list[Columns]:
        """Wires that are named as a final adder's addends, and do add up to `word` in simulation."""
        return [columns[: len(word)] for columns, total in self._addends if total[: len(word)] == word]

    @cached_property
    def _addends(self) -> list[tuple[Columns, list[int]]]:
        wires, found = self.side.netlist.wires, []
        for name in wires:
            if name.endswith(_HINT):
                a, b, c = (wires.get(name[:-1] + letter, ()) for letter in "abc")
                columns, total, carry = [], [], 0
                for at, nets in enumerate(zip(a, b, strict=False)):
                    x, y, z = (self.side.literals.get(net, FALSE) for net in (*nets, *(c or (0,))[:1]))
                    columns.append(tuple(filter(None, (x, y, FALSE if at else z))))
                    u, v, carry = self._values[x], self._values[y], carry if at else self._values[z]
                    total.append(u ^ v ^ carry)
                    carry = u & v | carry & (u | v)
                found.append((tuple(columns), total))
        return found


def _words(netlist: Netlist) -> Iterator[Bits]:
    outputs = (bits for cell in netlist.cells for bits in cell.outputs.values())
    return (nets for nets in (*netlist.outputs.values(), *netlist.wires.values(), *outputs) if len(nets) > 1)
