"""The evaluation cascade (the paper's section 2.4): cheap stages first, cases spread over idle workers."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from aeaccel.errors import CandidateError, InputError
from aeaccel.evaluation.pool import Pool, Slot
from aeaccel.evaluation.scoring import combine
from aeaccel.evaluation.worker import Job
from aeaccel.program.blocks import Program
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.model import Stage, Task

Results = dict[int | None, Evaluation]


async def evaluate(
    pool: Pool,
    task: Task,
    program: Program,
    split: str = "train",
    parent: Evaluation | None = None,
    parent_artifacts: bytes | None = None,
) -> Evaluation:
    """On train cases, a program stops at the first gate that it misses. Held-out cases have no gates."""
    total, known = Evaluation(), Results()
    async with pool.take() as worker:
        for number, stage in enumerate(task.stages):
            if number and stage.evaluate != task.stages[number - 1].evaluate:
                known = {}
            cases = _cases(task, stage, split)
            job = Job(program, parent_artifacts, number, split, [c for c in cases if c not in known], total)
            known |= await _spread(pool, worker, job)
            total = _after(total, combine(task, [known[case] for case in cases if case in known], len(cases)))
            if not total.ok or (split == "train" and not _goes_on(task, number, total, parent)):
                break
    if total.ok and total.score is None:
        raise InputError(
            f"task {task.name}: the evaluator must report its metric, {task.metric!r}, on every case; "
            f"it reported: {', '.join(total.scores) or 'nothing'}"
        )
    return total


def _cases(task: Task, stage: Stage, split: str) -> Sequence[int | None]:
    if not task.train or stage.cases == 0:
        return [None]
    return range(len(task.cases(split)))[: stage.cases if split == "train" else None]


def _after(before: Evaluation, stage: Evaluation) -> Evaluation:
    """A later stage overrides an earlier one's values. Its failure voids their scores."""
    if not stage.ok:
        return replace(stage, insights={**before.insights, **stage.insights}, stages=before.stages)
    score = stage.stages[-1]
    return Evaluation(
        scores={**before.scores, **stage.scores},
        insights={**before.insights, **stage.insights},
        features={**before.features, **stage.features},
        artifacts={**before.artifacts, **stage.artifacts},
        cases=stage.cases or before.cases,
        stages=(*before.stages, before.score if score is None else score),
    )


def _goes_on(task: Task, number: int, result: Evaluation, parent: Evaluation | None) -> bool:
    stage = task.stages[number]
    bars = [] if stage.threshold is None else [stage.threshold]
    earlier = parent.stages[number] if parent and number < len(parent.stages) else None
    if stage.margin is not None and earlier is not None:
        bars.append(earlier - stage.margin)
    return result.score is not None and result.score >= max(bars) if bars else True


async def _spread(pool: Pool, worker: Slot, job: Job) -> Results:
    if len(job.cases) < 2:
        return await _score(worker, job) if job.cases else {}
    await asyncio.sleep(0)  # Other programs that are ready come before a second worker for this one.
    async with AsyncExitStack() as stack:
        workers = [worker]
        while pool.has_idle and len(workers) < len(job.cases):
            workers.append(await stack.enter_async_context(pool.take()))
        async with asyncio.TaskGroup() as group:
            jobs = [replace(job, cases=job.cases[at :: len(workers)]) for at in range(len(workers))]
            parts = [group.create_task(_score(*pair)) for pair in zip(workers, jobs, strict=True)]
    return {case: result for part in parts for case, result in part.result().items()}


async def _score(worker: Slot, job: Job) -> Results:
    try:
        results = await worker.call("score", job)
    except CandidateError as error:
        results = [Evaluation.failure(error.outcome, error.message)]
    return dict(zip(job.cases, results, strict=False))
