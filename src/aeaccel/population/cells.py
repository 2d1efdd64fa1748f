"""MAP-Elites: the best program of each kind, where kinds are cells in a grid over features."""

from __future__ import annotations

import bisect
from collections import deque
from collections.abc import Sequence

from aeaccel.records import Record

BUILT_IN = ("size", "novelty", "score")
WINDOW = 512

Cell = tuple[int, ...]


class Grid:
    """Cuts each feature at the quantiles of its recent distinct values.

    So no scale, no outlier and no flood of like programs can put everything in one cell.
    """

    def __init__(self, seed: Record, features: Sequence[str] | None, bins: int) -> None:
        self._seed_lines = _lines(seed)
        self._features = ["size", *list(seed.evaluation.features)[:2]] if features is None else features
        self._bins = bins
        self._recent: list[deque[float]] = [deque(maxlen=WINDOW) for _ in self._features]
        self._edges: list[list[float]] = [[] for _ in self._features]
        self._count = 0

    def observe(self, record: Record) -> bool:
        """Note a program's features. True if the cuts moved, which they do ever more rarely."""
        for recent, value in zip(self._recent, self._values(record), strict=True):
            if value is not None and value not in recent:
                recent.append(value)
        self._count += 1
        if self._count % WINDOW and self._count.bit_count() > 1:
            return False
        for index, recent in enumerate(self._recent):
            ordered = sorted(recent)
            cuts = {ordered[len(ordered) * step // self._bins] for step in range(1, self._bins) if ordered}
            self._edges[index] = sorted(cuts)
        return True

    def cell(self, record: Record) -> Cell:
        pairs = zip(self._edges, self._values(record), strict=True)
        return tuple(-1 if value is None else bisect.bisect_right(edges, value) for edges, value in pairs)

    def _values(self, record: Record) -> list[float | None]:
        return [self._value(record, name) for name in self._features]

    def _value(self, record: Record, name: str) -> float | None:
        evaluation = record.evaluation
        reported = evaluation.features.get(name, evaluation.scores.get(name))
        if reported is not None or name not in BUILT_IN:
            return reported
        if name == "novelty":
            return len(_lines(record) ^ self._seed_lines)
        return record.source.size if name == "size" else evaluation.score


def _lines(record: Record) -> set[str]:
    return {line.strip() for block in record.source.blocks for line in block.text.split("\n")}
