"""A design in three parts: logic, registers, and boxes whose behaviour is not known."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from aeaccel_rtl.netlist import LOGIC, ONE, ZERO, Bits, Cell, Netlist, X, Z, constant
from aeaccel_rtl.proof import memories
from aeaccel_rtl.proof.wiring import Unsupported, Wiring, first_unused, nets_of

_REGISTERS = frozenset(
    f"${name}" for name in ("dff", "dffe", "adff", "adffe", "aldff", "aldffe", "dffsr", "dffsre", "dlatch")
)
FLOATING = "$floating"
"""A box whose output stands for every `z`. Unlike an `x`, a `z` is no licence to drive 0 or 1."""


@dataclass(frozen=True, eq=False)
class Register:
    """One bit of a flip-flop or latch. While `load` is 1 it follows `value`; else it takes `d` on an edge."""

    word: str
    place: int
    q: int
    edge: int | None
    """The level that the clock goes to. None for a latch."""
    clock: int
    d: int
    load: int
    value: int
    start: int | None
    """What it holds at power-up, if that is known."""

    @property
    def kind(self) -> tuple[int | None, bool, int | None]:
        """What two registers must have in common to be matched."""
        return self.edge, self.load != ZERO, self.start


@dataclass(frozen=True)
class Parts:
    logic: Netlist
    """With the design's ports. Nothing in it drives the outputs of registers and boxes."""
    registers: tuple[Register, ...]
    """Those that can reach an output or a box."""
    boxes: tuple[Cell, ...]
    initialised: bool
    """Whether any register has an initial value in the source."""
    unused: int
    """The first net that no part uses."""

    @property
    def is_combinational(self) -> bool:
        return not (self.registers or self.boxes)

    @cached_property
    def names(self) -> Mapping[Register, list[tuple[str, int]]]:
        """The name of each signal that holds a register, in full and plain, with its place there."""
        found: dict[int, list[tuple[str, int]]] = {bit.q: [] for bit in self.registers}
        for name, bits in self.logic.wires.items():
            if not found.keys().isdisjoint(bits):
                plain = plain_name(name)
                for at, net in enumerate(bits):
                    if net in found:
                        found[net] += (name, at), (f" {plain}", at)
        return {bit: found[bit.q] for bit in self.registers}


def plain_name(name: str) -> str:
    """What a rewrite keeps of a name: it may flatten instances, and add a block named `evolved`."""
    return re.sub(r"\bevolved\.|[\W_]", "", name)


def split(netlist: Netlist, zero_start: bool = False, open_memories: bool = False) -> Parts:
    """Tables become logic. Other memories become registers with `open_memories`, and else boxes."""
    _check_drivers(netlist)
    netlist = _name_floating(netlist)
    wiring = Wiring(netlist, first_unused(netlist))
    wires, initial = dict(netlist.wires), dict(netlist.initial)
    stores, boxes = [], []
    for cell in netlist.cells:
        if cell.type in _REGISTERS:
            stores.append(cell)
        elif cell.type != "$mem_v2":
            # Yosys's own cells with no outputs are assertions, prints and scopes.
            boxes += [cell] if cell.type not in LOGIC and (cell.outputs or cell.type[0] != "$") else []
        elif not (memories.can_open(cell) and (open_memories or memories.is_table(cell))):
            boxes.append(memories.as_box(wiring, cell))
        elif opened := memories.open_memory(wiring, cell):
            stores.append(opened[0])
            wires[cell.name] = opened[0].outputs["Q"]
            initial |= opened[1]
    registers = [bit for cell in stores for bit in _bits(wiring, cell, initial, 0 if zero_start else None)]
    logic = replace(netlist, cells=tuple(wiring.cells), wires=wires, initial={})
    return Parts(logic, _observed(logic, registers, boxes), tuple(boxes), bool(initial), wiring.nets(1)[0])


def _check_drivers(netlist: Netlist) -> None:
    """The gates of a wire would follow only one of its drivers."""
    words = [*netlist.inputs.values(), *(bits for cell in netlist.cells for bits in cell.outputs.values())]
    driven = {net for bits in words for net in bits}
    if netlist.inouts or len(driven) < sum(map(len, words)) or min(driven, default=2) <= ONE:
        raise Unsupported("a wire has several drivers, or is an inout port")


def _name_floating(netlist: Netlist) -> Netlist:
    if not any(Z in bits for bits in nets_of(netlist)):
        return netlist
    floating = (first_unused(netlist),)

    def named(ports: Mapping[str, Bits]) -> dict[str, Bits]:
        return {port: tuple(floating[0] if net == Z else net for net in bits) for port, bits in ports.items()}

    cells = [replace(cell, inputs=named(cell.inputs)) for cell in netlist.cells]
    source = Cell(FLOATING, FLOATING, {}, {}, {"Y": floating})
    return replace(netlist, outputs=named(netlist.outputs), cells=(*cells, source))


def _bits(wiring: Wiring, cell: Cell, initial: Mapping[int, int], default: int | None) -> Iterator[Register]:
    q, pins = cell.outputs["Q"], cell.inputs
    zeros = constant(0, len(q))

    def active(pin: str) -> Bits:
        return tuple(wiring.active(net, cell.number(f"{pin}_POLARITY")) for net in pins[pin])

    loads, values, d = zeros, zeros, pins["D"]
    if "CLK" not in pins:
        loads, values, d = active("EN") * len(q), d, zeros
    elif "EN" in pins:
        d = wiring.mux(active("EN")[0], d, q)
    if "ALOAD" in pins:
        loads, values = active("ALOAD") * len(q), pins["AD"]
    elif "ARST" in pins:
        digits = cell.parameters["ARST_VALUE"].zfill(len(q))[::-1][: len(q)]
        loads, values = active("ARST") * len(q), tuple(int(x) if x in "01" else X for x in digits)
    elif "SET" in pins:
        loads = wiring.gate("or", len(q), A=active("SET"), B=active("CLR"))
        values = wiring.gate("not", len(q), A=active("CLR"))
    values = wiring.choose(loads, values, zeros)  # What is not loaded does not count.
    edge, clock = (cell.number("CLK_POLARITY"), pins["CLK"][0]) if "CLK" in pins else (None, ZERO)
    word = cell.name.removeprefix("$driver$")
    for at, net in enumerate(q):
        yield Register(word, at, net, edge, clock, d[at], loads[at], values[at], initial.get(net, default))


def _observed(logic: Netlist, registers: list[Register], boxes: list[Cell]) -> tuple[Register, ...]:
    if not registers:
        return ()
    by_net = {bit.q: bit for bit in registers}
    words = list(logic.outputs.values())
    words += [bits for box in boxes for bits in box.inputs.values()]
    seen: set[int] = set()
    visited: set[Cell] = set()
    while words:
        for net in set(words.pop()) - seen:
            seen.add(net)
            if bit := by_net.get(net):
                words.append((bit.clock, bit.d, bit.load, bit.value))
            elif (cell := logic.logic_driving(net)) and cell not in visited:
                visited.add(cell)
                words += cell.inputs.values()
    return tuple(bit for bit in registers if bit.q in seen)
