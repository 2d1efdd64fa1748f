"""Running, resuming and scoring from Python. The commands are thin wrappers around these."""

from __future__ import annotations

import asyncio
import itertools
import re
import threading
import time
from collections.abc import Coroutine, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from aeaccel import plain, resuming
from aeaccel.ablations import narrowed
from aeaccel.errors import InputError, RunError
from aeaccel.evaluation import cascade
from aeaccel.evaluation.pool import Pool
from aeaccel.lifecycle import Watcher, carry_out, ungrouped
from aeaccel.program.blocks import Program
from aeaccel.settings import Settings, merge, validate
from aeaccel.store import database
from aeaccel.store.store import SEED_ID, Store
from aeaccel.summary import Summary
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.identity import check_splits, marks
from aeaccel.task.loaders import load_task
from aeaccel.task.model import Task

T = TypeVar("T")

DEFAULT_PROGRAMS = 100
DEFAULT_SECONDS = 120.0


async def run_async(
    task: Task | str | Path,
    out: str | Path | None = None,
    *,
    unsafe_no_sandbox: bool = False,
    watch: Watcher | None = None,
    **settings: Any,
) -> Summary:
    """Evolve `task` into the folder `out`, by default a new one under `runs/`.

    Keywords are settings, such as `max_time="5m"` or `models=["gemini:NAME"]`. `watch` is given a
    `Progress` twice a second. Cancelling leaves the run ready to resume.
    """
    task = task if isinstance(task, Task) else load_task(task)
    chosen = _settings(task.settings, settings)
    task = replace(task, program=narrowed(task.program, chosen))
    check_splits(task)
    with run_folder(out, task.name) as folder:
        return await _begin(task, chosen, folder, unsafe_no_sandbox, watch)


async def _begin(
    task: Task, settings: Settings, folder: Path, unsafe: bool, watch: Watcher | None
) -> Summary:
    facts = {
        "task": {"name": task.name, "metric": task.metric, "origin": task.origin, "marks": marks(task)},
        "settings": settings.model_dump(mode="json"),
        "folder": str(folder.absolute()),
        "state": "running",
        "seconds": 0.0,
    }
    stillborn = False
    try:
        with Store.create(folder, facts, task.program) as store:
            try:
                return await carry_out(task, settings, store, unsafe, watch)
            except (InputError, RunError):
                stillborn = store.evaluation(SEED_ID) is None
                raise
    finally:
        # A run that could not score its seed holds nothing, and should not block the corrected command.
        if stillborn:
            (folder / database.FILE).unlink()


async def resume_async(
    folder: str | Path,
    task: Task | None = None,
    *,
    unsafe_no_sandbox: bool = False,
    watch: Watcher | None = None,
    **settings: Any,
) -> Summary:
    """Go on with a run. Budgets count from its first start. A task made in Python must be given again."""
    with Store.open(folder, write=True) as store:
        task = task or resuming.task_again(store)
        resuming.check_unchanged(task, store)
        seed = store.record(SEED_ID)
        assert seed
        stored = resuming.carried_over(store, task, settings)
        if settings.get("cluster") and "workers" not in task.settings:
            del stored["workers"]  # It counted the cores of one machine.
        chosen = _settings(stored, settings)
        for name in ("size_penalty", "only_block"):
            if getattr(chosen, name) != store.fact("settings").get(name):
                raise InputError(f"{name} cannot change during a run: the stored programs depend on it")
        return await carry_out(replace(task, program=seed.source), chosen, store, unsafe_no_sandbox, watch)


def run(task: Task | str | Path, out: str | Path | None = None, **options: Any) -> Summary:
    """`run_async`, waited for. It works inside a running event loop too, as in a notebook."""
    return _wait(run_async(task, out, **options))


def resume(folder: str | Path, task: Task | None = None, **options: Any) -> Summary:
    """`resume_async`, waited for."""
    return _wait(resume_async(folder, task, **options))


def evaluate(
    task: Task | str | Path,
    program: Program | None = None,
    split: str = "train",
    *,
    unsafe_no_sandbox: bool = False,
    **settings: Any,
) -> Evaluation:
    """Score one program, by default the seed, in the sandbox."""
    loaded = task if isinstance(task, Task) else load_task(task)
    if not loaded.cases(split) and split != "train":
        raise InputError(f"task {loaded.name} has no {split} cases")
    chosen = _settings(loaded.settings, settings)
    chosen = chosen.model_copy(update={"workers": min(chosen.workers, len(loaded.cases(split)) or 1)})

    async def score() -> Evaluation:
        async with Pool.open(loaded, chosen, None, unsafe_no_sandbox) as pool:
            with ungrouped():
                return await cascade.evaluate(pool, loaded, program or loaded.program, split)

    return _wait(score())


def artifacts(folder: str | Path, id: int) -> dict[str, Any]:
    """What the evaluator kept for a program of a run, such as the construction that it found."""
    with Store.open(folder) as store:
        data = store.artifacts(id)
    return plain.loads(data) if data else {}


def _settings(base: Mapping[str, Any], given: Mapping[str, Any]) -> Settings:
    settings = validate(Settings, merge(base, given), "settings")
    uses_model = settings.models and "model" in (settings.proposers or ["model"])
    if settings.max_programs or settings.max_time or (settings.max_tokens and uses_model):
        return settings
    return settings.model_copy(
        update={"max_programs": DEFAULT_PROGRAMS} if uses_model else {"max_time": DEFAULT_SECONDS}
    )


@contextmanager
def run_folder(out: str | Path | None, name: str) -> Iterator[Path]:
    """`out`, or a new folder under `runs/`. Folders that are made meanwhile go again if they stay empty."""
    folder = Path(out or "runs")
    made = [] if folder.exists() else [folder]
    try:
        if not out:
            made.insert(0, folder := _claim(folder, name))
        yield folder
    finally:
        with suppress(OSError):
            for path in made:
                path.rmdir()


def _claim(parent: Path, name: str) -> Path:
    """Making the folder is what claims its name, since runs may start in the same second."""
    stem = f"{re.sub(r'[^A-Za-z0-9_-]+', '-', name)[:60]}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    try:
        parent.mkdir(exist_ok=True)
        while True:
            with suppress(FileExistsError):
                (folder := parent / next(names)).mkdir()
                return folder
    except OSError as error:
        raise InputError(
            f"{parent}: cannot make a folder there: {error.strerror}. Choose another with --out."
        ) from None


def _wait(work: Coroutine[Any, Any, T]) -> T:
    """Run on a loop in a thread of its own. Ctrl-C cancels the work, and waits until it has tidied up."""
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    loop = runner.get_loop()
    task = loop.create_task(work)
    closed: Future[None] = Future()

    def drive() -> None:
        try:
            with runner:
                runner.run(asyncio.wait([task]))
        finally:
            closed.set_result(None)

    threading.Thread(target=drive, name="aeaccel", daemon=True).start()
    try:
        closed.result()
    except KeyboardInterrupt:
        if not task.done():
            loop.call_soon_threadsafe(task.cancel)
        closed.result()
        raise
    return task.result()
