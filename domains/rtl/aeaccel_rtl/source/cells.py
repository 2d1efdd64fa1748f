"""The netlist's cells, as far as they can be written as Verilog again."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from aeaccel_rtl.netlist import LOGIC, ONE, ZERO, Bits, Cell, X, Z, extend

UNUSED = -3
"""Pads a result that is computed wider than anything reads it."""
MAX_TABLE_BITS = 12

REGISTERS = frozenset(("$dff", "$dffe", "$adff", "$adffe", "$aldff", "$aldffe"))
READ, WRITE, CASE = "$read", "$write", "$case"
"""Our own types: a memory's read port, all its write ports, and a `$pmux` that compares one word."""
BITWISE = frozenset(("$not", "$pos", "$buf", "$and", "$or", "$xor", "$xnor", "$bwmux"))
CHOICES = frozenset(("$mux", "$pmux", "$bmux", CASE))
UPWARD = frozenset(("$add", "$sub", "$mul", "$neg", "$shl", "$sshl"))
"""No bit of the result depends on a higher bit of an operand."""
_WIDE = frozenset(("$shr", "$sshr", "$shift", "$shiftx", "$div", "$mod"))
_WRITABLE = (LOGIC - {"$divfloor", "$modfloor", "$pow"}) | REGISTERS | {READ, WRITE}


def writable(cell: Cell) -> bool:
    unknown = (X, Z) if cell.type in ("$eqx", "$nex") else (Z,)
    return cell.type in _WRITABLE and not any(net in bits for bits in cell.inputs.values() for net in unknown)


def result(cell: Cell) -> Bits:
    return next(iter(cell.outputs.values()), ())


def is_test(cell: Cell) -> bool:
    """Whether all of its result but the lowest bit is zero."""
    return cell.type[1:].startswith(("reduce", "logic", "lt", "le", "gt", "ge", "eq")) or cell.type in (
        "$ne",
        "$nex",
    )


def number(bits: Bits) -> int | None:
    return None if any(net > ONE for net in bits) else sum((net == ONE) << at for at, net in enumerate(bits))


def significant(bits: Bits) -> Bits:
    """Without leading zeros."""
    while len(bits) > 1 and bits[-1] == ZERO:
        bits = bits[:-1]
    return bits


def narrowed(cell: Cell, columns: Iterable[int]) -> Cell:
    """A cell that computes at least these bits of the result, with operands as wide as the result."""
    chosen, y, inputs = sorted(columns), result(cell), dict(cell.inputs)

    def pick(bits: Bits) -> Bits:
        return tuple(bits[row + at] for row in range(0, len(bits), len(y)) for at in chosen)

    if cell.type in BITWISE:
        inputs = {port: pick(extend(bits, len(y), cell.signed)) for port, bits in inputs.items()}
    elif cell.type in CHOICES or cell.type in REGISTERS:
        inputs |= {port: pick(inputs[port]) for port in ("A", "B", "D", "AD") if port in inputs}
    elif cell.type == READ:
        cell = replace(cell, parameters={**cell.parameters, "COLUMNS": " ".join(map(str, chosen))})
    elif cell.type in UPWARD or cell.type in _WIDE:
        ports = ["A"] if "sh" in cell.type else list(inputs)
        size = chosen[-1] + 1 if cell.type in UPWARD else max(len(y), *(len(inputs[port]) for port in ports))
        signed = cell.signed and cell.type != "$shiftx"
        inputs |= {port: extend(inputs[port], size, signed) for port in ports}
        return replace(cell, inputs=inputs, outputs={"Y": (*y, *[UNUSED] * size)[:size]})
    else:
        return replace(cell, outputs={"Y": y[:1]}) if is_test(cell) else cell
    return replace(cell, inputs=inputs, outputs=dict.fromkeys(cell.outputs, pick(y)))


def lowered(cell: Cell) -> Iterator[Cell]:
    """With one kind of asynchronous load, a table as a `$bmux`, and a plain memory as its ports."""
    if cell.type in ("$adff", "$adffe"):
        load = {"ALOAD": cell.inputs["ARST"], "AD": _digits(cell.parameters["ARST_VALUE"], len(result(cell)))}
        inputs = {port: bits for port, bits in cell.inputs.items() if port != "ARST"} | load
        polarity = {"ALOAD_POLARITY": cell.parameters["ARST_POLARITY"]}
        yield replace(cell, inputs=inputs, parameters={**cell.parameters, **polarity})
    elif cell.type == "$mem_v2" and _is_plain(cell):
        width, size = cell.number("WIDTH"), cell.number("ABITS")
        for port in range(cell.number("RD_PORTS")):
            address = significant(cell.inputs["RD_ADDR"][port * size : (port + 1) * size]) or (ZERO,)
            data = {"Y": cell.outputs["RD_DATA"][port * width : (port + 1) * width]}
            if cell.number("WR_PORTS") or cell.name.isidentifier() or len(address) > MAX_TABLE_BITS:
                yield replace(cell, type=READ, inputs={"A": address}, outputs=data)
            else:
                rows = (X,) * (cell.number("OFFSET") * width) + _digits(cell.parameters["INIT"], 0)
                table = (*rows, *[X] * (width << len(address)))[: width << len(address)]
                yield replace(cell, type="$bmux", inputs={"A": table, "S": address}, outputs=data)
        if cell.number("WR_PORTS"):
            ports = {port: bits for port, bits in cell.inputs.items() if port.startswith("WR_")}
            yield replace(cell, type=WRITE, inputs=ports, outputs={})
    else:
        yield cell


def _is_plain(memory: Cell) -> bool:
    """Its reads are combinational, and its writes share one clock edge."""
    unusual = ("RD_CLK_ENABLE", "RD_WIDE_CONTINUATION", "WR_WIDE_CONTINUATION")
    clocks = zip(memory.inputs["WR_CLK"], memory.parameters["WR_CLK_POLARITY"], strict=False)
    clocked = memory.number("WR_CLK_ENABLE").bit_count() == memory.number("WR_PORTS")
    return clocked and len(set(clocks)) <= 1 and not any("1" in memory.parameters[name] for name in unusual)


def _digits(digits: str, width: int) -> Bits:
    bits = tuple(int(digit) if digit in "01" else X for digit in reversed(digits))
    return extend(bits, width or len(bits), False)


def as_case(cell: Cell, driver: Callable[[int], Cell | None]) -> Cell:
    """A `$pmux` whose selects compare one word with constants reads that word instead."""
    subjects, labels = set[Bits](), []
    for select in cell.inputs["S"]:
        found = driver(select)
        tests = found.inputs["A"] if found and found.type == "$reduce_or" else (select,)
        pairs = [_compared(net, driver(net)) for net in tests]
        subjects.update(subject for subject, _ in pairs)
        labels.append([value for _, value in pairs])
    values = [value for row in labels for value in row]
    if len(subjects) > 1 or len(set(values)) < len(values):
        return cell
    listed = ";".join(",".join(map(str, row)) for row in labels)
    return replace(
        cell, type=CASE, parameters={"LABELS": listed}, inputs={**cell.inputs, "S": subjects.pop()}
    )


def _compared(net: int, cell: Cell | None) -> tuple[Bits, int]:
    if cell and cell.type == "$logic_not":
        return significant(cell.inputs["A"]), 0
    if cell and cell.type == "$eq" and not cell.signed:
        subject, value = significant(cell.inputs["A"]), number(cell.inputs["B"])
        if value is not None and not value >> len(subject):
            return subject, value
    return (net,), 1
