"""Runs an OpenEvolve evaluator inside the sandbox, since it imports the candidate itself.

It does without pathlib and dataclasses: each page of the fork server that a candidate touches is copied.
"""

from __future__ import annotations

import numbers
import os
import sys
from functools import cache
from types import CodeType, ModuleType
from typing import Any

VARIABLE = "AEACCEL_EVALUATOR"
MAX_TEXT = 20_000


class EvaluationResult:
    """Stands in for the one class that evaluators import from OpenEvolve."""

    def __init__(self, metrics: dict[str, Any], artifacts: dict[str, Any] | None = None) -> None:
        self.metrics, self.artifacts = metrics, artifacts or {}

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> EvaluationResult:
        return cls(metrics)

    def to_dict(self) -> dict[str, Any]:
        return self.metrics

    def has_artifacts(self) -> bool:
        return bool(self.artifacts)

    def get_artifact_keys(self) -> list[str]:
        return [*self.artifacts]


@cache
def prepare() -> CodeType:
    """Runs once, in the fork server. The evaluator is compiled here but only run in a candidate's process."""
    for name in ("openevolve", "openevolve.evaluation_result"):
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name])["EvaluationResult"] = EvaluationResult
    vars(sys.modules["openevolve"])["evaluation_result"] = sys.modules["openevolve.evaluation_result"]
    with open(os.environ[VARIABLE], "rb") as file:
        return compile(file.read(), file.name, "exec", dont_inherit=True)


def call(function: str, program: str, entries: list[str], arguments: dict[str, Any]) -> tuple[Any, Any]:
    """Returns the numeric metrics, and everything else as text."""
    # Evaluators find helpers and data beside themselves or in the current folder, and may write there.
    # So they get a writable folder of links, in which the seed program keeps its own name.
    code, home = prepare(), os.getcwd()
    folder, _, evaluator = code.co_filename.rpartition("/")
    os.mkdir(".task")
    os.chdir(".task")
    for name in entries:
        os.symlink(f"{folder}/{name}", name)
    sys.path.insert(0, f"{home}/.task")
    module = sys.modules["evaluation_module"] = ModuleType("evaluation_module")
    module.__file__ = f"{home}/.task/{evaluator}"
    exec(code, vars(module))
    result = getattr(module, function)(f"{home}/{program}", **arguments)
    result = EvaluationResult(result) if isinstance(result, dict) else result
    if not isinstance(result, EvaluationResult):
        raise TypeError(f"{function} must return a dict or an EvaluationResult, not {type(result).__name__}")
    metrics = {str(name): float(value) for name, value in result.metrics.items() if _is_number(value)}
    if result.metrics.get("combined_score", 0) is None:
        metrics["combined_score"] = float("nan")
    others = {**result.artifacts, **{name: v for name, v in result.metrics.items() if not _is_number(v)}}
    texts = {
        str(name): _text(value).replace(f"{home}/", "") for name, value in others.items() if value is not None
    }
    return metrics, texts


def _is_number(value: object) -> bool:
    return isinstance(value, (float, int, numbers.Real)) and not isinstance(value, bool)


def _text(value: object) -> str:
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value))[:MAX_TEXT]
