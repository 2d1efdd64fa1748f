"""The solver as a method of a campaign: a race for each open shape, and the step to an exact scheme."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from aeaccel_tensor.exact import exact_by
from aeaccel_tensor.method import Job
from aeaccel_tensor.scheme import Ring, Scheme, Shape
from aeaccel_tensor.solver.race import Arm, Heat, Race
from aeaccel_tensor.solver.strategy import Strategy

COMPILATION, ADVANCE = 1.0, 0.1
"""Seconds charged for opening a race, and for a job until its true time is in."""


@dataclass(frozen=True)
class _Result:
    heat: Heat
    solved: bool
    scheme: Scheme | None
    seconds: float


class SolverSearch:
    def __init__(self, ring: Ring, seed: int, strategy: Strategy, deadline: float) -> None:
        self._ring, self._strategy, self._deadline = ring, strategy, deadline
        self._rng = np.random.default_rng(seed)
        self._races: dict[tuple[Shape, int], Race] = {}
        self._seconds: dict[Race, float] = defaultdict(lambda: COMPILATION)

    def job(self, goals: Mapping[Shape, int], ranks: Callable[[Shape], int]) -> Job | None:
        # Symmetric schemes exist at special ranks, so the next one down is no easier than the goal itself.
        races = [self._race(shape, rank or ranks(shape) - 1) for shape, rank in goals.items()]
        for race in sorted(races, key=self._load):
            if heat := race.heat():
                self._seconds[race] += ADVANCE
                # Its arm holds every waiting colony, which need not travel with this one.
                light = replace(heat, arm=Arm(heat.arm.family, heat.arm.share, heat.arm.schedule))
                left = self._deadline - time.monotonic()
                return Job(partial(_run, light, self._ring, race.patience, left), (race, heat.arm))
        return None

    def learn(self, result: tuple[tuple[Race, Arm], _Result]) -> list[Scheme]:
        (race, arm), ran = result
        self._seconds[race] += ran.seconds - ADVANCE
        race.finish(replace(ran.heat, arm=arm), ran.solved)
        return [ran.scheme] if ran.scheme else []

    def offer(self, scheme: Scheme) -> None:
        """It starts from random numbers, and so has no use for schemes."""

    def save(self, folder: Path) -> None:
        """Colonies live for seconds, so a resumed campaign loses little by starting new ones."""

    def load(self, folder: Path) -> None:
        """See `save`."""

    def _race(self, shape: Shape, rank: int) -> Race:
        if (shape, rank) not in self._races:
            self._races[shape, rank] = Race(shape, rank, self._strategy, self._rng.spawn(1)[0])
        return self._races[shape, rank]

    def _load(self, race: Race) -> float:
        """A high rank, or an error that stays high, means more work for each chance: it gets less time."""
        return self._seconds[race] * race.rank**3 * (2 + min(race.error, 4))


def _run(heat: Heat, ring: Ring, patience: float, seconds_left: float) -> _Result:
    started, found = time.monotonic(), heat.run()
    scheme = exact_by(started + seconds_left, found[0], ring, heat.rng, patience) if found else None
    return _Result(heat, bool(found), scheme, time.monotonic() - started)
