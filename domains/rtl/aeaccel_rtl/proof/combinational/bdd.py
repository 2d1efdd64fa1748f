"""Binary decision diagrams, just enough to check an adder of any architecture."""

from __future__ import annotations

from collections.abc import Sequence

from aeaccel_rtl.aig import FALSE, TRUE, Aig

Columns = tuple[tuple[int, ...], ...]
"""The literals to add up, by their place in the sum."""

_MAX_STEPS = 400_000


class _TooLargeError(Exception):
    pass


class _Diagrams:
    """Edges are literals, as in an `Aig`. Later variables are nearer the root."""

    def __init__(self) -> None:
        self._nodes = [(0, FALSE, FALSE)]
        self._unique: dict[tuple[int, int, int], int] = {}
        self._known: dict[tuple[int, int], int] = {}

    def node(self, variable: int, low: int, high: int) -> int:
        if low == high:
            return low
        flip = low & 1
        key = variable, low ^ flip, high ^ flip
        if key not in self._unique:
            self._unique[key] = 2 * len(self._nodes)
            self._nodes.append(key)
        return self._unique[key] | flip

    def and_(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a == FALSE or a == b ^ 1:
            return FALSE
        if a in (TRUE, b):
            return b
        result = self._known.get((a, b))
        if result is None:
            if len(self._known) > _MAX_STEPS:
                raise _TooLargeError
            (x, a0, a1), (y, b0, b1) = self._nodes[a >> 1], self._nodes[b >> 1]
            a0, a1 = (a0 ^ a & 1, a1 ^ a & 1) if x >= y else (a, a)
            b0, b1 = (b0 ^ b & 1, b1 ^ b & 1) if y >= x else (b, b)
            result = self._known[a, b] = self.node(max(x, y), self.and_(a0, b0), self.and_(a1, b1))
        return result

    def add(self, addends: list[int]) -> tuple[int, list[int]]:
        """The sum of one column, and its carries."""
        total, carries = FALSE, list[int]()
        for at, addend in enumerate(filter(None, addends)):
            carry = self.and_(total, addend)
            total = self.and_(carry ^ 1, self.and_(total ^ 1, addend ^ 1) ^ 1)
            if at and not at % 2:  # Two additions in a row never both carry.
                carry = self.and_(carry ^ 1, carries.pop() ^ 1) ^ 1
            carries.append(carry)
        return total, carries


def adds_up(aig: Aig, columns: Columns, bits: Sequence[int | None]) -> bool:
    """Whether `bits` are the sum of the columns, whatever values their signals take. None is not checked."""
    diagrams, edges = _Diagrams(), {0: FALSE}

    def edge(literal: int) -> int:
        return edges[literal >> 1] ^ literal & 1

    carries: list[int] = []
    try:
        for column, bit in zip(columns, bits, strict=True):
            for literal in column:
                edges.setdefault(literal >> 1, diagrams.node(len(edges), FALSE, TRUE))
            total, carries = diagrams.add([*carries, *map(edge, column)])
            for node in sorted(aig.cone([bit or FALSE], edges).difference(edges)):
                if not (pair := aig.fanins[node]):
                    return False
                edges[node] = diagrams.and_(edge(pair[0]), edge(pair[1]))
            if bit is not None and edge(bit) != total:
                return False
    except (_TooLargeError, RecursionError):
        return False
    return True
