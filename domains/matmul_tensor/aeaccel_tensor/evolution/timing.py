"""Timing the solver under a strategy. This runs on the trusted side, with none of a candidate's code."""

import copy
import time
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from aeaccel_tensor.evolution.cases import Case, Target
from aeaccel_tensor.exact import Solution, recover
from aeaccel_tensor.exact.newton import polish
from aeaccel_tensor.scheme import Ring, Scheme
from aeaccel_tensor.solver.colony import Colony
from aeaccel_tensor.solver.device import device
from aeaccel_tensor.solver.race import Heat, Race, neediest
from aeaccel_tensor.solver.strategy import Schedule, Strategy
from aeaccel_tensor.solver.symmetry import Family, Symmetry

RIDGE = 0.015
"""Residuals are compared at one ridge, or a schedule could lower them by drifting to border solutions."""

_compiled: set[tuple[Target, Family, int]] = set()


@dataclass
class Trial:
    seconds: float
    residual: float
    """The lowest loss of any start, less about what the ridge costs an exact scheme."""
    heats: Counter[Family]
    solver: Colony | None = None
    """The colony that succeeded, if one did."""
    solution: Solution | None = None
    scheme: Scheme | None = None


@dataclass(frozen=True)
class _Step:
    """One heat of one family, and that family's standing after it."""

    seconds: float
    residual: float
    work: float
    elites: dict[Symmetry, float]
    solver: Colony | None
    solution: Solution | None
    scheme: Scheme | None


class _Course:
    """A family's heats on one case, run as far as any trial has needed them.

    They do not depend on the other families, nor on the shares. So strategies that differ only in their
    shares replay the same measured heats in another order: they compare without noise, and at almost no cost.
    """

    def __init__(self, case: Case, family: Family, schedule: Schedule, ring: Ring, exact: bool) -> None:
        self._target, self._ring, self._exact = case.target, ring, exact
        alone = Strategy(lambda *_: {family: 1.0}, lambda *_: schedule)
        rng = np.random.default_rng([case.seed, *repr(family).encode()])
        self._race = Race(case.target.shape, case.target.rank, alone, rng)
        self._steps: list[_Step] = []

    def step(self, index: int) -> _Step | None:
        if index == len(self._steps) and (heat := self._race.heat()):
            _compile(self._target, heat)
            self._steps.append(self._run(heat))
        return self._steps[index] if index < len(self._steps) else None

    def _run(self, heat: Heat) -> _Step:
        """The clock is CPU time on a CPU, so that other work on the machine does not count."""
        clock = time.process_time if device().platform == "cpu" else time.perf_counter
        began, race, solution, scheme = clock(), self._race, None, None
        found = heat.run()
        race.finish(heat, solved=bool(found))
        if found and self._exact:
            scheme = recover(found[0], self._ring, heat.rng, race.patience)
        elif found:
            solution = polish(found[0], time.thread_time() + race.patience)
        assert heat.colony is not None
        solver, residual = heat.colony if scheme or solution else None, _residual(heat.colony, race.rank)
        return _Step(
            clock() - began, residual, heat.arm.work, heat.arm.elites.copy(), solver, solution, scheme
        )


_course = lru_cache(maxsize=4096)(_Course)


def timed(case: Case, strategy: Strategy, ring: Ring, cap: float, exact: bool) -> Trial:
    """Race as a search does, to a verified scheme; without `exact`, to a solution at machine precision."""
    shape, rank = case.target.shape, case.target.rank
    arms = Race(shape, rank, strategy, np.random.default_rng(case.seed)).arms
    trial = Trial(0.0, float(np.prod(shape)), Counter())
    while arms and trial.solver is None and trial.seconds < cap:
        arm = neediest(arms)
        if (
            step := _course(case, arm.family, arm.schedule, ring, exact).step(trial.heats[arm.family])
        ) is None:
            arms.remove(arm)
            continue
        arm.work, arm.elites = step.work, step.elites
        trial.heats[arm.family] += 1
        trial.seconds, trial.residual = trial.seconds + step.seconds, min(trial.residual, step.residual)
        trial.solver, trial.solution, trial.scheme = step.solver, step.solution, step.scheme
    return trial


def _compile(target: Target, heat: Heat) -> None:
    """Rehearse the first heat that needs each compiled solver, off the clock."""
    if (key := (target, heat.arm.family, len(heat.orbits.turn))) not in _compiled:
        _compiled.add(key)
        copy.deepcopy(heat).run()


def _residual(colony: Colony, rank: int) -> float:
    sound = np.isfinite(colony.losses)
    errors = colony.errors[sound]
    norms = (colony.losses[sound] - errors) / colony.schedule.hop.last_ridge
    return max(0.0, float((errors + RIDGE * (norms - 3 * rank)).min(initial=np.inf)))
