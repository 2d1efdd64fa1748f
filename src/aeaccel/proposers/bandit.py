"""Shares the budget among proposers by improvement per cost.

Costs are counted evaluations, never seconds, so that a seed repeats a run. The choice is stride
scheduling: each arm's clock advances by cost over share, and the arm that is furthest behind goes next.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from aeaccel.records import Record

MODEL = "model"
FLOOR = 0.2
"""The part of the budget that is shared evenly, so that an arm in a dry spell can recover."""
PARENT_REWARD = 0.1
"""For beating the parent. Beating the best so far earns up to 1."""
PATIENCE = 500.0
"""An arm is stale after this much cost, at most 10 to an attempt, with no new program in the run."""


@dataclass
class Arm:
    clock: float = 0.0
    total: float = 0.0
    cost: float = 0.0
    reward: float = 0.0
    usual: float = 1.0
    pending: int = 0
    wasted: float = 0.0


class Bandit:
    def __init__(self, names: Iterable[str], model_share: float) -> None:
        self.arms = {name: Arm() for name in names}
        self._model_share = model_share
        self._usual_advance = 0.0

    def choose(self, *, model_only: bool = False) -> str | None:
        """The next proposer, which must then be passed to `settle`. None if all are stale."""
        names = [name for name, arm in self.arms.items() if arm.wasted < PATIENCE]
        names = [name for name in names if name == MODEL or not model_only]
        if not names:
            return None
        shares = self.shares()

        def due(name: str) -> float:
            arm = self.arms[name]
            return arm.clock + (arm.pending + 1) * arm.usual / shares[name] if shares[name] else float("inf")

        name = min(names, key=due)
        self.arms[name].pending += 1
        return name

    def shares(self) -> dict[str, float]:
        """A named model is what the user came for, so it has `model_share` before the rest is shared."""
        rates = {name: (arm.reward + 0.1) / (arm.cost + 10) for name, arm in self.arms.items()}
        reserved = self._model_share if MODEL in rates else 0.0
        earned = {
            n: FLOOR / len(rates) + (1 - FLOOR) * rate / sum(rates.values()) for n, rate in rates.items()
        }
        return {name: (1 - reserved) * share + reserved * (name == MODEL) for name, share in earned.items()}

    def settle(self, name: str, cost: float, *, fruitful: bool) -> None:
        """End an attempt that `choose` began."""
        self.arms[name].pending -= 1
        self.charge(name, cost)
        self.arms[name].wasted += min(max(cost, 1), 10)
        if fruitful:
            for arm in self.arms.values():
                arm.wasted = 0

    def charge(self, name: str, cost: float) -> None:
        charged = self.arms[name]
        charged.clock += cost / (self.shares()[name] or 1)
        charged.usual += 0.3 * (cost - charged.usual)
        charged.total += cost
        # Gains grow rarer as a run goes on, so the memory lengthens with it.
        fade = 0.5 ** (cost / (100 + 0.2 * sum(arm.total for arm in self.arms.values())))
        for arm in self.arms.values():
            arm.cost *= fade
            arm.reward *= fade
        charged.cost += cost

    def reward(self, record: Record) -> None:
        if arm := self.arms.get(record.proposer):
            arm.reward += PARENT_REWARD * (record.gain > 0)
            if record.advance > 0:
                arm.reward += record.advance / (record.advance + self._usual_advance)
                self._usual_advance += 0.3 * (record.advance - self._usual_advance)

    def retire(self, name: str) -> None:
        self.arms.pop(name, None)
