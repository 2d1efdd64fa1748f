"""What a proposer is, and what it may use.

A proposer's factory is an entry point in the group `aeaccel.proposers`: `build(context)` returns a
`Proposer`, or None if it has nothing to offer the task.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from aeaccel.program.blocks import Program
from aeaccel.records import Exchange, Record, Sample

if TYPE_CHECKING:
    from aeaccel.settings import Settings
    from aeaccel.task.model import Task

T = TypeVar("T")


@dataclass(frozen=True)
class Proposal:
    """A child of the sample's parent, or the reason that an attempt gave none."""

    program: Program | None
    description: str = ""
    """One line on the change; without a program, the cause."""
    other_parents: tuple[int, ...] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)
    """Small JSON facts, which come back to `observe` on the record."""
    cost: float = 1.0
    """The work spent, in evaluations on all train cases, the child's own included."""
    exchange: Exchange | None = None
    """The model call behind it. Such a proposal is always stored, and counts against the budget.
    Any other proposal is dropped if it has no program or repeats one, and only its cost is charged."""


class Proposer(Protocol):
    async def propose(self, sample: Sample, rng: random.Random) -> Proposal | None:
        """Make one child, drawing all chance from `rng`. None means nothing to offer for this sample.

        Several calls may be in flight at once, and any may be cancelled.
        """

    def observe(self, record: Record) -> None:
        """Learn from a finished program, whoever proposed it. A resume replays them all, in order."""


class Context(Protocol):
    """The run, as a proposer sees it."""

    task: Task
    """Without its held-out cases."""
    settings: Settings
    stack: AsyncExitStack
    """Closed when the run ends."""

    async def work(self, function: Callable[..., T], *args: Any, parent: Record | None = None) -> T:
        """Run an inner optimisation as `function(workbench, *args)`, on one of the run's workers.

        Candidates on the `Workbench` get `parent`'s artifacts. Raises `CandidateError` if the worker dies.
        """

    def is_new(self, program: Program) -> bool:
        """Whether the run has not seen this program yet."""

    def seconds_left(self) -> float:
        """Of the time budget, or infinity. Work still in flight at the end is lost."""

    def load(self, key: str) -> Any:
        """The JSON value last saved under `key`, or None."""

    def save(self, key: str, value: Any) -> None:
        """Commit state that `observe` cannot rebuild."""

    def record(self, exchange: Exchange) -> None:
        """Commit a model call that makes no proposal, and charge its tokens."""
