"""A task: the seed program, the evaluator's cascade, and the cases."""

from __future__ import annotations

import inspect
import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aeaccel.errors import InputError
from aeaccel.program.blocks import Program
from aeaccel.task.evaluation import Evaluation

if TYPE_CHECKING:
    from aeaccel.evaluation.workbench import Workbench
    from aeaccel.records import Ending

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Stage:
    """One step of the evaluation cascade (the paper's section 2.4).

    `evaluate(candidate, case)` is called for each case, or `evaluate(candidate)` if the task has no cases.
    It is trusted, runs in a worker process, and reaches the program only through the `Candidate`.
    Consecutive stages with the same function share their results and their sandboxed process.
    """

    evaluate: Callable[..., Any]
    threshold: float | None = None
    """The next stage runs only if the main metric reaches this."""
    margin: float | None = None
    """The next stage runs only if the main metric is at most this far below the parent's at this stage."""
    cases: int | None = None
    """Use only the first so many train cases. With 0, the call is `evaluate(candidate)`."""


@dataclass(frozen=True)
class Task:
    """All that is particular to one problem. It is pickled with cloudpickle and sent to each worker."""

    program: Program
    stages: Sequence[Stage]
    name: str = "task"
    description: str = ""
    metric: str = "score"
    """The score that ranks programs."""
    train: Sequence[Any] = ()
    """Cases that drive the search."""
    validation: Sequence[Any] = ()
    """Cases that pick the winner among the finalists."""
    test: Sequence[Any] = ()
    """Cases scored once, at the end, for the winner, the seed program and the baselines."""
    aggregate: Callable[..., float] = statistics.fmean
    """Makes one score of a metric's values on the cases. It gets `weights=` too, where those differ."""
    findings: Callable[[Mapping[str, Evaluation]], Mapping[str, Any]] | None = None
    """Makes JSON data for the summary from the test evaluations of `best`, `seed` and each baseline.
    Its `text` is printed."""
    conclude: Callable[[Workbench, Ending], Mapping[str, Any]] | None = None
    """Runs on a worker once the winner is chosen. It may write reports in the run's folder, and
    returns more findings."""
    confirm: bool | Callable[[Evaluation, Evaluation], bool] = False
    """Ship the seed program unless the winner beats it on train, and its lead on test is significant.
    A function is a further condition, on the test evaluations of the winner and the seed."""
    ships: str | None = None
    """The artifact that holds the files for `best/`, where those are not the program's own."""
    resumes: bool = False
    """The program is a search that goes on from its parent's artifacts, and its score is that of what it
    found. So the winner is not scored again, and `constants` makes each variant a child, to keep its find."""
    weigh: Callable[[Any], float] | None = None
    """How much a case counts, in the score and in the winner's lead. By default all count alike."""
    baselines: Mapping[str, Program] = field(default_factory=dict)
    context: Sequence[Path] = ()
    """Text or PDF files for the prompt."""
    terms: Sequence[str] = ()
    """Numeric Python expressions, valid inside the blocks, that syntax mutation may build with."""
    imports: Sequence[str] | None = None
    """Modules that a Python candidate may import beyond the seed's. None allows any."""
    screen: bool = True
    """Reject Python candidates that add `eval`, `exec`, `getattr` or `setattr`, before running them."""
    preload: Sequence[str] = ()
    """`module` or `module:function`, imported (and called) once in the sandbox's fork server."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Environment variables for candidates, which inherit none."""
    read: Sequence[Path] = ()
    """Files and folders that candidates may read."""
    tools: Sequence[Path] = ()
    """Installed programs and their folders. Unlike `read`, these are granted whole, unsearched for keys."""
    inputs: Sequence[Path] = ()
    """The evaluator and its data. Candidates may not read them unless `read` names the very file,
    and a run does not resume once they have changed."""
    sealed: bool = False
    """Candidates may not even read libraries, and import only what the seed does and `preload`.
    For a task whose held-out data is installed among them."""
    gpu: bool = False
    """Each worker leases one GPU, and its candidates may use it."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The task's defaults for the run's settings."""
    origin: Mapping[str, Any] | None = None
    """The arguments of `load_task` that make this task again. Loaders set it, for `resume`."""

    def __post_init__(self) -> None:
        if not self.stages:
            raise InputError(f"task {self.name}: it needs at least one stage")
        if (self.validation or self.test) and not self.train:
            raise InputError(f"task {self.name}: it has held-out cases but no train cases")
        weights = {self.weight_of(case) for split in SPLITS for case in self.cases(split)}
        if bad := [weight for weight in weights if not 0 < weight < math.inf]:
            raise InputError(f"task {self.name}: a case's weight must be finite and above 0, not {bad[0]}")
        if len(weights) > 1 and "weights" not in inspect.signature(self.aggregate).parameters:
            raise InputError(f"task {self.name}: its cases have weights, so `aggregate` must take `weights`")

    def weight_of(self, case: Any) -> float:
        return float(self.weigh(case)) if self.weigh else 1.0

    def combine(self, values: Sequence[float], weights: Sequence[float]) -> float:
        """One score from a metric's values on cases with these weights."""
        return self.aggregate(values, weights=weights) if len(set(weights)) > 1 else self.aggregate(values)

    def cases(self, split: str) -> Sequence[Any]:
        if split not in SPLITS:
            raise InputError(f"no split is named {split!r}; choose from {', '.join(SPLITS)}")
        cases: Sequence[Any] = getattr(self, split)
        return cases

    def for_search(self) -> Task:
        """The task as proposers see it: without its held-out cases."""
        return replace(self, validation=(), test=(), findings=None)
