"""The way into the store for programs and results, whoever evaluates, with the running totals."""

from __future__ import annotations

import asyncio
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from aeaccel import plain
from aeaccel.errors import Outcome
from aeaccel.records import Exchange, Record
from aeaccel.store.store import Lease, Store
from aeaccel.task.evaluation import Evaluation, bounded

MAX_ARTIFACT_MB = 64


class Ledger:
    """It needs no search under way, so a result that comes after the search has ended is still kept."""

    def __init__(self, store: Store, size_penalty: float, clock: Callable[[], float]) -> None:
        self.store, self._size_penalty, self._clock = store, size_penalty, clock
        self.outcomes: Counter[str] = Counter()
        self.duds = 0
        """Replies that held no program."""
        self._top = (0, -math.inf)
        for outcome, depth, count, programs, score in store.db.execute(
            "SELECT outcome, depth, count(*), count(size), max(score) FROM results GROUP BY outcome, depth"
        ):
            self.outcomes[outcome] += count
            self.duds += count - programs
            if score is not None:
                self._top = max(self._top, (depth, score))
        self.waiting = {record.id: record for record in store.queued()}
        self.listener: Callable[[Record], None] | None = None
        """Hears of each finished program."""
        self.changed = asyncio.Event()
        self._result = lru_cache(maxsize=64)(store.evaluation)  # Of parents, which have all finished.
        for record in [record for record in self.waiting.values() if not record.program]:
            self._dismiss(record)

    @property
    def stored(self) -> int:
        """The count of records, which is the id of the next."""
        return self.outcomes.total() + len(self.waiting)

    def parent_result(self, record: Record) -> Evaluation | None:
        return self._result(record.parents[0]) if record.parents else None

    def add(self, record: Record, exchange: Exchange | None = None) -> None:
        """Queue a program. A record without one fails at once."""
        self.store.add(record, exchange)
        self.waiting[record.id] = record
        self.changed.set()
        if not record.program:
            self._dismiss(record)

    def submit(self, lease: Lease, evaluation: Evaluation) -> Record | None:
        """The finished record. None, with nothing stored, if the lease has gone to another worker."""
        self.changed.set()
        if not (record := self.waiting.get(lease.program)):
            return None
        evaluation, artifacts = _packed(evaluation)
        record, top = replace(record, evaluation=evaluation), self._top
        if evaluation.score is not None:
            parent = self.parent_result(record)
            gain = _rise(evaluation, len(parent.stages), parent.score) if parent else 0.0
            record = replace(record, gain=gain, advance=_rise(evaluation, *top))
            top = max(top, (len(evaluation.stages), evaluation.score))
        if not self.store.submit(lease, record, artifacts, self._size_penalty, self._clock()):
            return None
        del self.waiting[record.id]
        self._top = top
        self.outcomes[evaluation.outcome.value] += 1
        self.duds += not record.program
        if self.listener:
            self.listener(record)
        return record

    def settle(self, id: int, evaluation: Evaluation) -> Record | None:
        """Finish a waiting program whose result is at hand, whoever holds it."""
        return self.submit(self.store.seize(id), evaluation)

    def _dismiss(self, record: Record) -> None:
        self.settle(record.id, Evaluation.failure(Outcome.INVALID, record.description))


def _rise(evaluation: Evaluation, depth: int, score: float | None) -> float:
    """Scores compare only at one depth of the cascade."""
    if evaluation.score is None or score is None or len(evaluation.stages) != depth:
        return 0.0
    return bounded(max(0.0, evaluation.score - score))


def _packed(evaluation: Evaluation) -> tuple[Evaluation, bytes | None]:
    """The evaluation as it is kept: no key in its insights, and its artifacts apart."""
    artifacts = plain.dumps(evaluation.artifacts) if evaluation.artifacts else None
    if artifacts and len(artifacts) > MAX_ARTIFACT_MB << 20:
        return Evaluation.failure(
            Outcome.INVALID, f"its artifacts pass the limit of {MAX_ARTIFACT_MB} MB"
        ), None
    return replace(evaluation.redacted(), artifacts={}), artifacts
