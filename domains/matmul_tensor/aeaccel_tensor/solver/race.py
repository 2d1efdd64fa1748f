"""The search for a symmetry: colonies with random labels race, and most are dropped early.

Each family of symmetries gets its share of the work, or less if its losses lag. A colony goes on only while
it is among the best that its family has seen at the same age, and new colonies often take their labels from
the best so far.
"""

import bisect
import math
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from aeaccel_tensor.exact import Solution, patience
from aeaccel_tensor.scheme import Shape
from aeaccel_tensor.solver.colony import Colony
from aeaccel_tensor.solver.orbits import Orbits
from aeaccel_tensor.solver.strategy import Schedule, Strategy
from aeaccel_tensor.solver.symmetry import Family, Symmetry, draw, mutated

ELITES = 8
MOST_SEEDS = 160
SLICE = 10**9
"""The work in one heat, past its first descent: a tenth of a second or so."""


@dataclass(eq=False)
class Arm:
    """What a race knows of one family."""

    family: Family
    share: float
    schedule: Schedule
    work: float = 0
    waiting: list[Colony] = field(default_factory=list)
    losses: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))  # by age, sorted
    elites: dict[Symmetry, float] = field(default_factory=dict)  # with their losses, best first

    @property
    def best(self) -> float:
        return next(iter(self.elites.values()), math.inf)

    def claim(self, lead: float) -> float:
        """Its share, cut to a fifth as it falls behind. A loss of 1 is about one missing product."""
        behind = self.best - lead if self.best < math.inf else 0
        return self.share * (0.2 + 0.8 * math.exp(-behind))


def neediest(arms: Collection[Arm]) -> Arm:
    lead = min(arm.best for arm in arms)
    return min(arms, key=lambda arm: (arm.work + SLICE) / arm.claim(lead))


@dataclass(eq=False)
class Heat:
    """One stretch of one colony's life. `run` touches nothing of the race's, so any thread may call it."""

    arm: Arm
    orbits: Orbits
    rng: np.random.Generator
    colony: Colony | None = None
    advance: float = 0
    work: int = 0

    def run(self) -> list[Solution]:
        before = self.colony
        work = before.work if before else 0
        self.colony = colony = before or Colony(self.orbits, self.arm.schedule, self.rng)
        found = colony.solutions()
        while before and not found:
            colony.hop()
            found = colony.solutions()
            if _at_rung(colony) or colony.work - work > SLICE:
                break
        self.work = colony.work - work
        return found


def _at_rung(colony: Colony) -> bool:
    return colony.age != 1 and colony.age.bit_count() <= 1


class Race:
    """For one shape and rank. It counts work and not time, so on one thread a seed repeats it."""

    def __init__(self, shape: Shape, rank: int, strategy: Strategy, rng: np.random.Generator) -> None:
        self.shape, self.rank, self.rng = shape, rank, rng
        self.arms = [
            Arm(family, share, strategy.schedule(shape, rank, family))
            for family, share in strategy.families(shape, rank).items()
            if share > 0 and (len(set(shape)) == 1 or not family.cyclic)
        ]
        self.work = self.solutions = 0
        self.error = float(np.prod(shape))
        """The lowest squared error so far."""

    @property
    def patience(self) -> float:
        """Seconds to make a solution exact. Some never yield, so where they come cheaply, take the next."""
        return min(max(self.work / (10 * SLICE * (self.solutions or 1)), 1), patience(self.rank))

    def heat(self) -> Heat | None:
        """The next piece of work, or None if no family can give this rank."""
        while self.arms:
            arm = neediest(self.arms)
            colony = arm.waiting.pop() if arm.waiting else None
            if orbits := colony.orbits if colony else self._newcomer(arm):
                arm.work += SLICE  # until the true figure is in, so that parallel heats spread out
                return Heat(arm, orbits, self.rng.spawn(1)[0], colony)
            self.arms.remove(arm)
        return None

    def finish(self, heat: Heat, solved: bool) -> None:
        arm, colony = heat.arm, heat.colony
        assert colony is not None
        arm.work += heat.work - SLICE
        self.work += heat.work
        self.solutions += solved
        self.error = min(self.error, float(colony.errors.min()))
        loss, symmetry = float(colony.losses.min()), colony.orbits.symmetry
        arm.elites[symmetry] = min(loss, arm.elites.get(symmetry, loss))
        arm.elites = dict(sorted(arm.elites.items(), key=lambda item: item[1])[:ELITES])
        if solved or colony.age >= arm.schedule.lifespan:
            return
        if _at_rung(colony):
            rivals = arm.losses[colony.age]
            # Losses that agree are the same minimum, and a coin decides between them.
            loss += 0.01 * self.rng.random()
            place = bisect.bisect(rivals, loss)
            rivals.insert(place, loss)
            if place + self.rng.random() > arm.schedule.survival * len(rivals):
                return
        arm.waiting.append(colony)

    def _newcomer(self, arm: Arm) -> Orbits | None:
        rng = self.rng
        for _ in range(200):
            if arm.elites and rng.random() < arm.schedule.inheritance:
                symmetry = list(arm.elites)[(rng.geometric(0.3) - 1) % len(arm.elites)]
                symmetry = mutated(symmetry, rng) if rng.random() < 0.5 else symmetry
            else:
                symmetry = draw(arm.family, self.shape, arm.schedule.repulsion * rng.random(), rng)
                if arm.family.cyclic:
                    symmetry = replace(
                        symmetry, fixed=int(rng.integers(self.rank // (2 * symmetry.group.size) + 1))
                    )
            if symmetry.fits and (orbits := Orbits(symmetry, self.rank)).possible:
                return orbits if len(orbits.turn) <= MOST_SEEDS else None
        return None
