"""Calling an evaluator on a case, and making one evaluation of many."""

from __future__ import annotations

import math
import statistics
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from aeaccel import plain
from aeaccel.errors import CandidateError, InputError, Outcome, RunError
from aeaccel.evaluation.candidate import Candidate
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.model import Stage, Task

MAX_INSIGHTS = 20
MAX_INSIGHT_CHARS = 4000


@dataclass(frozen=True)
class _Weighted(Evaluation):
    """The result on a case whose weight is not 1."""

    weight: float = 1.0


def score_case(task: Task, stage: Stage, candidate: Candidate, *case: Any) -> Evaluation:
    """Whatever the candidate or the evaluator does, the result is a typed outcome with finite scores."""
    metric = task.metric
    candidate.begin_case()
    try:
        result = _checked(stage.evaluate(candidate, *case), metric)
        weight = task.weight_of(*case) if case else 1.0
        return _Weighted(**vars(result), weight=weight) if result.ok and weight != 1 else result
    except CandidateError as error:
        return _checked(Evaluation.failure(error.outcome, error.message), metric)
    except (InputError, RunError):
        raise
    except (Exception, SystemExit) as error:  # noqa: BLE001 - a wrong answer can trip any evaluator
        return _checked(Evaluation.failure(Outcome.CRASHED, _blame(error)), metric)


def _blame(error: BaseException) -> str:
    """Name the deepest line in the evaluator's own file."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename != __file__ and frame.name != "__call__"]
    last = [frame for frame in own if frame.filename == own[0].filename][-1:]
    where = "".join(f" in {frame.name}, line {frame.lineno}" for frame in last)
    return f"the evaluator failed{where}: {type(error).__name__}: {error}"


def _checked(value: Any, metric: str) -> Evaluation:
    if isinstance(value, Mapping):
        value = _from_mapping(value)
    elif _is_number(value):
        value = Evaluation({metric: float(value)})
    elif not isinstance(value, Evaluation):
        raise TypeError(f"it must return a number, a dict of scores or an Evaluation, not {value!r:.60}")
    scores = {str(name): float(score) for name, score in value.scores.items()}
    features = {str(name): float(feature) for name, feature in value.features.items()}
    insights = {_clip(str(k), 100): _clip(str(v), MAX_INSIGHT_CHARS) for k, v in value.insights.items()}
    outcome, passed = Outcome(value.outcome), None if value.passed is None else float(value.passed)
    if outcome is Outcome.OK and passed is not None and not passed >= 1:
        outcome, passed = Outcome.INCORRECT, max(0.0, passed)
        insights.setdefault("error", f"it passed {passed:.0%} of the checks")
    if outcome is Outcome.OK and (bad := [name for name in scores if not math.isfinite(scores[name])]):
        outcome = Outcome.INCORRECT
        insights.setdefault("error", f"its {bad[0]} is {scores[bad[0]]}")
    artifacts = plain.loads(plain.dumps(dict(value.artifacts))) if value.artifacts else {}
    return Evaluation(_finite(scores), outcome, insights, _finite(features), artifacts, passed)


def _from_mapping(values: Mapping[str, Any]) -> Evaluation:
    """Numbers are scores and the rest insights. `passed` and an `error` text report failure."""
    scores = {name: item for name, item in values.items() if _is_number(item)}
    texts = {name: str(item) for name, item in values.items() if name not in scores and item is not None}
    passed = scores.pop("passed", None)
    return Evaluation(scores, Outcome.INCORRECT if texts.get("error") else Outcome.OK, texts, passed=passed)


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not isinstance(value, str) and not getattr(value, "shape", ())


def _finite(values: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in values.items() if math.isfinite(value)}


def _clip(text: str, limit: int) -> str:
    if len(text) > limit:
        text = f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"
    return text.encode(errors="replace").decode()


def combine(task: Task, results: Sequence[Evaluation], expected: int) -> Evaluation:
    """One evaluation for a stage's cases. The first failure decides the outcome.

    Where cases use one label, the insight kept is that of the failed or worst case, and the artifact
    is that of the best.
    """
    failed = [result for result in results if not result.ok]
    if failed:
        shares = [1.0 if result.ok else result.passed or 0.0 for result in results]
        return replace(
            failed[0], passed=sum(shares) / expected, scores=failed[0].scores if expected == 1 else {}
        )
    ordered = sorted(results, key=lambda result: result.scores.get(task.metric, 0.0))
    insights = {label: text for result in reversed(ordered) for label, text in result.insights.items()}
    weights = [result.weight if isinstance(result, _Weighted) else 1.0 for result in results]
    try:
        columns = _columns(results, "scores")
        scores = {name: float(task.combine(column, weights)) for name, column in columns.items()}
    except (ArithmeticError, ValueError) as error:
        return Evaluation.failure(Outcome.INCORRECT, f"its scores on the cases cannot be combined: {error}")
    if scores != _finite(scores):
        return Evaluation.failure(Outcome.INCORRECT, "its scores on the cases do not combine to a number")
    return Evaluation(
        scores=scores,
        insights=dict(list(insights.items())[:MAX_INSIGHTS]),
        features={name: statistics.mean(column) for name, column in _columns(results, "features").items()},
        artifacts={name: value for result in ordered for name, value in result.artifacts.items()},
        cases=tuple(r.scores[task.metric] for r in results) if task.metric in scores and task.train else (),
        stages=(scores.get(task.metric),),
    )


def _columns(results: Sequence[Evaluation], field: str) -> dict[str, list[float]]:
    """The values of each name that every case reports."""
    rows = [getattr(result, field) for result in results]
    return {name: [row[name] for row in rows] for name in rows[0] if all(name in row for row in rows)}
