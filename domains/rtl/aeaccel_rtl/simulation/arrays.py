"""Ports that are unpacked arrays. A netlist has them flat, but a simulator connects no vector to one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product

from aeaccel_rtl.design import Design

Shape = tuple[bool, list[tuple[int, int]]]
"""Whether the elements are signed, and the left and right end of each dimension."""
Arrays = Mapping[str, Shape]


def array_ports(design: Design) -> dict[str, Shape]:
    """It runs in the sandbox."""
    from pyslang.ast import SymbolKind

    from aeaccel_rtl.slang import parse

    driver = parse(design)
    compilation, found = driver.createCompilation(), {}
    for port in compilation.getRoot().topInstances[0].body.portList:
        if port.kind == SymbolKind.Port:
            shape, ends = port.type.canonicalType, []
            while shape.kind == SymbolKind.FixedSizeUnpackedArrayType:
                ends.append((shape.range.left, shape.range.right))
                shape = shape.elementType.canonicalType
            if ends:
                found[port.name] = shape.isSigned, ends
    return found


def array_wire(name: str, shape: Shape, bus: str, bits: range, output: bool) -> Iterator[str]:
    """An array tied to these bits of a bus. As in Yosys, the rightmost element is the lowest."""
    signed, ends = shape
    indices = [range(right, left - 1, -1) if left < right else range(right, left + 1) for left, right in ends]
    elements = ["".join(f"[{index}]" for index in at) for at in product(*indices)]
    width, dimensions = len(bits) // len(elements), "".join(f"[{left}:{right}]" for left, right in ends)
    yield f"wire {'signed ' * signed}[{width - 1}:0] {name} {dimensions};"
    for element, low in zip(elements, bits[::width], strict=True):
        ours, theirs = name + element, f"{bus}[{low} +: {width}]"
        yield f"assign {theirs} = {ours};" if output else f"assign {ours} = {theirs};"
