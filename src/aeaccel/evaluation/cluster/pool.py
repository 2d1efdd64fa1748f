"""A pool whose seats come and go with a cluster's workers."""

from __future__ import annotations

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from distributed import Security
from distributed.comm import Comm
from distributed.core import send_recv

from aeaccel.errors import InputError, RunError
from aeaccel.evaluation.cluster.local import local_cluster
from aeaccel.evaluation.cluster.seat import Lost, Seat
from aeaccel.evaluation.cluster.security import checked_address, security_for
from aeaccel.evaluation.cluster.visit import ANSWER_SECONDS, Luggage, Visit, Work, dial
from aeaccel.evaluation.pool import STRAGGLER_SECONDS, Pool, Slot

LOCAL = "local"
POLL_SECONDS = 0.5
SCHEDULER_SECONDS = 3.0
EMPTY_SECONDS = 10.0
"""A cluster may be without a worker for so long: enough for a nanny to start one again."""
MOST_LOSSES = 20
"""A call that has outlived so many workers is probably what kills them."""
_KEPT = "What was finished is kept: resume it, on a cluster or without."

log = logging.getLogger("aeaccel")


@asynccontextmanager
async def connected(address: str, work: Work, most: int | None, local_seats: int) -> AsyncIterator[Pool]:
    """At most `most` seats of the cluster at `address`, or of a new one here with `local_seats`."""
    async with AsyncExitStack() as stack:
        if address == LOCAL:
            address, keys = await stack.enter_async_context(local_cluster(local_seats, work.gpu))
            security, work = security_for(address, "client", keys), replace(work, files=())
        else:
            address = checked_address(address)
            security = security_for(address, "client")
        pool = ClusterPool(address, security, work, most)
        stack.push_async_callback(pool.close)
        await pool.start()
        yield pool
        await pool.finish()


class ClusterPool(Pool):
    def __init__(self, address: str, security: Security, work: Work, most: int | None) -> None:
        self._address, self._security, self._name = address, security, work.name
        self.luggage, self._most = Luggage(work), most or math.inf
        self._visits: dict[str, Visit] = {}
        self._staying: dict[str, asyncio.Task[None]] = {}
        self._settled: dict[str, Exception | None] = {}
        """The workers whose start is over, each with its fault."""
        self._seats: list[Seat] = []
        self._vacant: deque[Seat] = deque()
        self._takers, self._waiting = asyncio.Lock(), 0
        self._changed = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._failure: Exception | None = None
        self._scheduler: Comm | None = None
        self._watching: asyncio.Task[None] | None = None
        self.size = 0

    async def start(self) -> None:
        """Wait for the workers that are there now. A fault in any of them is an error."""
        try:
            self._scheduler = await dial(self._address, self._security, SCHEDULER_SECONDS)
            listed = await self._poll()
        except OSError as error:
            raise RunError(
                f"no Dask scheduler answers at {self._address}: {_cause(error)}. "
                "Check the address and its scheme, and that both ends have the same certificate."
            ) from None
        if not listed:
            raise RunError(f"the cluster at {self._address} has no worker. See `aeaccel cluster workers`.")
        await self._muster(listed)
        if not self._seats:
            lost = [f"{at} ({_cause(fault)})" for at, fault in self._settled.items() if fault]
            cause = f"this machine cannot reach {lost[0]}" if lost else "it needs an NVIDIA GPU"
            raise RunError(f"no worker at {self._address} can take {self._name}: {cause}.")
        log.warning("Slots on the cluster: %d.", self.size)
        self._watching = self._spawn(self._watch())

    @asynccontextmanager
    async def take(self) -> AsyncIterator[Slot]:
        self._waiting += 1
        try:
            async with self._takers:
                while self._failure or not self._vacant:
                    await self._change()
                seat = self._vacant.popleft()
        finally:
            self._waiting -= 1
        ticket = _Ticket(self, seat)
        try:
            yield ticket
        finally:
            self._spawn(ticket.seat.release(ticket))
            if not seat.lost:
                self._vacant.append(seat)
                self._changed.set()

    @property
    def has_idle(self) -> bool:
        return bool(self._vacant) and not self._waiting

    async def borrow(self) -> Seat:
        """A seat to share. Waiting for a vacant one could be for ever, as the caller may hold the others."""
        while self._failure or not (live := [seat for seat in self._seats if not seat.lost]):
            await self._change()
        seat = min(live, key=lambda seat: (seat.turn.locked(), seat not in self._vacant))
        self._seats.append(self._seats.pop(self._seats.index(seat)))  # The next borrower goes elsewhere.
        return seat

    async def finish(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(seat.finish() for seat in self._seats)), 2)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._scheduler:
            self._scheduler.abort()

    async def _muster(self, listed: set[str]) -> None:
        """Waiting for them all could be for ever: two runs may each hold a GPU that the other waits for."""
        loop = asyncio.get_running_loop()
        if self.luggage.gpu:
            self._spawn(self._explain_wait())
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as limit:
                while not self._settled.keys() >= listed:
                    await self._change()
                    if unfit := [e for e in self._settled.values() if isinstance(e, InputError | RunError)]:
                        raise unfit[0]
                    if self._seats and limit.when() is None:
                        limit.reschedule(loop.time() + STRAGGLER_SECONDS)

    async def _explain_wait(self) -> None:
        await asyncio.sleep(STRAGGLER_SECONDS)
        if not self._seats and not self._watching:
            log.warning("Waiting for a GPU of the cluster, which another run may hold.")

    async def _change(self) -> None:
        if not self._failure:
            self._changed.clear()
            await self._changed.wait()
        if self._failure:
            raise self._failure

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self._failure = self._failure or error
            self._changed.set()
            for visit in self._visits.values():
                visit.end()

    async def _watch(self) -> None:
        seen = time.monotonic()
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                await self._poll()
            except OSError:
                raise RunError(f"the Dask scheduler at {self._address} has gone. {_KEPT}") from None
            if any(visit.connected for visit in self._visits.values()):
                seen = time.monotonic()
            elif time.monotonic() > seen + EMPTY_SECONDS:
                raise RunError(f"no worker that can take {self._name} is left at {self._address}. {_KEPT}")

    async def _poll(self) -> set[str]:
        async with asyncio.timeout(ANSWER_SECONDS):
            threads: dict[str, int] = await send_recv(self._scheduler, op="ncores")
        for address in self._staying.keys() - threads.keys():
            self._staying.pop(address).cancel()
        for address, count in threads.items():
            if address not in self._staying and self._room():
                self._staying[address] = self._spawn(self._stay(address, count))
            elif address not in self._staying:
                self._settled[address] = None
        return set(threads)

    def _room(self) -> float:
        return self._most - sum(len(visit.seats) for visit in self._visits.values())

    async def _stay(self, address: str, threads: int) -> None:
        """Use a worker until it goes. One that is unfit, or has no GPU, is not tried again."""
        visit = self._visits[address] = Visit(address, self._security, self.luggage)
        fault: Exception | None = None
        try:
            await visit.begin(threads, lambda offered: int(min(offered, self._room())))
            self._settle(address, None, visit.seats)
            if visit.seats:
                await visit.lasts()
            if visit.seats and not self._failure:
                log.warning("Worker %s has gone. What it was doing is done again elsewhere.", address)
            if visit.seats or not self._room():
                self._staying.pop(address, None)
        except (InputError, RunError) as error:
            fault = type(error)(f"worker {address} cannot take {self._name}: {error}")
            if self._watching:
                log.warning("Left out: %s", fault)
        except (OSError, Lost) as error:
            fault = error
            self._staying.pop(address, None)
        finally:
            visit.end()
            self._settle(address, fault, [])

    def _settle(self, address: str, fault: Exception | None, seats: list[Seat]) -> None:
        self._settled[address] = fault
        self._seats = [seat for seat in (*self._seats, *seats) if not seat.lost]
        self._vacant = deque(seat for seat in (*self._vacant, *seats) if not seat.lost)
        self.size = max(1, len(self._seats))  # With none, the next call waits for one or for the error.
        self._changed.set()


def _cause(error: BaseException) -> str:
    """Dask wraps the system's error in several of its own."""
    return _cause(error.__cause__) if error.__cause__ else str(error) or "timed out"


class _Ticket:
    """A program's hold on a seat. A call that loses its worker is made again, and only one reply counts."""

    def __init__(self, pool: ClusterPool, seat: Seat) -> None:
        self._pool, self.seat = pool, seat

    async def call(self, method: str, *args: Any) -> Any:
        request = self._pool.luggage.outward.dumps((method, args))
        for _ in range(MOST_LOSSES):
            try:
                return await self.seat.call(self, request)
            except Lost:
                self.seat = await self._pool.borrow()
        raise RunError(f"{MOST_LOSSES} workers in a row died during one call. See their logs. {_KEPT}")
