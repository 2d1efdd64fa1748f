"""The run's side of the `Context` protocol."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any, TypeVar

from aeaccel.errors import RunError
from aeaccel.evaluation.pool import Pool
from aeaccel.program.blocks import Program
from aeaccel.records import Exchange, Record
from aeaccel.settings import Settings
from aeaccel.store.store import Store
from aeaccel.task.model import Task

T = TypeVar("T")


class RunContext:
    """The `Context` that proposers get, and the run's clock and token count."""

    def __init__(
        self, task: Task, settings: Settings, store: Store, pool: Pool | None, stack: AsyncExitStack
    ) -> None:
        self.task, self.settings, self.stack = task.for_search(), settings, stack
        self.tokens = store.tokens()
        self._store, self._pool = store, pool
        self._began = time.monotonic() - float(store.fact("seconds"))

    async def work(self, function: Callable[..., T], *args: Any, parent: Record | None = None) -> T:
        if not self._pool:
            raise RunError("this proposer runs candidates, which a server never does")
        async with self._pool.take() as worker:
            result: T = await worker.call("work", function, args, parent and self._store.artifacts(parent.id))
        return result

    def is_new(self, program: Program) -> bool:
        return self._store.find(program) is None

    def seconds(self) -> float:
        return time.monotonic() - self._began

    def seconds_left(self) -> float:
        return (self.settings.max_time or math.inf) - self.seconds()

    def spent(self) -> str | None:
        """The budget of tokens or time that has run out, if one has."""
        if self.tokens >= (self.settings.max_tokens or math.inf):
            return "max_tokens reached"
        return "max_time reached" if self.seconds_left() <= 0 else None

    def load(self, key: str) -> Any:
        return self._store.fact(f"proposer:{key}")

    def save(self, key: str, value: Any) -> None:
        self._store.set_facts({f"proposer:{key}": value})

    def record(self, exchange: Exchange) -> None:
        self._store.add_exchange(exchange)
        self.tokens += exchange.input_tokens + exchange.output_tokens
