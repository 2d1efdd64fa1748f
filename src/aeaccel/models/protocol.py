"""What a model is: one attempt at one prompt. The ensemble adds deadlines, retries and accounting."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

MAX_REPLY = 1 << 20
"""Characters. A longer reply counts as cut off."""


@dataclass(frozen=True)
class Reply:
    """The fields mean what they do in an `Exchange`. A count is None if the back end gives none."""

    text: str
    status: str = "complete"
    detail: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None


class CallError(Exception):
    """An attempt gave no reply. The message may quote a server, so it is not yet free of keys."""


class Transient(CallError):
    """The same call may work later."""

    def __init__(self, cause: str, retry_after: float = 0.0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Unreachable(Transient):
    """Nothing answers. Before a model's first reply, that is most likely a mistake in its spec."""


class Rejected(CallError):
    """This prompt will never work, as when it overflows the context. Another may."""


class Fatal(CallError):
    """No call will work until the user acts: a bad key, an unknown model, no credit."""


class Model(Protocol):
    async def complete(self, prompt: str, purpose: str) -> Reply:
        """Ask once, or raise a `CallError`. Cancelling leaves nothing running."""

    async def aclose(self) -> None:
        """Release connections."""
