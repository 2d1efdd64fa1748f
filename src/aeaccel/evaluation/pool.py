"""Local workers, as the controller's event loop sees them."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
from asyncio import FIRST_COMPLETED
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import cloudpickle

from aeaccel.errors import CandidateError, InputError, Outcome, RunError
from aeaccel.evaluation.gpu import gpus
from aeaccel.evaluation.grants import grants
from aeaccel.evaluation.worker import HEADER_BYTES, Setup, Worker, frame
from aeaccel.settings import Settings
from aeaccel.task.model import Task

_BOOT = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[2]); import aeaccel.evaluation.worker as w; w.main()"
)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_RELEASE = frame(pickle.dumps(("release", ())))
STRAGGLER_SECONDS = 10.0
"""Once one worker is ready, the start waits so long for those that may be waiting for a GPU."""

log = logging.getLogger("aeaccel")


class Slot(Protocol):
    """A worker, here or on a cluster, while one program holds it."""

    async def call(self, method: str, *args: Any) -> Any: ...


class LocalWorker:
    """Starts on first use, and again after a death."""

    def __init__(self, setup: bytes) -> None:
        self._setup = setup
        self._process: subprocess.Popen[bytes] | None = None
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def start(self) -> None:
        if self._process and self._process.poll() is None:
            return
        self.stop()
        ours, theirs = socket.socketpair()
        with theirs:
            # Its own session keeps Ctrl-C for the controller. What an evaluator prints goes to stderr.
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-u",
                    "-c",
                    _BOOT,
                    str(theirs.fileno()),
                    json.dumps(list(map(str, sys.path))),
                ],
                stdin=subprocess.DEVNULL,
                stdout=2,
                env={**_ONE_THREAD, **os.environ},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._streams = await asyncio.open_connection(sock=ours, limit=1 << 22)
        try:
            await self._exchange(self._setup)
        except CandidateError as error:
            raise RunError(f"a worker could not start: {error}. Its message is above.") from None

    async def call(self, method: str, *args: Any) -> Any:
        """Call a method of the `Worker`. Raises `CandidateError` if the process dies meanwhile."""
        await self.start()
        return await self._exchange(cloudpickle.dumps((method, args)))

    def release(self) -> None:
        if self._streams:
            self._streams[1].write(_RELEASE)

    def stop(self) -> None:
        if self._streams:
            self._streams[1].transport.abort()
        if self._process and self._process.returncode is None:
            self._process.kill()
            self._process.wait()
        self._process = self._streams = None

    async def finish(self) -> None:
        """Let an idle worker leave in good order, so that its sandbox has gone when the run returns."""
        if self._streams and self._process:
            self._streams[1].close()
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(self._process.wait, 1)
        self.stop()

    async def _exchange(self, request: bytes) -> Any:
        assert self._streams and self._process
        (reader, writer), process = self._streams, self._process
        try:
            writer.write(frame(request))
            reply = pickle.loads(
                await reader.readexactly(int.from_bytes(await reader.readexactly(HEADER_BYTES)))
            )
        except (asyncio.IncompleteReadError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
            self.stop()
            if process.returncode == -signal.SIGALRM:
                raise CandidateError(
                    Outcome.TIMED_OUT, "the evaluator itself ran past its time limit"
                ) from None
            code = process.returncode
            how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise CandidateError(Outcome.CRASHED, f"the evaluator's process died ({how})") from None
        except asyncio.CancelledError:
            self.stop()
            raise
        if isinstance(reply, Exception):
            raise reply
        return reply


class Pool:
    def __init__(self, workers: list[LocalWorker]) -> None:
        self.size = len(workers)
        self._idle = list(workers)
        self._free = asyncio.Semaphore(len(workers))

    @classmethod
    @asynccontextmanager
    async def open(
        cls, task: Task, settings: Settings, run: Path | None, unsafe: bool
    ) -> AsyncIterator[Pool]:
        if settings.cluster:
            from aeaccel.evaluation.cluster import open_pool

            async with open_pool(_setup(task, settings, run, unsafe), settings) as pool:
                yield pool
            return
        count = min(settings.workers, len(gpus())) if task.gpu else settings.workers
        if not count:
            raise RunError(
                f"task {task.name} needs an NVIDIA GPU, and none is visible. See `aeaccel doctor`."
            )
        try:
            request = cloudpickle.dumps((Worker, (_setup(task, settings, run, unsafe),)))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"task {task.name} cannot be sent to the workers: {error}") from None
        workers = [LocalWorker(request) for _ in range(count)]
        try:
            yield cls(await _started(workers, task.gpu))
            await asyncio.gather(*(worker.finish() for worker in workers))
        finally:
            for worker in workers:
                worker.stop()

    @asynccontextmanager
    async def take(self) -> AsyncIterator[Slot]:
        """One worker for one program. Callers are served in turn."""
        async with self._free:
            worker = self._idle.pop()
            try:
                yield worker
            finally:
                worker.release()
                self._idle.insert(0, worker)

    @property
    def has_idle(self) -> bool:
        return not self._free.locked()


async def _started(workers: list[LocalWorker], on_gpus: bool) -> list[LocalWorker]:
    """Those that started. Were it to wait for every GPU, two runs could each hold what the other needs."""
    starts = [asyncio.create_task(worker.start()) for worker in workers]
    try:
        patience = STRAGGLER_SECONDS if on_gpus else None
        first, _ = await asyncio.wait(starts, timeout=patience, return_when=FIRST_COMPLETED)
        if not first:
            log.warning("Waiting for a GPU, which another run may hold.")
            await asyncio.wait(starts, return_when=FIRST_COMPLETED)
        done, late = await asyncio.wait(starts, timeout=patience)
    finally:
        for start in starts:
            start.cancel()
        await asyncio.gather(*starts, return_exceptions=True)
    for start in done:
        start.result()
    if late:
        log.warning("Going on with %d of %d GPUs. Another run may hold the rest.", len(done), len(starts))
    return [worker for worker, start in zip(workers, starts, strict=True) if start in done]


def _setup(task: Task, settings: Settings, run: Path | None, unsafe: bool) -> Setup:
    hidden = [path for path in task.inputs if path not in task.read] + ([run] if run else [])
    read = [*grants(task.read, hidden), *task.tools]
    return Setup(task, settings.timeout, settings.memory_mb, read, hidden, unsafe)
