"""Adding logic to a netlist."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count, islice

from aeaccel_rtl.netlist import LOGIC, ONE, ZERO, Bits, Cell, Netlist


class Unsupported(Exception):
    """A method of proof does not cover these designs. The message says why, for the verdict."""


def nets_of(netlist: Netlist) -> Iterable[Bits]:
    yield from (*netlist.inputs.values(), *netlist.outputs.values())
    for cell in netlist.cells:
        yield from (*cell.inputs.values(), *cell.outputs.values())


def first_unused(netlist: Netlist) -> int:
    words = ((ONE,), *nets_of(netlist), *netlist.wires.values())
    return max(map(max, filter(None, words))) + 1


class Wiring:
    """The logic cells of a netlist, and more."""

    def __init__(self, netlist: Netlist, unused: int) -> None:
        self._unused = count(unused)
        self.cells = [cell for cell in netlist.cells if cell.type in LOGIC]
        self._inverses = {ZERO: ONE, ONE: ZERO}

    def nets(self, width: int) -> Bits:
        return tuple(islice(self._unused, width))

    def drive(self, y: Bits, kind: str, **inputs: Bits) -> Bits:
        """Add an unsigned cell of Yosys's type `$kind`, and return its output."""
        self.cells.append(Cell(f"$proof${y[0]}", f"${kind}", {}, inputs, {"Y": y}))
        return y

    def gate(self, kind: str, width: int = 1, **inputs: Bits) -> Bits:
        return self.drive(self.nets(width), kind, **inputs)

    def mux(self, select: int, one: Bits, zero: Bits) -> Bits:
        if select in (ZERO, ONE):
            return one if select else zero
        return one if one == zero else self.gate("mux", len(one), A=zero, B=one, S=(select,))

    def active(self, net: int, level: int) -> int:
        """A net that is 1 while `net` is at `level`."""
        if not level and net not in self._inverses:
            self._inverses[net] = self.gate("not", A=(net,))[0]
        return net if level else self._inverses[net]

    def choose(self, selects: Bits, one: Bits, zero: Bits) -> Bits:
        """A multiplexer with a select for each bit, which is one cell if they are all the same."""
        if len(set(selects)) == 1:
            return self.mux(selects[0], one, zero)
        return tuple(self.mux(s, (a,), (b,))[0] for s, a, b in zip(selects, one, zero, strict=True))
