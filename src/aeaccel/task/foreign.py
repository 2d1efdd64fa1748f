"""What other tools' formats share: code that imports the candidate, and failures written as scores."""

from __future__ import annotations

import ast
import itertools
import logging
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aeaccel.errors import InputError, Outcome
from aeaccel.evaluation.grants import holds_key
from aeaccel.files import read_text
from aeaccel.program.blocks import MAX_FILE_MB
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.model import Task

PENALTY = -1e12
"""The score that Google's tools give a failure."""
MAX_NEIGHBOURS = 2000

log = logging.getLogger("aeaccel")


@dataclass(frozen=True)
class Outline:
    """What a Python file shows without being run."""

    names: frozenset[str]
    """All that it defines, assigns or imports."""
    strings: frozenset[str]
    modules: frozenset[str]

    @classmethod
    def read(cls, path: Path) -> Outline:
        try:
            tree = ast.parse(read_text(path, MAX_FILE_MB))
        except SyntaxError as error:
            raise InputError(f"{path}, line {error.lineno or 1}: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise InputError(f"{path}: Python cannot parse it: {error}") from None
        names, strings, modules = set[str](), set[str](), set[str]()
        for node in ast.walk(tree):
            match node:
                case ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                    names.add(name)
                case ast.alias():
                    names.add(node.asname or node.name)
                case ast.Import():
                    modules.update(alias.name for alias in node.names)
                case ast.ImportFrom(module=str(module)):
                    modules.add(module)
                case ast.Constant(value=str(text)):
                    strings.add(text)
        return cls(frozenset(names), frozenset(strings), frozenset(modules))


def self_scoring_task(**fields: Any) -> Task:
    """A task whose evaluator shares the candidate's process. No screen applies, as none does at home."""
    log.warning(
        "This evaluator imports the candidate, so it runs in the sandbox with it, "
        "and a candidate can still influence its own score. A task folder rules that out."
    )
    return Task(screen=False, **fields)


def without_blanks(config: Mapping[str, Any]) -> dict[str, Any]:
    """A key with nothing after it, at the top or in a section, is as good as absent."""
    return {
        key: {k: v for k, v in value.items() if v is not None} if isinstance(value, dict) else value
        for key, value in config.items()
        if value is not None
    }


def warn_of_unused(path: Path | None, keys: list[str]) -> None:
    if keys:
        log.warning("%s: these keys have no effect here: %s", path, ", ".join(keys))


def judged(values: Mapping[str, Any], metric: str, **fields: Any) -> Evaluation:
    """An evaluation with these scores. A value that stands for failure is left out, or fails the `metric`."""
    scores = {name: float(value) for name, value in values.items() if _is_score(value)}
    if metric in scores:
        return Evaluation(scores, **fields)
    if metric in values:
        cause = f"its {metric} is {values[metric]!r:.60}"
    else:
        cause = f"it reported no {metric}, only: {', '.join(values) or 'nothing'}"
    insights = dict(fields.pop("insights", {}))
    insights["error"] = insights.get("error") or cause
    return Evaluation(scores, Outcome.INCORRECT, insights, **fields)


def _is_score(value: Any) -> bool:
    try:
        return math.isfinite(value) and value != PENALTY
    except (TypeError, OverflowError):
        return False


def neighbours(evaluator: Path) -> list[Path]:
    """The evaluator and what lies beside it, short of keys, dot files, environments and large trees."""
    return sorted({evaluator, *filter(is_lent, evaluator.parent.iterdir())})


def is_lent(entry: Path) -> bool:
    if entry.name.startswith(".") or entry.name == "__pycache__" or not entry.exists():
        return False
    if not entry.is_dir():
        return entry.is_file() and not holds_key(entry)
    sizes = itertools.accumulate(1 + len(files) for _, _, files in os.walk(entry))
    return all(size <= MAX_NEIGHBOURS for size in sizes) and not os.path.exists(entry / "pyvenv.cfg")  # noqa: PTH110
