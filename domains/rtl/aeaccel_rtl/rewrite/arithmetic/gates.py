"""The logic under construction: gates, a guess at when each settles, and the names to print them by."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

FALSE, TRUE = 0, 1
AND_DELAY = 0.4
"""All times count exclusive-or gates."""


class Gate(NamedTuple):
    kind: str
    """`input`, `&`, `^`, an adder cell's function for its sum, or `carry` for that of the cell before it."""
    inputs: tuple[int, ...] = ()


@dataclass(frozen=True)
class Wire:
    name: str
    section: str
    bits: Sequence[int]
    vector: bool


class Gates:
    """A literal is twice a gate's index, plus 1 if it is inverted. Constants fold, and equal gates merge."""

    def __init__(self) -> None:
        self.gates = [Gate("input")]
        self.wires: list[Wire] = []
        self.inputs: dict[int, tuple[str, int | None]] = {}
        """The port and index of each input's literal."""
        self.section = ""
        """The comment above the wires that are named from now on."""
        self._times = [0.0]
        self._inverted: dict[int, int] = {}
        self._known: dict[tuple[str, int, int], int] = {}

    def time(self, literal: int) -> float:
        return self._times[literal >> 1]

    def inverted(self, literal: int) -> int | None:
        """1 if the literal's complement is the cheaper to have, 0 if it is itself, or None if still open."""
        known = self._inverted.get(literal >> 1)
        return None if known is None else known ^ literal & 1

    def want(self, literal: int, inverted: int) -> int:
        """Settle an open polarity, as that of an exclusive-or is until it is read. Returns the polarity."""
        return self._inverted.setdefault(literal >> 1, inverted ^ literal & 1) ^ literal & 1

    def match(self, *literals: int) -> int:
        """Give open polarities that of the first literal that has one, and return it."""
        common = next((known for bit in literals if (known := self.inverted(bit)) is not None), 0)
        for literal in literals:
            self.want(literal, common)
        return common

    def settle(self, literals: Iterable[int], time: float, inverted: int | None = None) -> None:
        """Replace the guess for gates that will merge into one cell, or drive many."""
        for literal in literals:
            if literal > TRUE and literal & ~1 not in self.inputs:
                self._times[literal >> 1] = time
                if inverted is not None and self.gates[literal >> 1].kind == "&":
                    self._inverted[literal >> 1] = inverted ^ literal & 1

    def add(self, gate: Gate, time: float) -> int:
        self.gates.append(gate)
        self._times.append(time)
        return 2 * len(self.gates) - 2

    def input(self, port: str, index: int | None, time: float = 0.0, inverted: int | None = 0) -> int:
        literal = self.add(Gate("input"), time)
        self.inputs[literal] = port, index
        if inverted is not None:
            self.want(literal, inverted)
        return literal

    def wire(self, name: str, literal: int) -> int:
        self.wires.append(Wire(name, self.section, (literal,), False))
        return literal

    def vector(self, name: str, literals: Iterable[int]) -> list[int]:
        bits = list(literals)
        self.wires.append(Wire(name, self.section, tuple(bits), True))
        return bits

    def and_(self, a: int, b: int) -> int:
        if FALSE in (a, b) or a == b ^ 1:
            return FALSE
        if a in (TRUE, b):
            return b
        if b == TRUE:
            return a
        both = self._shared("&", a, b, AND_DELAY)
        self.want(both, self.match(a, b) ^ 1)
        return both

    def or_(self, a: int, b: int) -> int:
        return self.and_(a ^ 1, b ^ 1) ^ 1

    def xor(self, a: int, b: int) -> int:
        if min(a, b) <= TRUE or a >> 1 == b >> 1:
            return a ^ b
        return self._shared("^", a & ~1, b & ~1, 1.0) ^ (a ^ b) & 1

    def mux(self, select: int, one: int, zero: int) -> int:
        if one >> 1 == zero >> 1:
            return one if one == zero else self.xor(zero, select)
        if TRUE in (one, zero):
            return self.mux(select, one ^ 1, zero ^ 1) ^ 1
        return self.pick((select, one), (select ^ 1, zero))

    def pick(self, *pairs: tuple[int, int]) -> int:
        """The OR of the ANDs of the pairs."""
        return reduce(self.or_, (self.and_(*pair) for pair in pairs), FALSE)

    def _shared(self, kind: str, a: int, b: int, delay: float) -> int:
        key = kind, min(a, b), max(a, b)
        if key not in self._known:
            self._known[key] = self.add(Gate(kind, (a, b)), max(self.time(a), self.time(b)) + delay)
        return self._known[key]
