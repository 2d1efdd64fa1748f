"""Weighted bits that are yet to be added up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from aeaccel_rtl.rewrite.arithmetic.gates import FALSE, TRUE
from aeaccel_rtl.rewrite.arithmetic.problem import signed_digits


@dataclass(frozen=True, order=True)
class Operand:
    """A word of literals."""

    bits: tuple[int, ...]
    signed: bool = False

    def __getitem__(self, place: int) -> int:
        """Any bit of its value, with zeros below and its extension above."""
        if place >= len(self.bits):
            return self.bits[-1] if self.signed else FALSE
        return self.bits[place] if place >= 0 else FALSE

    def weight(self, place: int) -> int:
        return -(1 << place) if self.signed and place == len(self.bits) - 1 else 1 << place


class Heap:
    """A bit's weights merge, which folds squares and repeated signs, and turns constants to signed digits."""

    def __init__(self) -> None:
        self.constant = 0
        self._weights: dict[int, int] = {}

    def add(self, literal: int, weight: int) -> None:
        if literal & 1:
            self.constant += weight
            weight = -weight
        if literal > TRUE:
            self._weights[literal & ~1] = self._weights.get(literal & ~1, 0) + weight

    def add_word(self, bits: Sequence[int], signed: bool, weight: int) -> None:
        word = Operand(tuple(bits), signed)
        for place, literal in enumerate(bits):
            self.add(literal, weight * word.weight(place))

    def columns(self, width: int) -> tuple[list[list[int]], int]:
        """The bits of each weight, and the constant. A negative bit -x stands as ~x - 1."""
        columns: list[list[int]] = [[] for _ in range(width)]
        constant = self.constant
        for literal, weight in self._weights.items():
            for place, digit in signed_digits(weight, width):
                columns[place].append(literal ^ (digit < 0))
                constant -= (digit < 0) << place
        return columns, constant % (1 << width)
