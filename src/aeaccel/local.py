"""The evaluators of an ordinary run: its own pool of workers, which take programs through the cascade."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from aeaccel.errors import InputError, Outcome
from aeaccel.evaluation import cascade
from aeaccel.evaluation.pool import Pool
from aeaccel.ledger import Ledger
from aeaccel.population.cells import BUILT_IN
from aeaccel.program.blocks import Program
from aeaccel.proposers.context import RunContext
from aeaccel.records import Record
from aeaccel.store.store import SEED_ID, Lease
from aeaccel.task.evaluation import Evaluation

MODEL_CONCURRENCY = 8


class PoolEvaluators:
    patience: int | None = None

    def __init__(self, context: RunContext, ledger: Ledger, pool: Pool, with_model: bool) -> None:
        self._context, self._ledger, self._store, self._pool = context, ledger, ledger.store, pool
        self._with_model = with_model
        self._grade = _grader(context)
        self._leases: list[Lease] = []

    @property
    def concurrency(self) -> int:
        """One worker and one proposal at a time make a run repeat."""
        size = self._pool.size
        return self._context.settings.concurrency or (
            MODEL_CONCURRENCY if self._with_model and size > 1 else size
        )

    @property
    def capacity(self) -> int:
        """Without a model a proposal is instant, so each waits for a worker and sees the latest results."""
        size, concurrency = self._pool.size, self.concurrency
        return size + (concurrency if self._with_model and max(concurrency, size) > 1 else 0)

    def take_up(self, group: asyncio.TaskGroup) -> None:
        while len(self._leases) < min(self._pool.size, len(self._ledger.waiting)) and (
            lease := self._store.acquire()
        ):
            self._leases.append(lease)
            group.create_task(self._evaluate(lease))

    async def score_seed(self) -> None:
        if SEED_ID in self._ledger.waiting and (lease := self._store.acquire()):
            await self._evaluate(lease)

    def heartbeat(self) -> None:
        self._store.heartbeat(self._leases)
        self._ledger.changed.set()  # A cluster may have gained workers.

    async def _evaluate(self, lease: Lease) -> None:
        evaluation = await self._score(self._ledger.waiting[lease.program])
        if lease.program == SEED_ID:
            self._check_seed(evaluation.redacted())
        self._ledger.submit(lease, evaluation)
        self._leases = [held for held in self._leases if held is not lease]

    async def _score(self, record: Record) -> Evaluation:
        parent, inherited = self._ledger.parent_result(record), self._store.inherited(record)
        result = await cascade.evaluate(
            self._pool, self._context.task, record.source, "train", parent, inherited
        )
        if self._grade and result.ok and not self._context.spent():
            graded = await self._grade(record.source)
            # The evaluator's own scores win, so a model's opinion never displaces a measurement.
            scores, insights = {**graded.scores, **result.scores}, {**graded.insights, **result.insights}
            result = replace(result, scores=scores, insights=insights)
        return result

    def _check_seed(self, seed: Evaluation) -> None:
        if not seed.ok and not (seed.outcome is Outcome.INCORRECT and self._with_model):
            cause = seed.insights.get("error", "the evaluator gave no cause")
            raise InputError(f"the seed program failed ({seed.outcome.value}): {cause}")
        known = [*BUILT_IN, *seed.features, *seed.scores]
        unknown = [name for name in self._context.settings.population.features or () if name not in known]
        if unknown and len(seed.stages) == len(self._context.task.stages):
            raise InputError(f"population.features: {unknown[0]!r} is none of {', '.join(known)}")


def _grader(context: RunContext) -> Callable[[Program], Awaitable[Evaluation]] | None:
    if not context.settings.models:
        return None
    from aeaccel.proposers.model.grader import build_grader

    return build_grader(context)
