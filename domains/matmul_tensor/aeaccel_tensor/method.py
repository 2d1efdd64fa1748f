"""What a campaign asks of a way to search."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from aeaccel_tensor.scheme import Scheme, Shape


@dataclass(frozen=True)
class Job:
    work: Callable[[], Any]
    """At most about a second on one core. It owns its inputs, can be pickled, and releases the GIL."""
    account: Any = None
    """The method's own note of the job, which never leaves this process."""

    def __call__(self) -> tuple[Any, Any]:
        return self.account, self.work()


class Method(Protocol):
    """Jobs run on many threads or machines. The methods below are called on one thread, and are quick."""

    def job(self, goals: Mapping[Shape, int], ranks: Callable[[Shape], int]) -> Job | None:
        """The next piece of work, or None if it has nothing to offer.

        `goals` has the sorted shapes that are still open, each with the rank at which its search ends.
        `ranks` gives the lowest rank that the campaign has found for any sorted shape, in its ring.
        """

    def learn(self, result: tuple[Any, Any]) -> list[Scheme]:
        """Take a job's account and what its work gave. Return any schemes; the campaign verifies them."""

    def offer(self, scheme: Scheme) -> None:
        """Hear of a verified scheme that is the campaign's new best for its shape."""

    def save(self, folder: Path) -> None:
        """Store what a resumed campaign should not have to find again."""

    def load(self, folder: Path) -> None:
        """Take up what `save` stored there, if anything."""
