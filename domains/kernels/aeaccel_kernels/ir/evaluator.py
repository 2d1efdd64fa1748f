"""The trusted side: draw inputs, hold the reference, and compare a program with the original."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from aeaccel import CandidateError, Evaluation, InputError, Outcome
from aeaccel_kernels.ir import module, runner
from aeaccel_kernels.ir.answers import Answer
from aeaccel_kernels.ir.reference import reference
from aeaccel_kernels.ir.subject import FILE, Arrays, Subject
from aeaccel_kernels.speedup import METRIC, SCALES

if TYPE_CHECKING:
    from aeaccel import Candidate

ORIGINAL, REWRITE = range(2)
TIMED_SETS = 3
CHECKABLE = 0.1
"""On its own inputs, the original must be this near the reference, or the checks would show little."""
GROWTH = 4
HEADROOM = 20_000
"""A program may have `GROWTH` times the original's characters, and so many more."""


@dataclass(frozen=True)
class Case:
    draw: str
    """Cases with the same name share their inputs, which come from the system's entropy on first use."""
    scale: float


@dataclass(frozen=True)
class Evaluator:
    subject: Subject
    original: str

    def validate(self, candidate: Candidate) -> Evaluation:
        text, most = candidate.files[FILE], GROWTH * len(self.original) + HEADROOM
        if len(text) > most:
            raise CandidateError(Outcome.INVALID, f"it has {len(text):,} characters; the limit is {most:,}")
        candidate.call(f"{module.__name__}:check", text, self.original)
        return Evaluation()

    def compare(self, candidate: Candidate, case: Case) -> Evaluation:
        """Check at the case's scale, time, and check again, in a process that nothing else has used."""
        is_original = candidate.files[FILE] == self.original
        if is_original and all(_trial(self, case.draw, scale).answers for scale in (1.0, case.scale)):
            return Evaluation({METRIC: 1.0})  # It has already run on these inputs, beside another program.
        candidate.close()
        _call(candidate, "add", self.original)
        usual, scaled = (self._trial(case.draw, scale, candidate) for scale in (1.0, case.scale))
        if is_original:
            return Evaluation({METRIC: 1.0})
        _call(candidate, "add", candidate.files[FILE])
        error = self._check(candidate, scaled, case.scale)
        for arguments in _timed_sets(self.subject, case.draw):
            _call(candidate, "hold", arguments)
        before, after = _call(candidate, "race")
        error = max(error, self._check(candidate, usual, 1.0))
        return Evaluation(
            {METRIC: before / after},
            insights={"time": f"{after:.4g} ms against {before:.4g}", "largest error": f"{error:.2g}"},
        )

    def _check(self, candidate: Candidate, trial: _Trial, scale: float) -> float:
        results = _call(candidate, "run", REWRITE, trial.arguments)
        try:
            return max(answer.check(data) for answer, data in zip(trial.answers, results, strict=True))
        except CandidateError as error:
            raise CandidateError(error.outcome, f"with inputs at scale {scale:g}, {error.message}") from None

    def _trial(self, draw: str, scale: float, candidate: Candidate) -> _Trial:
        trial = _trial(self, draw, scale)
        if not trial.answers:
            arrays = self._drawn(scale)
            trial.arguments = [array.tobytes() for array in arrays]
            results = _call(candidate, "run", ORIGINAL, trial.arguments)
            sides = zip(
                reference(self.original, arrays), results, module.signature(self.original)[1], strict=True
            )
            answers = [Answer(wide, np.frombuffer(data, s.dtype).reshape(s.shape)) for wide, data, s in sides]
            if scale == 1 and (odd := [at for at, answer in enumerate(answers) if answer.error > CHECKABLE]):
                raise InputError(
                    f"{self.subject}: on example_inputs, result {odd[0]} is all NaN, or far from its value "
                    "in float64. No rewrite could be checked. Give it inputs on which it is stable."
                )
            trial.answers = answers
        return trial

    def _drawn(self, scale: float) -> Arrays:
        arrays = self.subject.draw(scale)
        if [(a.shape, a.dtype) for a in arrays] != [
            (s.shape, s.dtype) for s in module.signature(self.original)[0]
        ]:
            raise InputError(
                f"{self.subject.path}: example_inputs must give the same shapes and types each time"
            )
        return arrays


class _Trial:
    arguments: list[bytes]
    answers: Sequence[Answer] = ()


@functools.lru_cache(maxsize=len(SCALES))
def _trial(_evaluator: Evaluator, _draw: str, _scale: float) -> _Trial:
    return _Trial()


@functools.lru_cache(maxsize=1)
def _timed_sets(subject: Subject, _draw: str) -> list[list[bytes]]:
    return [[array.tobytes() for array in subject.draw()] for _ in range(TIMED_SETS)]


def _call(candidate: Candidate, function: str, *args: Any) -> Any:
    return candidate.call(f"{runner.__name__}:{function}", *args)
