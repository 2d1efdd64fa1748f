"""The client's end of one thread of a Dask worker."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from distributed.comm import Comm

from aeaccel.errors import InputError, RunError
from aeaccel.evaluation.cluster import parcel, places
from aeaccel.evaluation.cluster.serving import FINISH, RELEASE


class Lost(Exception):
    """The worker has gone, through no fault of the call."""


class Seat:
    """Connects on first use, and again after a cancelled call. One call runs at a time."""

    def __init__(self, connect: Callable[[], Awaitable[Comm]], on_loss: Callable[[], None]) -> None:
        self._connect, self._on_loss = connect, on_loss
        self._comm: Comm | None = None
        self._user: object = None
        self.turn = asyncio.Lock()
        self.lost = False

    async def call(self, user: object = None, request: bytes | None = None) -> Any:
        """With no request, only start the process. Nothing of one user's is left for the next."""
        async with self.turn:
            try:
                reply, written = await self._exchange(user, request)
            except OSError as error:
                self.abandon()
                self._on_loss()
                raise Lost from error
            except asyncio.CancelledError:
                self._hang_up()
                raise
        try:
            parcel.write(written, "")
        except OSError as error:
            raise RunError(f"{error.filename}: {error.strerror}") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    async def release(self, user: object) -> None:
        async with self.turn:
            if self._comm and self._user is user:
                self._user = None
                with suppress(OSError):
                    await self._comm.write(RELEASE)

    async def finish(self) -> None:
        """Wait until the process and its sandbox have gone."""
        async with self.turn:
            if comm := self._comm:
                with suppress(OSError):
                    await comm.write(FINISH)
                    await comm.read()

    def abandon(self) -> None:
        self.lost = True
        self._hang_up()

    async def _exchange(self, user: object, request: bytes | None) -> tuple[Any, dict[str, parcel.Item]]:
        if self.lost:
            raise ConnectionAbortedError
        if not (comm := self._comm):
            comm = self._comm = await self._connect()
            fault, _ = places.loads(await comm.read())
            if isinstance(fault, InputError | RunError):
                self._hang_up()
                raise fault
        if request is None:
            return None, {}
        if self._user not in (None, user):
            await comm.write(RELEASE)
        self._user = user
        await comm.write(request)
        reply, written = places.loads(await comm.read())
        return reply, written

    def _hang_up(self) -> None:
        if self._comm:
            self._comm.abort()
        self._comm = self._user = None
