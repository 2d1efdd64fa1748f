"""The gates behind some literals, to simulate or copy many times."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from aeaccel_rtl.aig import FALSE, TRUE, Aig
from aeaccel_rtl.netlist import Bits


class Cone:
    def __init__(self, aig: Aig, roots: Iterable[int]) -> None:
        nodes = [(2 * node, aig.fanins[node]) for node in sorted(aig.cone(roots))]
        self.inputs = [literal for literal, pair in nodes if not pair]
        self.gates = [(literal, *pair) for literal, pair in nodes if pair]
        self._size = 2 * len(aig.fanins)

    def copy(self, aig: Aig, inputs: Mapping[int, int]) -> list[int]:
        """Each literal's like in `aig`, given the inputs'. An input that is left out is 0."""
        found, and_ = self._begin(inputs, TRUE), aig.and_
        for gate, a, b in self.gates:
            found[gate] = literal = and_(found[a], found[b])
            found[gate + 1] = literal ^ 1
        return found

    def simulate(self, inputs: Mapping[int, int], lanes: int) -> list[int]:
        """As `Aig.simulate`."""
        ones = (1 << lanes) - 1
        found = self._begin(inputs, ones)
        for gate, a, b in self.gates:
            found[gate] = value = found[a] & found[b]
            found[gate + 1] = value ^ ones
        return found

    def _begin(self, inputs: Mapping[int, int], true: int) -> list[int]:
        found = [FALSE, true] * (self._size // 2)
        for literal, value in inputs.items():
            found[literal], found[literal + 1] = value, value ^ true
        return found


def pick(values: list[int], literals: Iterable[int]) -> Bits:
    return tuple(values[literal] for literal in literals)


def number(bits: Iterable[int], lane: int = 0) -> int:
    return sum((bit >> lane & 1) << at for at, bit in enumerate(bits))


def fresh(aig: Aig, width: int) -> Bits:
    return tuple(aig.input() for _ in range(width))
