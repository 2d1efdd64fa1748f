"""What has paid so far: moves, shapes of term and the expressions in them."""

from __future__ import annotations

from dataclasses import dataclass, field

_KEEP = 0.97
"""The weight that a result keeps at each later try, since what helps changes as the programs do."""
_MAX_ENTRIES = 400


@dataclass
class Tally:
    """A reward and a cost by name, as JSON values."""

    entries: dict[str, list[float]] = field(default_factory=dict)

    def add(self, name: str, reward: float, cost: float = 1.0) -> None:
        rewards, costs, tries = self.entries.pop(name, (0.0, 0.0, 0.0))
        self.entries[name] = [
            round(_KEEP * a + b, 4) for a, b in ((rewards, reward), (costs, cost), (tries, 1))
        ]
        forget_oldest(self.entries)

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

    def set_scale(self, name: str, scale: float) -> None:
        self.scales.pop(name, None)
        self.scales[name] = scale
        forget_oldest(self.scales)


def forget_oldest(entries: dict[str, float] | dict[str, list[float]]) -> None:
    if len(entries) > _MAX_ENTRIES:
        del entries[next(iter(entries))]
