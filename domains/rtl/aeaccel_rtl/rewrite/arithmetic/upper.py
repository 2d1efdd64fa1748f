"""The upper part of a final adder, where one addend is only a sign. The other moves by one at most."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from aeaccel_rtl.rewrite.arithmetic import prefix
from aeaccel_rtl.rewrite.arithmetic.gates import FALSE, TRUE, Gates

STEERED = ("runs", "up_down", "select")
"""These wait for one late signal, `rises`. If the bit below them is 1, it says that they go up by one. If
that bit is 0, its absence says that they go down by one. Only a run of equal bits passes either on.

`runs` has one chain for both directions, `up_down` a chain for each, and `select` two finished results.
"""
RIPPLING = ("ripple", "ripple_plain")
"""The smallest: a bit flips if the one below it does, and differs from the sign."""
UPPER = (*STEERED, *RIPPLING, "prefix", "columns")
"""`prefix` adds the sign like any addend, and `columns` leaves it in the tree as constants."""


class Upper:
    """Each method returns the sum's bits from `start` up. `plan` makes a prefix graph for arrival times."""

    def __init__(self, gates: Gates, start: int, plan: Callable[[list[float]], prefix.Graph]) -> None:
        self._gates, self._start, self._plan = gates, start, plan
        gates.section = f"Final adder: from bit {start}, the sum goes up by one, goes down by one, or stays"

    def steered(self, form: str, below: int, bits: Sequence[int], rises: int) -> list[int]:
        gates = self._gates
        if form == "runs":
            same = self._vector("same", [gates.xor(*pair) ^ 1 for pair in pairwise([below, *bits[:-1]])])
            spreads = gates.wire("spreads", gates.xor(rises, below) ^ 1)
            return self._flipped(bits, self._all("flip", [spreads, *same]))
        ones, zeros = [below, *bits[:-1]], [bit ^ 1 for bit in (below, *bits[:-1])]
        if form == "select":
            more = self._vector("more", list(map(gates.xor, bits, self._all("ones", ones, rises))))
            less = self._vector("less", list(map(gates.xor, bits, self._all("zeros", zeros, rises))))
            return self._vector(
                "upper_sum", [gates.mux(rises, *pair) for pair in zip(more, less, strict=True)]
            )
        ups = self._all("up", [gates.and_(rises, below), *ones[1:]])
        downs = self._all("down", [gates.and_(rises ^ 1, below ^ 1), *zeros[1:]])
        return self._flipped(bits, list(map(gates.or_, ups, downs)))

    def simple(self, bits: Sequence[int], sign: int, carry: int) -> list[int]:
        """For a constant sign, or for constant bits."""
        gates = self._gates
        moves = gates.wire("moves", gates.xor(carry, sign))
        if not any(bits):
            return [moves, *[gates.wire("negative", gates.and_(sign, carry ^ 1))] * (len(bits) - 1)]
        return self._flipped(bits, self._all("flip", [moves, *(gates.xor(bit, sign) for bit in bits[:-1])]))

    def rippling(self, form: str, bits: Sequence[int], sign: int, carry: int) -> list[int]:
        gates, sums = self._gates, []
        flip = gates.xor(carry, sign)
        for place, bit in enumerate(bits, self._start):
            gates.wire(f"flip{place}", flip)
            sums.append(gates.wire(f"sum{place}", gates.xor(bit, flip)))
            gates.want(sums[-1], 0)
            if form == "ripple":  # A bit that flips has its inverse in its sum, which saves an inverter.
                flip = gates.and_(flip, gates.pick((bit, sign), (sums[-1], sign ^ 1)) ^ 1)
            else:
                flip = gates.and_(gates.and_(gates.or_(bit, sign), flip), gates.and_(bit, sign) ^ 1)
        return sums

    def _flipped(self, bits: Sequence[int], flips: Sequence[int]) -> list[int]:
        return self._vector("upper_sum", list(map(self._gates.xor, bits, flips)))

    def _vector(self, name: str, bits: list[int]) -> list[int]:
        return self._gates.vector(name, [FALSE] * self._start + bits)[self._start :]

    def _all(self, name: str, bits: list[int], before: int | None = None) -> list[int]:
        """The AND of each prefix of `bits`. If `before` is given, they need only be ready when it is."""
        gates, start = self._gates, self._start
        arrivals = [gates.time(bit) if bit > TRUE else 0.0 for bit in bits]
        if before is not None:
            arrivals[0] = max(arrivals[0], gates.time(before) - 3)
        spans = {(at, at): bit for at, bit in enumerate(bits)}
        for high, middle, low in reversed(prefix.nodes(self._plan(arrivals))):
            both = gates.and_(spans[high, middle], spans[middle - 1, low])
            spans[high, low] = gates.wire(f"{name}{high + start}" + f"_from{low + start}" * (low > 0), both)
        return [spans[high, 0] for high in range(len(bits))]
