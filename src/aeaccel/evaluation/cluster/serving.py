"""What runs in a Dask worker, on its event loop. A handler keeps its connection until the client leaves."""

from __future__ import annotations

import asyncio
import pickle
import platform
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from distributed.comm import Comm, CommClosedError
from distributed.core import Status

import aeaccel
from aeaccel.errors import CandidateError, InputError, RunError
from aeaccel.evaluation.cluster import parcel
from aeaccel.evaluation.cluster.guest import DYING_SECONDS, Guest
from aeaccel.evaluation.gpu import gpus
from aeaccel.evaluation.pool import LocalWorker

VISIT, SEAT = "aeaccel-visit", "aeaccel-seat"
RELEASE, FINISH = b"release", b"finish"


def versions() -> str:
    """Pickled code runs only where these are the same."""
    return f"aeaccel {aeaccel.__version__} on Python {platform.python_version().rpartition('.')[0]}"


async def install(dask_worker: Any) -> tuple[str, int]:
    """Returns the worker's versions, and how many GPUs it sees."""
    # Clients that share a worker take turns, so that it never runs more calls than it has threads.
    turns = asyncio.Semaphore(dask_worker.state.nthreads)
    handlers = {VISIT: partial(_visit, folder=dask_worker.local_directory), SEAT: partial(_seat, turns=turns)}
    for name, handler in handlers.items():
        vars(handler)["__name__"] = name  # Dask logs it.
        dask_worker.handlers.setdefault(name, handler)
    return versions(), len(await asyncio.to_thread(gpus))


async def _visit(comm: Comm, marks: Mapping[str, str], *, folder: str) -> Any:
    """Answer with the root of the client's files: "" if they are here already, or None to ask for them."""
    with suppress(CommClosedError), tempfile.TemporaryDirectory(prefix="aeaccel-", dir=folder) as name:
        root = ""
        if await asyncio.to_thread(parcel.marks, marks) != marks:
            await comm.write(None)
            root = str(Path(name).resolve())
            await asyncio.to_thread(parcel.write, pickle.loads(await comm.read()), root)
        await comm.write(root)
        await comm.read()
    return Status.dont_reply


async def _seat(comm: Comm, root: str, arrival: bytes, *, turns: asyncio.Semaphore) -> Any:
    # Children die with the thread that starts them, and the loop's lives as long as the worker.
    child = LocalWorker(pickle.dumps((Guest, (root, pickle.loads(arrival)))))

    async def answer(request: bytes | None) -> None:
        reply = b""
        try:
            await child.start()
            if request:
                async with turns:
                    reply = await child.call("call", request)
        except (CandidateError, InputError, RunError) as error:
            await asyncio.sleep(0 if isinstance(error, InputError) else DYING_SECONDS)
            reply = pickle.dumps((error, {}))
        with suppress(CommClosedError):
            await comm.write(reply or pickle.dumps((None, {})))

    try:
        async with asyncio.TaskGroup() as group:
            answering = group.create_task(answer(None))
            with suppress(CommClosedError):
                while (request := await comm.read()) != FINISH:
                    if request == RELEASE:
                        child.release()
                    else:
                        answering = group.create_task(answer(request))
            answering.cancel()
        await child.finish()
    finally:
        child.stop()
        comm.abort()
    return Status.dont_reply
