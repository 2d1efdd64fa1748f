"""Evaluation on a Dask cluster. Importing this package needs no Dask; most of its modules do.

The scheduler says which workers there are. As with Dask's actors, calls then go straight to a worker, over
one connection for each of its threads. Behind each connection is a process like a local worker's, which ends
when the connection does: so either side notices the other's death at once, and nothing is left running.

    client                          Dask worker         its child
    pool -> seat  == connection ==  serving      ->     guest -> Worker -> sandbox
"""

from __future__ import annotations

from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aeaccel.errors import require_extra
from aeaccel.evaluation.worker import Setup, Worker

if TYPE_CHECKING:
    from aeaccel.evaluation.pool import Pool
    from aeaccel.settings import Settings


def open_pool(setup: Setup, settings: Settings) -> AbstractAsyncContextManager[Pool]:
    """The pool of a run whose settings name a cluster."""
    require_extra("cluster", "distributed", "cryptography")
    from aeaccel.evaluation.cluster.pool import connected
    from aeaccel.evaluation.cluster.visit import Work

    assert settings.cluster
    task = setup.task
    files = [*task.inputs, *task.read]
    # Evaluators read what lies in their task's folder without declaring it.
    if task.origin and not task.origin.get("builtin") and Path(task.origin["source"]).is_dir():
        files.append(Path(task.origin["source"]))
    keyless = replace(setup, task=replace(task, settings={}, origin=None, context=()))
    work = Work(f"task {task.name}", Worker, keyless, files, task.tools, task.gpu)
    most = settings.workers if "workers" in settings.model_fields_set else None
    return connected(settings.cluster, work, most, settings.workers)
