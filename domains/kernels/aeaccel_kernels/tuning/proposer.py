"""The `terms` proposer: each job teaches one more network, then evolves the last cost towards them all."""

from __future__ import annotations

import itertools
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aeaccel import Context, Program, Proposal, Record, Sample, Workbench
from aeaccel_kernels.menus import Menu
from aeaccel_kernels.tuning import teacher
from aeaccel_kernels.tuning.evaluator import Judge
from aeaccel_kernels.tuning.features import Vocabulary
from aeaccel_kernels.tuning.grid import Grid, imagined, informative, tabulate
from aeaccel_kernels.tuning.program import (
    FILE,
    MAX_LINES,
    Cost,
    Factor,
    Term,
    count_lines,
    program,
    seed_cost,
    without_markers,
)
from aeaccel_kernels.tuning.terms import Breeder, slowdown

MIN_JOBS, MAX_JOBS = 8, 16
PATIENCE = 2
PROGRESS = 1e-3
"""The fall in mean log2 slowdown, on problems that the job did not fit, that counts as progress."""
MEASURED = 0.4
"""On a real problem, the share of the target that is the measurement. The rest is the teachers'."""
MAX_REAL = 3000
SPARE = 1000
JOB_COST = 10.0


@dataclass(frozen=True)
class Effort:
    steps: int
    imagined: int
    generations: int


@dataclass(frozen=True)
class Outcome:
    cost: Cost
    network: teacher.Network
    progress: float


def effort(job: int, problems: int) -> Effort:
    """The first job is quick, so that a short run has a result."""
    if job == 0:
        return Effort(500, 500, 8)
    return Effort(min(max(6 * problems, 2000), 20_000), min(30 * problems, 3000), 20)


def improve(
    menus: Sequence[Menu],
    vocabulary: Vocabulary,
    cost: Cost,
    networks: Sequence[teacher.Network],
    work: Effort,
    seed: int,
    deadline: float = float("inf"),
) -> Outcome:
    """Terms fitted to measurements alone follow their noise, and run wild between the shapes. So most of
    the problems here are imagined ones near the real, with the teachers' mean prediction for their times."""
    rng = np.random.default_rng(seed)
    real = informative(vocabulary, menus)
    network = teacher.train(real, work.steps, rng)
    dreams = list(itertools.islice(imagined(vocabulary, menus, rng), work.imagined + SPARE))
    lessons = tabulate(
        vocabulary, [menus[at] for at in rng.permutation(len(menus))[:MAX_REAL]] + dreams, real.names
    )
    lessons = _taught(lessons, [*networks, network], min(len(menus), MAX_REAL))

    def spare_lines(terms: Sequence[Term]) -> int:
        return MAX_LINES - count_lines(program(vocabulary, dict.fromkeys(terms, 1.0)))

    cost = _within(cost, real.names)
    breeder, child = Breeder(lessons.take(slice(-SPARE)), spare_lines, rng), cost
    for _ in range(work.generations):
        child = breeder.step(child)
        if time.time() > deadline:
            break
    # The last terms to arrive have had one Newton step, which is not enough.
    for _ in range(2):
        child = breeder.step(child, breed=False)
    unseen = lessons.take(slice(-SPARE, None))
    return Outcome(child, network, slowdown(cost, unseen) - slowdown(child, unseen))


def _within(cost: Cost, names: Sequence[str]) -> Cost:
    """In a tiny table, even a feature of the seed's may not vary."""
    return {term: weight for term, weight in cost.items() if all(factor.feature in names for factor in term)}


def _taught(grid: Grid, networks: Sequence[teacher.Network], real: int) -> Grid:
    """Only the first `real` problems' times were measured."""
    times = np.mean([network.predict(grid.values) for network in networks], axis=0)
    times[:real] += MEASURED * (grid.regret[:real] - times[:real])
    times[np.isinf(grid.regret)] = np.inf
    return replace(grid, regret=times - times.min(1, keepdims=True))


def _job(bench: Workbench, *arguments: Any) -> Outcome:
    return improve(bench.task.train, *arguments)


class TermProposer:
    """Keeps one line of descent, from the physical estimate on, and stops when it no longer improves.

    With the strategy `best_of_n`, no job inherits terms or teachers from another.
    """

    def __init__(self, context: Context) -> None:
        judge = context.task.stages[-1].evaluate
        assert isinstance(judge, Judge)
        self._context, self._vocabulary = context, judge.vocabulary
        self._networks: list[teacher.Network] = []
        self._last: Record | None = None
        self._jobs = self._idle = 0

    def observe(self, record: Record) -> None:
        if "terms" in record.notes and record.evaluation.ok:
            self._last = record
            self._jobs = max(self._jobs, record.notes["job"] + 1)

    async def propose(self, sample: Sample, rng: random.Random) -> Proposal | None:
        inherits = self._context.settings.strategy != "best_of_n"
        job, last = self._jobs, self._last if inherits else None
        if job >= MAX_JOBS or (job >= MIN_JOBS and self._idle >= PATIENCE):
            return None
        self._jobs += 1
        cost = seed_cost(self._vocabulary)
        if last:
            cost = {tuple(Factor(*factor) for factor in term): w for term, w in last.notes["terms"]}
        work = effort(job, len(self._context.task.train))
        deadline = time.time() + 0.8 * self._context.seconds_left() - 1
        outcome = await self._context.work(
            _job, self._vocabulary, cost, list(self._networks), work, rng.getrandbits(64), deadline
        )
        if job and inherits:
            self._networks.append(outcome.network)
        self._idle = self._idle + 1 if outcome.progress < PROGRESS else 0
        return Proposal(
            _fitted_into(sample.parent.source, program(self._vocabulary, outcome.cost)),
            f"{len(outcome.cost)} cost terms, {len(outcome.cost.keys() - cost.keys())} of them new",
            other_parents=(last.id,) if last and last.id != sample.parent.id else (),
            notes={"job": job, "terms": [[list(map(list, term)), w] for term, w in outcome.cost.items()]},
            cost=JOB_COST,
        )


def _fitted_into(parent: Program, ours: Program) -> Program:
    """A user's own heuristic is one block from top to bottom, which our whole file replaces."""
    if parent.skeleton == ours.skeleton:
        return ours
    return parent.with_blocks([without_markers(ours.files[FILE])])
