"""Starting Dask's processes on this machine, for `--cluster local` and for `aeaccel cluster`."""

from __future__ import annotations

import asyncio
import json
import logging
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aeaccel.errors import RunError
from aeaccel.evaluation.cluster.security import LOOPBACK, make_keys
from aeaccel.evaluation.gpu import gpus

MOST_PROCESSES = 8
"""A Dask worker only passes calls on, so beyond these, seats share one."""
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from aeaccel.evaluation.cluster.nodes import main; main()"


@dataclass(frozen=True)
class Share:
    """One Dask worker's part of the machine."""

    threads: int
    gpu: str | None = None
    """Its CUDA_VISIBLE_DEVICES."""


def shares(seats: int, gpu: bool) -> list[Share]:
    """One worker with one seat for each GPU, or else a few workers that divide the seats."""
    if gpu:
        return [Share(1, device.uuid) for device in gpus()[:seats]]
    count = min(seats, MOST_PROCESSES)
    return [Share(len(range(at, seats, count))) for at in range(count)]


class Nodes:
    """Processes that end with `stack`, or with this process however it dies."""

    def __init__(self, stack: AsyncExitStack, log_level: int) -> None:
        self._log_level = log_level
        self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="aeaccel-cluster-")))
        self.keys: Path | None = None
        self.processes: list[asyncio.subprocess.Process] = []
        stack.push_async_callback(self._stop)

    async def scheduler(self, host: str, port: int) -> str:
        return await self._order(await self._spawn(None), host=host, port=port)

    async def workers(self, scheduler: str, host: str, parts: Sequence[Share]) -> list[str]:
        """Returns their addresses, once the scheduler knows them all."""
        processes = [await self._spawn(part.gpu) for part in parts]
        return await asyncio.gather(
            *(
                self._order(process, scheduler=scheduler, host=host, threads=part.threads)
                for process, part in zip(processes, parts, strict=True)
            )
        )

    async def _spawn(self, gpu: str | None) -> asyncio.subprocess.Process:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", _BOOT, *map(str, sys.path)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={**os.environ, "CUDA_VISIBLE_DEVICES": gpu} if gpu else None,
            start_new_session=True,  # Ctrl-C is for us.
        )
        self.processes.append(process)
        return process

    async def _order(self, process: asyncio.subprocess.Process, **orders: Any) -> str:
        assert process.stdin and process.stdout
        orders |= {"keys": self.keys and str(self.keys), "scratch": str(self.scratch)}
        process.stdin.write(json.dumps(orders | {"log_level": self._log_level}).encode() + b"\n")
        answer = json.loads(await process.stdout.readline() or b"{}")
        if "address" not in answer:
            kind = "worker" if "scheduler" in orders else "scheduler"
            raise RunError(f"a Dask {kind} could not start: {answer.get('error', 'its message is above')}")
        return str(answer["address"])

    async def _stop(self) -> None:
        for process in self.processes:
            with suppress(ProcessLookupError):
                process.kill()
        for process in self.processes:
            await process.wait()


@asynccontextmanager
async def local_cluster(seats: int, gpu: bool) -> AsyncIterator[tuple[str, Path]]:
    """A cluster's address and keys. They are new and private, so that other users cannot connect."""
    if not (parts := shares(seats, gpu)):
        raise RunError("this needs an NVIDIA GPU, and none is visible. See `aeaccel doctor`.")
    async with AsyncExitStack() as stack:
        nodes = Nodes(stack, logging.CRITICAL)
        nodes.keys = nodes.scratch
        make_keys(nodes.keys)
        address = await nodes.scheduler(LOOPBACK, 0)
        await nodes.workers(address, LOOPBACK, parts)
        yield address, nodes.keys
