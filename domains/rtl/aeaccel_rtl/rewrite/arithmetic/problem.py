"""What is to be built."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from aeaccel_rtl.netlist import Bits
from aeaccel_rtl.sums import Terms


@dataclass(frozen=True)
class Problem:
    """A sum of products modulo 2^width. Its words' bits are constants, or nets that `ports` names."""

    terms: Terms
    width: int
    ports: Mapping[str, Bits]
    """Each is declared `[n-1:0]`."""

    @property
    def size(self) -> int:
        """Roughly how many gates it takes: six for each bit that is added up."""
        bits = sum(
            min(math.prod(len(word.bits) for word in words), len(words) * self.width**2 // 4 + 1)
            * len(signed_digits(coefficient, self.width))
            for words, coefficient in self.terms.items()
            if words
        )
        return 6 * bits + self.width


def signed_digits(value: int, width: int) -> list[tuple[int, int]]:
    """The fewest (place, 1 or -1) that add up to `value` modulo 2^width. Plain binary wins a tie."""
    value %= 1 << width
    plain = [(place, 1) for place in range(value.bit_length()) if value >> place & 1]
    if len(plain) < 2:
        return plain
    digits = []
    for place in range(width):
        if value & 1:
            digits.append((place, 2 - (value & 3)))
            value -= digits[-1][1]
        value >>= 1
    return digits if len(digits) < len(plain) else plain
