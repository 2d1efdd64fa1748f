"""Printing gates as Verilog-2005. Only live gates appear, and a wire reads only the wires above it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from aeaccel_rtl.rewrite.arithmetic.cells import FORMS, TRUE_SUM
from aeaccel_rtl.rewrite.arithmetic.gates import TRUE, Gates, Wire

_NAME = re.compile(r"[\w$]+")


class Printer:
    def __init__(self, gates: Gates, roots: Sequence[int], prefix: str) -> None:
        self._gates, self._roots, self._prefix = gates, roots, prefix
        self._names = dict(gates.inputs)
        self._taken = Counter[str]()
        self._live = {literal >> 1 for literal in roots}
        for index in reversed(range(len(gates.gates))):
            if index in self._live:
                self._live.update(literal >> 1 for literal in gates.gates[index].inputs)
        self._cells: set[str] = set()

    def declarations(self) -> list[str]:
        declared = [(wire.section, *found) for wire in self._gates.wires for found in self._declare(wire)]
        # A gate that was spelt out before it got its name may have no reader left.
        read, kept = set(_NAME.findall(self._join(self._roots))), []
        for section, name, line in reversed(declared):
            if name in read:
                read.update(_NAME.findall(line))
                kept.append((section, line))
        lines = []
        for section, group in groupby(reversed(kept), lambda item: item[0]):
            lines += [f"// {section}", *(line for _, line in group), ""]
        return [*self._functions(), *lines]

    def expression(self, bits: Sequence[int]) -> str:
        text = self._join(bits)
        return text[1:-1] if text.startswith("(") else text

    def _functions(self) -> Iterator[str]:
        if self._cells:
            yield "// Adder cells give {carry, sum}. Forms of one cell differ only in how they map to gates."
        for name in sorted(self._cells):
            p, carry, total = FORMS[name]
            for line in (
                f"function [1:0] {name}(input x, input y{', input z' * name.startswith('fa')});",
                "  reg p;",
                f"  begin p = {p}; {name} = {{{carry}, {total}}}; end",
                "endfunction",
            ):
                yield re.sub(rf"\b({name}|[xyzp])\b", self._local, line)
        yield from [""] * bool(self._cells)

    def _local(self, name: re.Match[str]) -> str:
        return self._prefix + name[0] + "_" * (len(name[0]) == 1)

    def _declare(self, wire: Wire) -> Iterator[tuple[str, str]]:
        """Each name and its line. A vector with gaps becomes several."""
        if not wire.vector and self._gates.gates[wire.bits[0] >> 1].kind in FORMS:
            yield from self._cell(wire)
            return
        first = {literal >> 1: place for place, literal in reversed(list(enumerate(wire.bits)))}
        wanted = [self._unnamed(bit) and first[bit >> 1] == place for place, bit in enumerate(wire.bits)]
        for keep, run in groupby(range(len(wanted)), wanted.__getitem__):
            if keep:
                places, name = list(run), self._fresh(wire.name)
                text = self.expression([wire.bits[place] for place in places])
                for place in places:
                    self._names[wire.bits[place]] = name, place if wire.vector else None
                yield name, f"wire {f'[{places[-1]}:{places[0]}] ' * wire.vector}{name} = {text};"

    def _cell(self, wire: Wire) -> Iterator[tuple[str, str]]:
        total = wire.bits[0] & ~1
        if self._unnamed(total):
            kind, inputs = self._gates.gates[total >> 1]
            kind += TRUE_SUM * (len(inputs) == 3 and self._gates.inverted(total) == 0)
            name, pins = self._fresh(wire.name), ", ".join(self.expression([bit]) for bit in inputs)
            self._names |= {total: (name, 0), total + 2: (name, 1)}
            self._cells.add(kind)
            yield name, f"wire [1:0] {name} = {self._prefix}{kind}({pins});"

    def _fresh(self, name: str) -> str:
        self._taken[name] += 1
        return self._prefix + name + (f"_v{self._taken[name]}" if self._taken[name] > 1 else "")

    def _unnamed(self, literal: int) -> bool:
        return (
            literal > TRUE
            and literal >> 1 in self._live
            and self._names.keys().isdisjoint((literal, literal ^ 1))
        )

    def _shape(self, literal: int) -> str:
        """Neighbours of one shape print as one vector operation."""
        if literal <= TRUE:
            return "constant"
        if literal in self._names or literal ^ 1 in self._names:
            return "name" if literal in self._names else "~name"
        kind = self._gates.gates[literal >> 1].kind
        if kind == "&":
            return "&|"[literal & 1]
        # ABC builds `a ^ b` so that its inverse is the cheaper to have, and `~(a ~^ b)` the other way round.
        left, right = self._operands(literal)
        negated = self._gates.inverted(literal) == 0
        return "not " * negated + ("^", "~^")[(literal ^ left ^ right ^ negated) & 1]

    def _operands(self, literal: int) -> list[int]:
        kind, inputs = self._gates.gates[literal >> 1]
        if kind == "&":
            return [bit ^ literal & 1 for bit in inputs]
        return [bit ^ (bit ^ 1 in self._names) for bit in inputs]

    def _join(self, bits: Sequence[int]) -> str:
        parts = [part for shape, run in groupby(bits, self._shape) for part in self._parts(shape, list(run))]
        return _concatenate(parts)

    def _parts(self, shape: str, bits: list[int]) -> Iterable[str]:
        if shape == "constant":
            return [f"{len(bits)}'b{''.join(map(str, reversed(bits)))}"]
        if len(bits) > 1 and len(set(bits)) == 1:
            return [f"{{{len(bits)}{{{self.expression(bits[:1])}}}}}"]
        if shape == "name":
            return _slices([self._names[bit] for bit in bits])
        if shape == "~name":
            return ["~" + self._join([bit ^ 1 for bit in bits])]
        left, right = map(self._join, zip(*map(self._operands, bits), strict=True))
        return [f"{'~' * shape.startswith('not')}({left} {shape.split()[-1]} {right})"]


def _concatenate(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{{{', '.join(reversed(parts))}}}"


def _slices(names: Sequence[tuple[str, int | None]]) -> Iterator[str]:
    runs = [(name, index, len(list(same))) for (name, index), same in groupby(names)]
    at = 0
    while at < len(runs):
        (name, low, copies), size = runs[at], 1
        while copies == 1 and low is not None and runs[at + size : at + size + 1] == [(name, low + size, 1)]:
            size += 1
        text = name if low is None else f"{name}[{f'{low + size - 1}:' * (size > 1)}{low}]"
        yield text if copies == 1 else f"{{{copies}{{{text}}}}}"
        at += size
