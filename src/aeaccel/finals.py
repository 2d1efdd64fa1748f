"""The end of a run: validation picks the winner, and test scores it once beside the seed and baselines."""

from __future__ import annotations

import asyncio
import shutil
from dataclasses import replace
from pathlib import Path

from aeaccel.evaluation import cascade
from aeaccel.evaluation.pool import Pool
from aeaccel.models.secrets import redact
from aeaccel.program.blocks import Program
from aeaccel.records import Record
from aeaccel.settings import Settings
from aeaccel.store.store import SEED_ID, Store
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.model import Task


async def decide(task: Task, settings: Settings, store: Store, pool: Pool) -> dict[str, object]:
    """Returns the `result` fact: the winner's id, the baselines' keys and any warning."""
    seed = store.record(SEED_ID)
    assert seed
    finalists, warning = store.top(settings.finalists if task.validation else 1), None
    if not finalists:
        return {"winner": None, "warning": "No program was correct."}
    winner = finalists[0]
    if task.validation:
        scored = await _score(task, store, pool, "validation", [*finalists, seed])
        sound = [record for record in scored if record.evaluation.ok]
        if not sound:
            return {"winner": None, "warning": f"Every finalist failed on validation: {_cause(scored[0])}"}
        winner = max(sound, key=lambda record: record.rank(settings.size_penalty))
    split = "test" if task.test else "validation" if task.validation else "train"
    baselines = [Record(-1, program, Evaluation()) for program in task.baselines.values()]
    tested = await _score(task, store, pool, split, [winner, seed, *baselines] if task.test else baselines)
    chosen: int | None = winner.id
    if task.test and not tested[0].evaluation.ok:
        # Trying the next finalist would select on the test cases.
        chosen = SEED_ID if tested[1].evaluation.ok else None
        warning = (
            f"The winner, program {winner.id}, failed on a test case and was set aside: {_cause(tested[0])}"
        )
    elif not task.validation and len(winner.evaluation.stages) < len(task.stages):
        warning = (
            f"No program passed the gate of stage {len(winner.evaluation.stages)}; later stages never ran."
        )
    keys = {name: program.key.hex() for name, program in task.baselines.items()}
    return {"winner": chosen, "split": split, "baselines": keys, "warning": warning}


async def _score(task: Task, store: Store, pool: Pool, split: str, records: list[Record]) -> list[Record]:
    """The records with their evaluations on `split`. A program that was scored before is not scored again."""

    async def score(record: Record) -> None:
        inherited = store.artifacts(record.parents[0]) if record.parents else None
        result = await cascade.evaluate(pool, task, record.source, split, None, inherited)
        insights = {label: redact(text) for label, text in result.insights.items()}
        store.add_held_out(split, record.source.key, replace(result, insights=insights))

    async with asyncio.TaskGroup() as group:
        for key, record in {record.source.key: record for record in records}.items():
            if not store.held_out(split, key):
                group.create_task(score(record))
    return [replace(r, evaluation=result) for r in records if (result := store.held_out(split, r.source.key))]


def _cause(record: Record) -> str:
    return record.evaluation.insights.get("error", record.evaluation.outcome.value)


def write_best(folder: Path, program: Program | None) -> None:
    """Replace `best/`. The new files are written first, so a full disk leaves the old ones."""
    fresh, best = folder / ".best", folder / "best"
    shutil.rmtree(fresh, ignore_errors=True)
    if program:
        program.write(fresh)
    shutil.rmtree(best, ignore_errors=True)
    if program:
        fresh.rename(best)
