"""A cluster as a `concurrent.futures.Executor`, for work that is not a task's evaluation."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from aeaccel.errors import CandidateError, InputError, RunError, require_extra

if TYPE_CHECKING:
    from aeaccel.evaluation.pool import Pool

T = TypeVar("T")
Equipment = Callable[[], AbstractContextManager[Any]]


class Cluster(Executor):
    """Runs trusted functions on the Dask cluster at `address`, or on a new one for "local".

    Each slot is a process of its own. `workers` caps their number, and with `gpu` there is one for each GPU.
    `files` travel to the workers, and paths in calls follow them. Each slot enters `equipment()` once, and
    its value is every function's first argument. A call that loses its worker is made again; losing the
    cluster raises `RunError`. Shutting down cancels what is still running.
    """

    def __init__(
        self,
        address: str,
        workers: int | None = None,
        *,
        gpu: bool = False,
        files: Sequence[Path] = (),
        equipment: Equipment | None = None,
    ) -> None:
        if workers is not None and workers < 1:
            raise InputError(f"workers must be at least 1, not {workers}")
        require_extra("cluster", "distributed", "cryptography")
        from aeaccel.evaluation.cluster.pool import connected
        from aeaccel.evaluation.cluster.visit import Work

        work = Work("this work", _Jobs, equipment, files, gpu=gpu)
        opened: Future[Pool] = Future()

        async def hold() -> None:
            try:
                async with connected(address, work, workers, workers or len(os.sched_getaffinity(0))) as pool:
                    opened.set_result(pool)
                    await asyncio.Future()
            except Exception as error:  # noqa: BLE001 - raised again on the caller's thread
                opened.set_exception(error)

        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = runner.get_loop()
        self._holding = self._loop.create_task(hold())
        self._thread = threading.Thread(target=self._drive, args=[runner], name="aeaccel", daemon=True)
        self._thread.start()
        try:
            self._pool = opened.result()
        except BaseException:
            self.shutdown()
            raise

    @property
    def size(self) -> int:
        """How many calls run at once. It changes as workers come and go."""
        return self._pool.size

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        async def call() -> T:
            async with self._pool.take() as slot:
                try:
                    failed, value = await slot.call("run", function, args, kwargs)
                except CandidateError:
                    raise RunError("a job's process died on its worker. See the worker's log.") from None
            if failed:
                raise value
            return value  # type: ignore[no-any-return]

        return asyncio.run_coroutine_threadsafe(call(), self._loop)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        if not self._holding.done():
            self._loop.call_soon_threadsafe(self._holding.cancel)
        self._thread.join()

    def _drive(self, runner: asyncio.Runner) -> None:
        with runner:
            runner.run(asyncio.wait([self._holding]))


class _Jobs:
    def __init__(self, equipment: Equipment | None, stack: ExitStack) -> None:
        # Slots may share a GPU, of which JAX would give the first most of the memory.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self._first = [stack.enter_context(equipment())] if equipment else []

    def run(
        self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> tuple[bool, Any]:
        try:
            return False, function(*self._first, *args, **kwargs)
        except Exception as error:  # noqa: BLE001 - the job's future raises it
            return True, error

    def release(self) -> None:
        """Jobs are trusted, and share their process."""
