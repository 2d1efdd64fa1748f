"""The frozen facts of a run, as the store keeps them and as proposers see them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aeaccel.program.blocks import Program
from aeaccel.task.evaluation import Evaluation


@dataclass(frozen=True)
class Exchange:
    """One call to a model. It never holds a key."""

    model: str
    purpose: str
    """`program`, `meta` or `grade`."""
    prefix: str
    """The fixed start of the prompt, which is stored once however many calls share it."""
    prompt: str
    """The rest of the prompt."""
    reply: str
    status: str
    """`complete`, `blocked`, `empty`, `cut_off`, or `failed` once the retries are spent."""
    detail: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    seconds: float = 0.0
    attempts: int = 1


@dataclass(frozen=True)
class Record:
    """A program that has been evaluated on the train cases. Its artifacts stay in the store."""

    id: int
    program: Program | None
    """None if the proposal held no program, such as a reply whose patch did not apply."""
    evaluation: Evaluation
    proposer: str = "seed"
    parents: tuple[int, ...] = ()
    island: int = 0
    description: str = ""
    notes: Mapping[str, Any] = field(default_factory=dict)
    cost: float = 1.0
    gain: float = 0.0
    """How far its score rose above its first parent's; 0 if it did not."""
    advance: float = 0.0
    """How far its score rose above the best so far; 0 if it did not."""

    @property
    def source(self) -> Program:
        """The program of a record that is known to have one, as every parent and inspiration does."""
        assert self.program is not None
        return self.program

    def rank(self, size_penalty: float) -> tuple[int, float, int, int]:
        """Orders sound programs: further through the cascade, then fitter, then shorter, then older.

        Scores from different stages are not comparable, so depth comes first.
        """
        assert self.evaluation.score is not None
        size = self.source.size
        return len(self.evaluation.stages), self.evaluation.score - size_penalty * size, -size, -self.id


@dataclass(frozen=True)
class Sample:
    """What a proposer starts from."""

    parent: Record
    """Usually sound; now and then partly correct, if a model is there to repair it."""
    inspirations: tuple[Record, ...] = ()
    """Other good or different programs, best first."""
    failures: tuple[Record, ...] = ()
    """Recent failures of a model's proposals, newest first."""
    island: int = 0
    setbacks: tuple[Record, ...] = ()
    """A model's recent sound programs that did not beat their parents, newest first."""


@dataclass(frozen=True)
class Ending:
    """A finished search, for `Task.conclude`."""

    folder: Path
    best: Record
    """The program that ships, which may be the seed."""
    seed: Record
    tested: Mapping[str, Evaluation]
    """The test evaluations of `best`, `seed` and each baseline, if the task has test cases."""
    front: tuple[Record, ...]
    """The programs that no other equals or beats on every score on train."""


@dataclass(frozen=True)
class Progress:
    """A run so far, for a live display."""

    phase: str
    """`search`, then `held-out` while the finalists are scored."""
    outcomes: Mapping[str, int]
    seconds: float
    tokens: int
    best: Record | None
