"""What has paid so far: moves, shapes of term and the expressions in them."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field

_KEEP = 0.97
"""The weight that a result keeps at each later try, since what helps changes as the programs do."""
_MAX_ENTRIES = 400
_NUMBER = re.compile(r"\b\d+\.\d+")


@dataclass
class Tally:
    """A reward and a cost by name, as JSON values."""

    entries: dict[str, list[float]] = field(default_factory=dict)

    def add(self, name: str, reward: float, cost: float = 1.0) -> None:
        rewards, costs, tries = self.entries.pop(name, (0.0, 0.0, 0.0))
        self.entries[name] = [
            round(_KEEP * a + b, 4) for a, b in ((rewards, reward), (costs, cost), (tries, 1))
        ]
        _forget_oldest(self.entries)

    def rate(self, name: str) -> float:
        """The reward of a try. A hopeful start gets each name tried, and none is ever ruled out."""
        rewards, _, tries = self.entries.get(name, (0.0, 0.0, 0.0))
        return (rewards + 0.5) / (tries + 1)

    def cost(self, name: str) -> float:
        _, costs, tries = self.entries.get(name, (0.0, 0.0, 0.0))
        return (costs + 1) / (tries + 1)


@dataclass
class Memory:
    """What the inner jobs have shown. Most of their trials never become records, so this is saved."""

    tally: Tally = field(default_factory=Tally)
    scales: dict[str, float] = field(default_factory=dict)
    """By expression, the size of weight at which it last mattered."""

    def scale(self, term: str) -> float | None:
        return self.scales.get(_NUMBER.sub("c", term))

    def set_scale(self, term: str, scale: float) -> None:
        key = _NUMBER.sub("c", term)
        self.scales.pop(key, None)
        self.scales[key] = scale
        _forget_oldest(self.scales)

    def unit(self, weights: Iterable[tuple[str, float]]) -> float:
        """How a program's weights compare with those remembered: a ranking may drift to any scale."""
        ratios = [abs(weight) / scale for term, weight in weights if (scale := self.scale(term))]
        return statistics.median(ratios or [1.0])


def _forget_oldest(entries: dict[str, float] | dict[str, list[float]]) -> None:
    if len(entries) > _MAX_ENTRIES:
        del entries[next(iter(entries))]
