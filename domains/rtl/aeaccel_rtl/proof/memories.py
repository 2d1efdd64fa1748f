"""Yosys's `$mem_v2`, either as registers and logic or as a box to cut around."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from aeaccel_rtl.netlist import ZERO, Bits, Cell, X, constant, extend
from aeaccel_rtl.proof.wiring import Wiring

MAX_BITS, MAX_TABLE_BITS = 1 << 14, 1 << 18
"""A larger memory stays a box, and then both designs must have it."""


def is_table(memory: Cell) -> bool:
    return not memory.number("WR_PORTS")


def can_open(memory: Cell) -> bool:
    """Whether it is small, is read with no clock, and is written on one edge with later ports winning."""
    ports, text = memory.number("WR_PORTS"), memory.parameters
    priority = memory.number("WR_PRIORITY_MASK")
    return (
        memory.number("SIZE") * memory.number("WIDTH") <= (MAX_BITS if ports else MAX_TABLE_BITS)
        and not any(memory.number(f"{side}_WIDE_CONTINUATION") for side in ("RD", "WR"))
        and not memory.number("RD_CLK_ENABLE")
        and not text["OFFSET"].zfill(32).startswith("1")
        and memory.number("WR_CLK_ENABLE") == (1 << ports) - 1
        and memory.number("WR_CLK_POLARITY") in (0, (1 << ports) - 1)
        and len(set(memory.inputs["WR_CLK"])) <= 1
        and all(priority >> (late * ports + early) & 1 for late in range(ports) for early in range(late))
    )


def open_memory(wiring: Wiring, memory: Cell) -> tuple[Cell, dict[int, int]] | None:
    """Add its ports' logic. Unless it is a table, return a `$dff` of its bits, and their initial values."""
    size = memory.number("SIZE") * memory.number("WIDTH")
    digits = memory.parameters["INIT"][::-1].ljust(size, "x")[:size]
    content = tuple(int(digit) if digit in "01" else X for digit in digits)
    stored = content if is_table(memory) else wiring.nets(size)
    reads = (
        _by_port(memory, "RD", memory.inputs["RD_ADDR"]),
        _by_port(memory, "RD", memory.outputs["RD_DATA"]),
    )
    for address, data in zip(*reads, strict=True):
        _read(wiring, memory, stored, address, data)
    if is_table(memory):
        return None
    inputs = {"CLK": memory.inputs["WR_CLK"][:1], "D": tuple(_written(wiring, memory, stored))}
    edge = {"CLK_POLARITY": memory.parameters["WR_CLK_POLARITY"][-1]}
    initial = {net: bit for net, bit in zip(stored, content, strict=True) if bit != X}
    return Cell(memory.name, "$dff", edge, inputs, {"Q": stored}), initial


def as_box(wiring: Wiring, memory: Cell) -> Cell:
    """With zeros on the pins that it ignores, where Yosys leaves x."""
    clocked = constant(memory.number("RD_CLK_ENABLE"), memory.number("RD_PORTS"))
    clocks = tuple(net if used else ZERO for net, used in zip(memory.inputs["RD_CLK"], clocked, strict=True))
    addresses: Bits = ()
    words: Bits = ()
    for address, data, enable in _writes(memory):
        used = wiring.gate("reduce_or", A=tuple(dict.fromkeys(enable)))[0]
        addresses += wiring.mux(used, address, constant(0, len(address)))
        words += wiring.choose(enable, data, constant(0, len(data)))
    inputs = {**memory.inputs, "RD_CLK": clocks, "WR_ADDR": addresses, "WR_DATA": words}
    return replace(memory, parameters={**memory.parameters, "MEMID": ""}, inputs=inputs)


def _by_port(memory: Cell, side: str, bits: Bits) -> list[Bits]:
    ports = memory.number(f"{side}_PORTS")
    return [bits[len(bits) * at // ports : len(bits) * (at + 1) // ports] for at in range(ports)]


def _writes(memory: Cell) -> Iterator[tuple[Bits, Bits, Bits]]:
    addresses, data, enables = (
        _by_port(memory, "WR", memory.inputs[f"WR_{pin}"]) for pin in ("ADDR", "DATA", "EN")
    )
    return zip(addresses, data, enables, strict=True)


def _read(wiring: Wiring, memory: Cell, stored: Bits, address: Bits, data: Bits) -> None:
    size, offset, width = memory.number("SIZE"), memory.number("OFFSET"), len(data)
    depth = max(size - 1, 1).bit_length()
    if offset:
        span = max(len(address), 32) + 1
        address = wiring.gate("sub", span, A=address, B=constant(offset, span))
    padded = (*stored, *[X] * ((width << depth) - len(stored)))
    table = {"A": padded, "S": extend(address, depth, False)}
    if len(address) <= depth:
        wiring.drive(data, "bmux", **table)
    else:
        outside = wiring.gate("reduce_or", A=address[depth:])
        wiring.drive(data, "mux", A=wiring.gate("bmux", width, **table), B=(X,) * width, S=outside)


def _written(wiring: Wiring, memory: Cell, stored: Bits) -> Iterator[int]:
    width, offset, writes = memory.number("WIDTH"), memory.number("OFFSET"), list(_writes(memory))
    for row in range(memory.number("SIZE")):
        word = stored[row * width : (row + 1) * width]
        for address, data, enable in writes:
            here = constant(offset + row, max(1, offset + row).bit_length())
            word = wiring.mux(
                wiring.gate("eq", A=address, B=here)[0], wiring.choose(enable, data, word), word
            )
        yield from word
