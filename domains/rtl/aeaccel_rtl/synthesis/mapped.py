"""A netlist of library cells, in the order in which signals flow."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from aeaccel_rtl.confined import rejected
from aeaccel_rtl.netlist import ONE, Bits, Netlist
from aeaccel_rtl.synthesis.cells import StandardCell
from aeaccel_rtl.synthesis.functions import Compiled
from aeaccel_rtl.synthesis.library import Library


@dataclass(frozen=True, eq=False, slots=True)
class Instance:
    cell: StandardCell
    nets: Mapping[str, int]
    """By pin. An `x` is 0, and an open output is left out."""


@dataclass(frozen=True)
class Mapped:
    netlist: Netlist
    gates: tuple[Instance, ...]
    """Each comes after those that drive it."""
    registers: tuple[Instance, ...]
    starts: Mapping[str, Bits]
    """What drives it from outside: its inputs, and the outputs of black boxes."""
    ends: frozenset[int]
    """The nets that are read outside it."""
    size: int
    """Nets are numbered below this."""

    def name(self, net: int) -> str:
        """What the source calls a net, or nothing."""
        return self._names.get(net, "")

    def clocks(self, latches: bool) -> set[int]:
        """The nets at registers' clock pins, and those that buffers and inverters take them from."""
        nets = {
            register.nets[pin]
            for register in self.registers
            if (state := register.cell.state) and (latches or not state.latch)
            for pin in state.functions["clock"].names
        }
        for gate in reversed(self.gates) if nets else ():
            if len(gate.nets) == 2 and any(gate.nets[pin] in nets for pin in gate.cell.outputs):
                nets.update(gate.nets.values())
        return {net for net in nets if net > ONE}

    @cached_property
    def equations(self) -> list[tuple[int, Compiled, list[int]]]:
        """For each gate in turn: its output net, its function and that function's nets."""
        return [
            (gate.nets[pin], output.function.compiled(), [gate.nets[name] for name in output.function.names])
            for gate in self.gates
            for pin, output in gate.cell.outputs.items()
        ]

    @cached_property
    def _names(self) -> Mapping[int, str]:
        return net_names(self.netlist)


def net_names(netlist: Netlist) -> dict[int, str]:
    """One name for each named net: a port's if there is one, or else the shortest."""
    wires = sorted(netlist.wires.items(), key=lambda wire: -len(wire[0]))
    return {
        net: f"{name}[{index}]" if len(bits) > 1 else name
        for name, bits in (*wires, *netlist.outputs.items(), *netlist.inputs.items())
        for index, net in enumerate(bits)
    }


def read_mapped(netlist: Netlist, library: Library) -> Mapped:
    starts = {**netlist.inputs, **netlist.inouts}
    ends = {net for bits in (*netlist.outputs.values(), *netlist.inouts.values()) for net in bits}
    gates, registers = list[Instance](), list[Instance]()
    for cell in netlist.cells:
        if kind := library.cells.get(cell.type):
            nets = dict.fromkeys(kind.inputs, 0)
            nets |= {pin: max(bits[0], 0) for pin, bits in {**cell.inputs, **cell.outputs}.items() if bits}
            (registers if kind.state else gates).append(Instance(kind, nets))
        elif re.match(r"\$(?!paramod|_TBUF_)", cell.type):
            raise rejected(f"library {library.name} has no cell for a {cell.type} {cell.source}".rstrip())
        else:
            starts |= {f"{cell.name}.{pin}": bits for pin, bits in cell.outputs.items()}
            ends.update(net for bits in cell.inputs.values() for net in bits)
    groups: Iterable[Iterable[int]] = (ends, *starts.values(), *(i.nets.values() for i in gates + registers))
    size = max(ONE, *(max(nets, default=0) for nets in groups)) + 1
    read = frozenset(net for net in ends if net > ONE)
    return Mapped(netlist, _in_order(gates), tuple(registers), starts, read, size)


def _in_order(gates: list[Instance]) -> tuple[Instance, ...]:
    driven = {gate.nets[pin]: gate for gate in gates for pin in gate.cell.outputs if pin in gate.nets}
    readers: dict[Instance, list[Instance]] = {gate: [] for gate in driven.values()}
    waiting = dict.fromkeys(readers, 0)
    for gate in readers:
        for pin in gate.cell.inputs:
            if driver := driven.get(gate.nets[pin]):
                readers[driver].append(gate)
                waiting[gate] += 1
    order = [gate for gate, count in waiting.items() if not count]
    for gate in order:
        for reader in readers[gate]:
            waiting[reader] -= 1
            if not waiting[reader]:
                order.append(reader)
    if len(order) < len(readers):
        raise rejected("the design has a combinational loop, so it has no longest path")
    return tuple(order)
