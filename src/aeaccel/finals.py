"""The end of a run: validation picks the winner, and test scores it once beside the seed and baselines."""

from __future__ import annotations

import asyncio
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from aeaccel.errors import CandidateError, RunError
from aeaccel.evaluation import cascade
from aeaccel.evaluation.pool import Pool
from aeaccel.intervals import paired_lead
from aeaccel.population.front import widened
from aeaccel.records import Ending, Record
from aeaccel.settings import Settings
from aeaccel.store.store import SEED_ID, Store
from aeaccel.summary import AGAIN
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.model import Task


async def decide(task: Task, settings: Settings, store: Store, pool: Pool) -> dict[str, Any]:
    """Returns the `result` fact: the winner's id, the baselines' keys, any warning and findings."""
    seed = store.record(SEED_ID)
    assert seed
    finalists, warning = store.top(settings.finalists if task.validation else 1), None
    if not finalists:
        return {"winner": None, "warning": "No program was correct."}
    if task.confirm and seed.evaluation.ok:
        finalists = [r for r in finalists if r.rank(0)[:2] > seed.rank(0)[:2]] or [seed]
    winner = finalists[0]
    if task.validation:
        scored = await _score(task, store, pool, "validation", [*finalists, seed])
        sound = [record for record in scored if record.evaluation.ok]
        if not sound:
            store.forget_held_out_failures()
            cause = scored[0].evaluation.cause
            return {"winner": None, "warning": f"Every finalist failed on validation: {cause}"}
        winner = max(sound, key=lambda record: record.rank(settings.size_penalty))
    split = "test" if task.test else "validation" if task.validation else "train"
    baselines = [Record(-1, program, Evaluation()) for program in task.baselines.values()]
    tested = await _score(task, store, pool, split, [winner, seed, *baselines] if task.test else baselines)
    chosen: int | None = winner.id
    weights = [task.weight_of(case) for case in task.test]
    if task.test:
        chosen, warning = _judge(tested[0], tested[1], weights, task.confirm)
    elif not task.validation and winner.id != SEED_ID and not task.resumes:
        (again,) = await _score(task, store, pool, AGAIN, [winner])
        chosen, warning = _judge(again, seed, None)
        warning = warning or _noise(winner, again)
    if not task.validation and not warning and (depth := len(winner.evaluation.stages)) < len(task.stages):
        warning = f"No program passed the gate of stage {depth}; later stages never ran."
    if chosen is None:
        store.forget_held_out_failures()
    keys = {name: program.key.hex() for name, program in task.baselines.items()}
    result: dict[str, object] = {"winner": chosen, "split": split, "baselines": keys, "warning": warning}
    if len(set(weights)) > 1:
        result["weights"] = weights
    if chosen is not None:
        evaluations = {}
        if task.test:
            best = tested[0] if chosen == winner.id else tested[1]
            evaluations = {"best": best.evaluation, "seed": tested[1].evaluation}
            evaluations |= {name: r.evaluation for name, r in zip(task.baselines, tested[2:], strict=True)}
        result["findings"] = await _findings(task, store, pool, chosen, evaluations)
    return result


async def _findings(
    task: Task, store: Store, pool: Pool, chosen: int, tested: Mapping[str, Evaluation]
) -> dict[str, object]:
    findings = dict(task.findings(tested)) if task.findings and tested else {}
    if task.conclude:
        best, seed = store.record(chosen), store.record(SEED_ID)
        assert best and seed
        depth = len(best.evaluation.stages)
        rivals = (r for r in store.finished() if r.evaluation.ok and len(r.evaluation.stages) == depth)
        ending = Ending(store.folder, best, seed, tested, tuple(functools.reduce(widened, rivals, [])))
        try:
            async with pool.take() as worker:
                findings |= await worker.call("work", task.conclude, (ending,), store.artifacts(chosen))
        except CandidateError as error:
            raise RunError(f"the task could not conclude: {error}. The run is kept; resume it.") from None
    return findings


def _judge(
    winner: Record,
    seed: Record,
    weights: Sequence[float] | None,
    confirm: bool | Callable[[Evaluation, Evaluation], bool] = False,
) -> tuple[int | None, str | None]:
    """Who ships. The only fall-back is the seed: trying the next finalist would select on these cases.

    `weights` are those of the test cases. With none, only a failure sets the winner aside.
    With `confirm`, so does a lead that they do not show.
    """
    if not winner.evaluation.ok:
        cause = winner.evaluation.cause
        warning = f"The winner, program {winner.id}, failed its last check and was set aside: {cause}"
        return SEED_ID if seed.evaluation.ok else None, warning
    ours, theirs = winner.evaluation.score, seed.evaluation.score
    if winner.id == SEED_ID or ours is None or theirs is None or not weights:
        return winner.id, None
    interval = paired_lead(winner.evaluation, seed.evaluation, weights)[1]
    if interval and interval[1] < 0:
        return SEED_ID, f"The winner, program {winner.id}, was set aside: it is worse than the seed on test."
    refused = callable(confirm) and not confirm(winner.evaluation, seed.evaluation)
    if refused or ours <= theirs or (interval and interval[0] <= 0):
        doubt = "The test cases do not show that the winner is better than the seed."
        return (SEED_ID, f"{doubt} Program {winner.id} was set aside.") if confirm else (winner.id, doubt)
    return winner.id, None


def _noise(winner: Record, again: Record) -> str | None:
    """The best of many noisy scores is mostly luck, and only a second measurement shows it."""
    first, second = winner.evaluation.score, again.evaluation.score
    if first is None or second is None or math.isclose(first, second):
        return None
    return (
        f"The evaluator is noisy: the winner scored {first:.6g} in the search, and {second:.6g} when scored "
        "again. Go by the second figure, and add validation and test cases."
    )


async def _score(task: Task, store: Store, pool: Pool, split: str, records: list[Record]) -> list[Record]:
    """The records with their evaluations on `split`. A program that was scored before is not scored again."""

    async def score(record: Record) -> None:
        inherited = store.inherited(record)
        result = await cascade.evaluate(
            pool, task, record.source, "train" if split == AGAIN else split, None, inherited
        )
        store.add_held_out(split, record.source.key, result.redacted())

    async with asyncio.TaskGroup() as group:
        for key, record in {record.source.key: record for record in records}.items():
            if not store.held_out(split, key):
                group.create_task(score(record))
    return [replace(r, evaluation=result) for r in records if (result := store.held_out(split, r.source.key))]
