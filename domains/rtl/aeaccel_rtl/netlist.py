"""A flat, word-level circuit, as Yosys elaborates it. Its cell types and their ports are Yosys's."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from aeaccel_rtl.confined import rejected

Bits = tuple[int, ...]
"""Nets, the least significant first. Nets are numbered from 2, after the constants."""
ZERO, ONE, X, Z = 0, 1, -1, -2
_CONSTANTS = {"0": ZERO, "1": ONE, "x": X, "z": Z}

_LOGIC = """not pos buf neg and or xor xnor add sub mul div mod divfloor modfloor pow
    reduce_and reduce_or reduce_xor reduce_xnor reduce_bool logic_not logic_and logic_or
    lt le gt ge eq ne eqx nex shl sshl shr sshr shift shiftx mux pmux bmux demux bwmux"""
LOGIC = frozenset(f"${name}" for name in _LOGIC.split())
"""The combinational cell types, whose one output is `Y`. Any other cell holds state or is a black box."""


@dataclass(frozen=True, eq=False)
class Cell:
    name: str
    type: str
    parameters: Mapping[str, str]
    """Numbers are binary digits, the most significant first."""
    inputs: Mapping[str, Bits]
    outputs: Mapping[str, Bits]
    source: str = ""

    def number(self, parameter: str) -> int:
        return int(self.parameters.get(parameter, "0"), 2)

    @property
    def y(self) -> Bits:
        return self.outputs["Y"]

    @property
    def signed(self) -> bool:
        """Whether its operands extend with their signs. Of a shift, this speaks of `A` alone."""
        return bool(self.number("A_SIGNED"))


@dataclass(frozen=True)
class Netlist:
    inputs: Mapping[str, Bits]
    outputs: Mapping[str, Bits]
    inouts: Mapping[str, Bits]
    cells: tuple[Cell, ...]
    wires: Mapping[str, Bits]
    """Each signal that the source names. Inside instances and generate blocks, names are dotted paths."""
    initial: Mapping[int, int]
    """The initial value of each register bit that has one."""

    @cached_property
    def drivers(self) -> Mapping[int, tuple[Cell, int]]:
        """The cell that drives a net, and the net's index in that cell's output."""
        outputs = ((cell, bits) for cell in self.cells for bits in cell.outputs.values())
        return {net: (cell, index) for cell, bits in outputs for index, net in enumerate(bits)}

    @cached_property
    def readers(self) -> Mapping[int, set[Cell | None]]:
        """The cells that read a net. None stands for an output port."""
        found: dict[int, set[Cell | None]] = {}
        for cell in (None, *self.cells):
            for bits in cell.inputs.values() if cell else self.outputs.values():
                for net in bits:
                    found.setdefault(net, set()).add(cell)
        return found

    @cached_property
    def loose(self) -> frozenset[int]:
        """The nets that are read and not driven."""
        inputs = {net for bits in self.inputs.values() for net in bits}
        return frozenset(net for net in self.readers if net > ONE and net not in self.drivers) - inputs

    def logic_driving(self, net: int) -> Cell | None:
        found = self.drivers.get(net)
        return found[0] if found and found[0].type in LOGIC else None


def extend(bits: Bits, width: int, signed: bool) -> Bits:
    """Cut or pad to `width`, as Verilog does. It serves nets and literals alike."""
    return (*bits[:width], *[bits[-1] if signed and bits else ZERO] * (width - len(bits)))


def significant(bits: Sequence[int | None], signed: bool) -> int:
    """How many bits are left without those that only extend the others. The lowest always stays."""
    size = len(bits)
    while size > 1 and bits[size - 1] == (bits[size - 2] if signed else ZERO):
        size -= 1
    return size


def trimmed(bits: Bits, signed: bool) -> Bits:
    return bits[: significant(bits, signed)]


def constant(value: int, width: int) -> Bits:
    """In two's complement, as nets or as literals."""
    return tuple(value >> at & 1 for at in range(width))


def read_netlist(text: str, top: str) -> Netlist:
    """From the file that Yosys's `write_json` makes."""
    module = json.loads(text)["modules"].get(top)
    if not module or "blackbox" in module["attributes"]:
        raise rejected(f"module {top} is empty or a black box")

    def ports(direction: str) -> dict[str, Bits]:
        return {n: _bits(p["bits"]) for n, p in module["ports"].items() if p["direction"] == direction}

    names = module["netnames"]
    return Netlist(
        ports("input"),
        ports("output"),
        ports("inout"),
        tuple(_cell(name, cell) for name, cell in module["cells"].items()),
        {name: _bits(wire["bits"]) for name, wire in names.items() if not wire["hide_name"]},
        dict(pair for wire in names.values() for pair in _initial(wire)),
    )


def _bits(bits: list[int | str]) -> Bits:
    return tuple(_CONSTANTS[bit] if isinstance(bit, str) else bit for bit in bits)


def _cell(name: str, cell: dict[str, Any]) -> Cell:
    directions = cell.get("port_directions", {})
    ports = {port: _bits(bits) for port, bits in cell["connections"].items()}
    inputs = {port: bits for port, bits in ports.items() if directions.get(port) != "output"}
    outputs = {port: bits for port, bits in ports.items() if directions.get(port) != "input"}
    return Cell(name, cell["type"], cell["parameters"], inputs, outputs, cell["attributes"].get("src", ""))


def _initial(wire: dict[str, Any]) -> Iterator[tuple[int, int]]:
    for net, digit in zip(wire["bits"], reversed(wire["attributes"].get("init", "")), strict=False):
        if digit in "01" and isinstance(net, int):
            yield net, int(digit)
