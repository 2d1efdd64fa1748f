"""Bringing one piece of work to a Dask worker: the checks, the files, and the worker's seats."""

from __future__ import annotations

import asyncio
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from distributed import Security
from distributed.comm import Comm, connect
from distributed.core import send_recv

from aeaccel.errors import InputError
from aeaccel.evaluation.cluster import parcel, places, serving
from aeaccel.evaluation.cluster.guest import Arrival
from aeaccel.evaluation.cluster.seat import Seat
from aeaccel.evaluation.cluster.security import checked_address

CONNECT_SECONDS = 10.0
"""Dask tries a connection again for so long, even one that was refused."""
ANSWER_SECONDS = 30.0


@dataclass(frozen=True)
class Work:
    """What each seat runs: the methods of `make(setup, stack)`, and its `release()` between users."""

    name: str
    make: Callable[[Any, ExitStack], Any]
    setup: Any
    files: Sequence[Path] = ()
    tools: Sequence[Path] = ()
    gpu: bool = False


class Luggage:
    """The work as it is sent."""

    def __init__(self, work: Work) -> None:
        self.gpu, named = work.gpu, parcel.with_helpers(work.files)
        self._paths, self.outward = parcel.gather(named), places.Outward(named)
        self.marks = parcel.marks(self._paths)
        try:
            host = self.outward.dumps((work.make, work.setup))
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"{work.name} cannot be sent to the workers: {error}") from None
        tools = self.outward.dumps([*work.tools, *self.outward.programs])
        entries = [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100 - links stay as they are
        own = [entry for entry in entries if not places.is_within(entry, [sys.prefix, sys.base_prefix])]
        self.arrival = pickle.dumps(Arrival(str(Path.cwd()), own, tools, host))

    @cached_property
    def contents(self) -> bytes:
        items = parcel.read(self._paths)
        parcel.refuse_keys(items)
        return pickle.dumps(items)


async def dial(address: str, security: Security, seconds: float = CONNECT_SECONDS) -> Comm:
    async with asyncio.timeout(ANSWER_SECONDS):
        return await connect(checked_address(address), seconds, **security.get_connection_args("client"))


class Visit:
    """The worker keeps the files for as long as the visit's connection is open."""

    def __init__(self, address: str, security: Security, luggage: Luggage) -> None:
        self._dial, self._luggage = partial(dial, address, security), luggage
        self._comm: Comm | None = None
        self.seats: list[Seat] = []

    @property
    def connected(self) -> bool:
        return self._comm is not None

    async def begin(self, threads: int, claim: Callable[[int], int]) -> None:
        """Start as many seats as `claim` grants, of those that the worker has for this work."""
        comm = self._comm = await self._dial()
        gpus = await _examine(comm)
        count = claim(min(threads, gpus) if self._luggage.gpu else threads)
        self.seats = [Seat(self._open_seat, comm.abort) for _ in range(count)]
        if not self.seats:
            return
        self._root = await send_recv(comm, op=serving.VISIT, marks=self._luggage.marks)
        if self._root is None:
            await comm.write(self._luggage.contents)
            self._root = await comm.read()
        if not isinstance(self._root, str):
            raise InputError(f"it cannot store the files: {self._root['exception_text']}")
        for fault in await asyncio.gather(*(seat.call() for seat in self.seats), return_exceptions=True):
            if fault:
                raise fault

    async def lasts(self) -> None:
        """Return when the worker has gone, or any seat has lost its connection."""
        with suppress(OSError):
            await self._comm.read() if self._comm else None

    def end(self) -> None:
        for seat in self.seats:
            seat.abandon()
        if self._comm:
            self._comm.abort()
        self._comm, self.seats = None, []

    async def _open_seat(self) -> Comm:
        comm = await self._dial()
        await comm.write({"op": serving.SEAT, "root": self._root, "arrival": self._luggage.arrival})
        return comm


async def _examine(comm: Comm) -> int:
    """Give the worker our handlers, and return its number of GPUs."""
    ours = serving.versions()
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            answer = await send_recv(comm, op="run", function=pickle.dumps(serving.install))
    except (ImportError, AttributeError) as error:
        raise InputError(f"it needs {ours}, with the 'cluster' extra: {error}") from None
    if answer["status"] != "OK":
        raise InputError(answer["exception_text"])
    theirs, gpus = answer["result"]
    if theirs != ours:
        raise InputError(f"it has {theirs}, and this machine {ours}. Install the same on both.")
    return int(gpus)
