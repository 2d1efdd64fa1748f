"""Which program breeds next. All of it follows from the results in order, so a resume rebuilds it."""

from __future__ import annotations

import random
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from aeaccel.errors import Outcome
from aeaccel.population.islands import Islands
from aeaccel.records import Record, Sample
from aeaccel.settings import PopulationSettings, Settings

REPAIR_SHARE = 0.1
RECENT = 4


class Strategy(Protocol):
    """Starts from one sound program, and hears of every later one; only the `sound` ones may be kept."""

    def add(self, record: Record, sound: bool) -> None: ...

    def sample(self, rng: random.Random) -> Sample: ...


class Greedy:
    """Always breeds from the best, and shows the runners-up."""

    def __init__(self, first: Record, settings: PopulationSettings, rank: Callable[[Record], Any]) -> None:
        self._top, self._keep, self._rank = [first], settings.inspirations + 1, rank

    def add(self, record: Record, sound: bool) -> None:
        if sound:
            self._top = sorted([*self._top, record], key=self._rank, reverse=True)[: self._keep]

    def sample(self, rng: random.Random) -> Sample:
        return Sample(self._top[0], tuple(self._top[1:]))


class BestOfN:
    """Always breeds from the seed program: the paper's ablation without evolution."""

    def __init__(self, seed: Record) -> None:
        self._seed = seed

    def add(self, record: Record, sound: bool) -> None:
        pass

    def sample(self, rng: random.Random) -> Sample:
        return Sample(self._seed)


class Population:
    def __init__(self, settings: Settings) -> None:
        self.best: Record | None = None
        self.strategy: Strategy | None = None
        self._settings = settings
        self._failures: deque[Record] = deque(maxlen=RECENT)
        self._setbacks: deque[Record] = deque(maxlen=RECENT)
        self._repairable: list[Record] = []

    def rank(self, record: Record) -> tuple[int, float, int, int]:
        return record.rank(self._settings.size_penalty)

    def add(self, record: Record) -> None:
        evaluation, evolving = record.evaluation, self._settings.strategy != "best_of_n"
        if not evolving and not self.strategy:
            self.strategy = BestOfN(record)
        if evolving and record.proposer == "model" and not record.gain:
            (self._setbacks if evaluation.ok else self._failures).appendleft(record)
        if evaluation.outcome is Outcome.INCORRECT and (evaluation.passed or not record.parents):
            self._repairable.append(record)
            self._repairable.sort(key=lambda r: (r.evaluation.passed or 0, r.id), reverse=True)
            del self._repairable[RECENT:]
        # Scores of programs that stopped at different stages cannot be compared: only the deepest breed.
        depth = -1 if evaluation.score is None else len(evaluation.stages)
        deepest = len(self.best.evaluation.stages) if self.best else 0
        if depth > deepest and evolving:
            kind = Islands if self._settings.strategy == "islands" else Greedy
            self.strategy = kind(record, self._settings.population, self.rank)
        elif self.strategy:
            self.strategy.add(record, depth == deepest)
        if depth >= deepest:
            self.best = max(self.best or record, record, key=self.rank)

    def sample(self, rng: random.Random, *, repair: bool) -> Sample:
        """With `repair`, the parent is now and then a partly correct program, each tried once."""
        failures = tuple(self._failures)
        if not self.strategy:
            return Sample(rng.choice(self._repairable), failures=failures)
        sample = replace(self.strategy.sample(rng), failures=failures, setbacks=tuple(self._setbacks))
        if (
            repair
            and self._repairable
            and self._settings.strategy != "best_of_n"
            and rng.random() < REPAIR_SHARE
        ):
            parent = self._repairable.pop(0)
            return replace(sample, parent=parent, inspirations=(sample.parent,), island=parent.island)
        return sample
