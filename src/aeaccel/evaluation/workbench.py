"""Scoring many variants of a program quickly, for a proposer's inner optimisation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from aeaccel.evaluation.candidate import Candidate
from aeaccel.evaluation.scoring import combine
from aeaccel.program.blocks import Program
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.model import Stage, Task

ScoreCase = Callable[..., Evaluation]


class Workbench:
    """Lives in a worker, and sees train cases only. Nothing scored here counts: winners face the cascade."""

    def __init__(self, task: Task, candidate: Candidate, score_case: ScoreCase) -> None:
        self.task = task.for_search()
        self.candidate = candidate
        """One sandboxed process for the whole job, restarted only if a variant kills it."""
        self.cost = 0.0
        """What `score` has spent so far, in evaluations on all train cases."""
        self._score_case = score_case

    def score(self, program: Program, cases: Sequence[int] | None = None, stage: int = -1) -> Evaluation:
        """Run one stage's function on the train cases at these indexes; by default, on the stage's own."""
        chosen: Stage = self.task.stages[stage]
        train = self.task.train
        arguments: list[tuple[Any, ...]] = [()]
        if train and chosen.cases != 0:
            arguments = [(train[i],) for i in (range(len(train))[: chosen.cases] if cases is None else cases)]
        self.candidate.become(program)
        results = []
        for case in arguments:
            results.append(self._score_case(chosen, self.candidate, *case))
            if not results[-1].ok:
                break
        self.cost += len(results) / max(1, len(train))
        return combine(self.task, results, len(arguments))
