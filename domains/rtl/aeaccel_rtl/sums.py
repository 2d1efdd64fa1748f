"""Reading sums of products off word-level cells. The prover checks against them, and rewrites build them.

A cell of k bits gives its polynomial modulo 2^k. A wider reader may use that polynomial only if its
range shows that it never wraps. Otherwise the cell's output stays a plain operand.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from aeaccel_rtl.netlist import ONE, ZERO, Bits, Cell, Netlist, extend

ARITHMETIC = frozenset({"$add", "$sub", "$neg", "$mul"})
_READABLE = ARITHMETIC | {"$not", "$pos", "$mux", "$and"}
MAX_DEPTH = 120
MAX_TERMS = 4096


@dataclass(frozen=True, order=True)
class Word:
    """An operand. Some of its bits may be constants, or the same net."""

    bits: Bits
    signed: bool = False

    @property
    def weights(self) -> list[int]:
        weights = [1 << place for place in range(len(self.bits))]
        return [*weights[:-1], -weights[-1] if self.signed else weights[-1]]


Terms = Mapping[tuple[Word, ...], int]
"""The coefficient of each product of words. The empty product is the constant."""


@dataclass(frozen=True)
class Sum:
    """A value modulo 2^width. `low` and `high` bound the terms' exact total."""

    terms: Terms
    width: int
    low: int
    high: int
    cells: frozenset[Cell] = field(default=frozenset(), compare=False)
    """The cells that it was read from."""


class SumReader:
    def __init__(self, netlist: Netlist, absorb: Callable[[Cell], bool], distribute: bool = False) -> None:
        """Reads through the cells that `absorb` accepts, among those that are polynomials: arithmetic,
        `$not`, `$mux`, and `$and` with one bit. With `distribute`, (a + b) * c becomes a * c + b * c."""
        self._netlist, self._absorb, self._distribute = netlist, absorb, distribute
        self._known: dict[tuple[Cell, int], Sum | None] = {}
        self._depth = 0

    def read(self, bits: Bits) -> Sum:
        """The value of these nets, modulo 2 to the power of their number."""
        width, (bits, signed) = len(bits), _without_extension(bits)
        total, place, plain = _constant(0, width), 0, 0
        while place <= len(bits):
            size, part = self._run(bits[place:], signed, width - place)
            if (part or place == len(bits)) and plain < place:
                total = _plus(total, _operand(bits[plain:place], signed and not part), 1 << plain)
            if part:
                total, plain = _plus(total, part, 1 << place), place + size
            place += size
        return total

    def of_cell(self, cell: Cell, width: int) -> Sum | None:
        """The low bits of a cell's output, whether or not `absorb` accepts that cell."""
        if (cell, width) not in self._known and cell.type in _READABLE and self._depth < MAX_DEPTH:
            self._depth += 1
            found = self._expand(cell, width)
            self._depth -= 1
            self._known[cell, width] = (
                Sum(found.terms, width, found.low, found.high, found.cells | {cell})
                if found and len(found.terms) <= MAX_TERMS
                else None
            )
        return self._known.get((cell, width))

    def _run(self, bits: Bits, signed: bool, room: int) -> tuple[int, Sum | None]:
        """How many of the first bits are one cell's output, and their exact value if it is a polynomial."""
        cell = self._netlist.logic_driving(bits[0]) if bits else None
        if not cell or cell.y[0] != bits[0] or cell.type not in _READABLE or not self._absorb(cell):
            return 1, None
        size = next((at for at, pair in enumerate(zip(bits, cell.y, strict=False)) if pair[0] != pair[1]), 0)
        size = size or min(len(bits), len(cell.y))
        part = self.of_cell(cell, size)
        return size, part if not part or size == room else _exact(part, signed and size == len(bits))

    def _expand(self, cell: Cell, width: int) -> Sum | None:
        a, b = (extend(cell.inputs.get(port, ()), width, cell.signed) for port in "AB")
        match cell.type:
            case "$add" | "$sub":
                return _plus(self.read(a), self.read(b), 1 if cell.type == "$add" else -1)
            case "$pos":
                return self.read(a)
            case "$neg" | "$not":
                return _plus(_constant(-(cell.type == "$not"), width), self.read(a), -1)
            case "$mux":
                return _either(cell.inputs["S"][0], self.read(b), self.read(a))
            case "$and":
                gate, other = (a, b) if len(set(a)) == 1 else (b, a)
                one = len(set(gate)) == 1 and width > 1
                return _either(gate[0], self.read(other), _constant(0, width)) if one else None
        if self._distribute or max(a) <= ONE or max(b) <= ONE:
            left, right = self.read(a), self.read(b)
            return _times(left, right) if len(left.terms) * len(right.terms) <= MAX_TERMS else None
        return _times(self._factor(a), self._factor(b))

    def _factor(self, bits: Bits) -> Sum:
        """One word, with only as many bits as its range needs."""
        whole = self.read(bits)
        needed = max(whole.high, ~whole.low).bit_length() + (whole.low < 0)
        if 0 < needed < len(bits):
            bits = extend(bits[:needed], len(bits), whole.low < 0)
        return _operand(*_without_extension(bits))


def _without_extension(bits: Bits) -> tuple[Bits, bool]:
    size = len(bits)
    while size > 1 and bits[size - 1] == bits[size - 2] >= ZERO:
        size -= 1
    if bits[size - 1] == ZERO:
        return bits[: size - 1], False
    return bits[:size], size < len(bits)


def _constant(value: int, width: int) -> Sum:
    return Sum({(): value} if value else {}, width, value, value)


def _operand(bits: Bits, signed: bool) -> Sum:
    width = len(bits)
    while bits and bits[-1] == ZERO:
        bits, signed = bits[:-1], False
    if not bits:
        return _constant(0, width)
    weighted = list(zip(bits, Word(bits, signed).weights, strict=True))
    fixed = sum(weight for bit, weight in weighted if bit == ONE)
    free = [weight for bit, weight in weighted if bit not in (ZERO, ONE)]
    if not free:
        return _constant(fixed, width)
    shift = next(place for place, bit in enumerate(bits) if bit != ZERO)
    low, high = fixed + min(0, free[-1]), fixed + sum(weight for weight in free if weight > 0)
    if len(bits) - shift == 1:  # A lone bit has one spelling, so that it can cancel.
        return Sum({(Word(bits[shift:]),): free[0]}, width, low, high)
    return Sum({(Word(bits[shift:], signed),): 1 << shift}, width, low, high)


def _exact(part: Sum, signed: bool) -> Sum | None:
    """The value of `part.width` bits as an integer, if the polynomial never wraps round in them."""
    span = 1 << part.width
    least = -span // 2 if signed else 0
    turns = (part.low - least) // span
    return (
        _plus(part, _constant(span, part.width), -turns) if part.high - turns * span < least + span else None
    )


def _plus(first: Sum, second: Sum, factor: int = 1) -> Sum:
    terms = dict(first.terms)
    for words, coefficient in second.terms.items():
        terms[words] = terms.get(words, 0) + factor * coefficient
    low, high = sorted((factor * second.low, factor * second.high))
    kept = {words: coefficient for words, coefficient in terms.items() if coefficient}
    return Sum(kept, first.width, first.low + low, first.high + high, first.cells | second.cells)


def _times(first: Sum, second: Sum) -> Sum:
    terms: dict[tuple[Word, ...], int] = {}
    for left, x in first.terms.items():
        for right, y in second.terms.items():
            words = tuple(sorted((*left, *(w for w in right if len(w.bits) > 1 or w not in left))))
            terms[words] = terms.get(words, 0) + x * y
    corners = [x * y for x in (first.low, first.high) for y in (second.low, second.high)]
    kept = {words: coefficient for words, coefficient in terms.items() if coefficient}
    return Sum(kept, first.width, min(corners), max(corners), first.cells | second.cells)


def _either(select: int, one: Sum, zero: Sum) -> Sum:
    """zero + select * (one - zero)"""
    total = _plus(zero, _times(_operand((select,), False), _plus(one, zero, -1)))
    return Sum(total.terms, zero.width, min(one.low, zero.low), max(one.high, zero.high), total.cells)
