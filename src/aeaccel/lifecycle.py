"""One sitting of a run, from its store to its summary, with its state kept true however it ends."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager

from aeaccel import finals
from aeaccel.controller import Controller
from aeaccel.evaluation.pool import Pool
from aeaccel.ledger import Ledger
from aeaccel.local import PoolEvaluators
from aeaccel.models.secrets import redact
from aeaccel.proposers.bandit import MODEL
from aeaccel.proposers.context import RunContext
from aeaccel.proposers.registry import build_proposers
from aeaccel.records import Progress
from aeaccel.report.writing import leave_report
from aeaccel.settings import Settings
from aeaccel.store.best import write_best
from aeaccel.store.store import SEED_ID, Store
from aeaccel.summary import Summary, best_record, summarise
from aeaccel.task.model import Task

TICK_SECONDS = 0.5

Watcher = Callable[[Progress], None]


async def carry_out(
    task: Task, settings: Settings, store: Store, unsafe: bool, watch: Watcher | None
) -> Summary:
    async with AsyncExitStack() as stack:
        pool = await stack.enter_async_context(Pool.open(task, settings, store.folder, unsafe))
        context = RunContext(task, settings, store, pool, stack)
        proposers = build_proposers(context)
        ledger = Ledger(store, settings.size_penalty, context.seconds)
        evaluators = PoolEvaluators(context, ledger, pool, MODEL in proposers)
        controller = Controller(context, ledger, proposers, evaluators)
        await controller.catch_up()
        store.set_facts({"state": "running", "reason": None, "settings": settings.model_dump(mode="json")})
        phase = "search"

        def heartbeat() -> None:
            evaluators.heartbeat()
            store.set_facts({"seconds": context.seconds()})

        async def tick() -> None:
            published = None
            while True:
                progress = controller.progress(phase)
                if phase == "search":
                    heartbeat()
                if progress.best is not published:
                    write_best(store, published := progress.best, task.ships)
                if watch:
                    watch(progress)
                await asyncio.sleep(TICK_SECONDS)

        with _recording_failure(task, store), ungrouped():
            async with asyncio.TaskGroup() as group:
                ticker = group.create_task(tick())
                await evaluators.score_seed()
                reason = await controller.search()
                heartbeat()
                phase = "held-out"
                result = await finals.decide(task, settings, store, pool)
                ticker.cancel()
            # First, so that a run never reads as completed while best/ holds the best on train.
            winner = result["winner"]
            write_best(store, None if winner is None else store.record(winner), task.ships)
        store.set_facts({"state": "completed", "reason": reason, "result": result})
    leave_report(store.folder)
    return summarise(store, running=False)


@contextmanager
def ungrouped() -> Iterator[None]:
    """Raise the first error of a task group as itself. Those after it are its echoes."""
    try:
        yield
    except BaseExceptionGroup as group:
        first: BaseException = group
        while isinstance(first, BaseExceptionGroup):
            first = first.exceptions[0]
        raise first from first.__cause__


@contextmanager
def _recording_failure(task: Task, store: Store) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        state = "failed" if isinstance(error, Exception) else "interrupted"
        store.set_facts({"state": state, "reason": redact(str(error)) or None})
        write_best(store, best_record(store), task.ships)
        if store.evaluation(SEED_ID):  # Otherwise the run is removed, and its folder must be empty.
            leave_report(store.folder)
        raise
