"""An OpenEvolve program and evaluator as a Task, scored by OpenEvolve's rules but with typed failures."""

from __future__ import annotations

import ast
import itertools
import logging
import math
import os
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aeaccel.errors import InputError, Outcome
from aeaccel.evaluation.grants import holds_key
from aeaccel.files import read_text
from aeaccel.program.blocks import MAX_FILE_MB, Program
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.model import Stage, Task
from aeaccel.task.openevolve import harness
from aeaccel.task.openevolve.config import Config, read_config

if TYPE_CHECKING:
    from aeaccel.evaluation.candidate import Candidate

METRIC = "combined_score"
MAX_NEIGHBOURS = 2000

log = logging.getLogger("aeaccel")


@dataclass(frozen=True)
class Call:
    """One function of the evaluator, called in a fresh sandboxed process."""

    function: str
    entries: Sequence[str]
    arguments: Mapping[str, Any]
    features: Sequence[str]

    def __call__(self, candidate: Candidate) -> Evaluation:
        candidate.close()
        target, program = f"{harness.__name__}:call", next(iter(candidate.files))
        metrics, texts = candidate.call(target, self.function, program, self.entries, self.arguments)
        # The feature marks a combined_score that is our own mean, which a later stage must work out again.
        earlier = {n: v for n, v in candidate.earlier.scores.items() if n not in candidate.earlier.features}
        merged = earlier | metrics
        features = {name: merged[name] for name in self.features if name in merged}
        if METRIC in merged:
            scores = {name: value for name, value in merged.items() if math.isfinite(value) or name == METRIC}
        elif values := [value for name, value in merged.items() if name not in self.features]:
            scores = merged | {METRIC: statistics.fmean(values)}
            features[METRIC] = scores[METRIC]
        else:
            return Evaluation.failure(Outcome.INCORRECT, texts.get("error", "the evaluator gave no number"))
        # Evaluators in this format report a failure as a score of 0, which would beat real negative scores.
        failed = (texts.get("error") or texts.get("timeout") == "True") and not scores[METRIC] > 0
        return Evaluation(scores, Outcome.INCORRECT if failed else Outcome.OK, texts, features)


def load_openevolve(program: Path, evaluator: Path, config_path: Path | None) -> Task:
    config = read_config(config_path)
    seed = Program.read(program.parent, [program.name], strict=False)
    functions = _functions(evaluator, config)
    entries = sorted({evaluator, *filter(_is_lent, evaluator.parent.iterdir())})
    names = [entry.name for entry in entries]
    calls = [
        Call(name, names, config.arguments if name == "evaluate" else {}, config.features)
        for name in functions
    ]
    gates = [*config.thresholds[: len(calls) - 1], None]
    log.warning(
        "This evaluator imports the candidate, so it runs in the sandbox with it, "
        "and a candidate can still influence its own score. A task folder rules that out."
    )
    return Task(
        program=seed,
        stages=[Stage(call, gate) for call, gate in zip(calls, gates, strict=True)],
        name=program.parent.name or "task",
        metric=METRIC,
        screen=False,
        preload=[f"{harness.__name__}:prepare"],
        env={harness.VARIABLE: str(evaluator)},
        read=entries,
        inputs=[evaluator],
        settings=config.settings,
    )


def _functions(evaluator: Path, config: Config) -> list[str]:
    """The evaluator's entry points, found without running it."""
    try:
        tree = ast.parse(read_text(evaluator, MAX_FILE_MB))
    except SyntaxError as error:
        raise InputError(f"{evaluator}, line {error.lineno}: {error.msg}") from None
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                names.add(name)
            case ast.alias():
                names.add(node.asname or node.name)
    if not names & {"evaluate", "evaluate_stage1", "*"}:
        raise InputError(f"{evaluator}: it needs a function evaluate(program_path)")
    stages = list(
        itertools.takewhile(names.__contains__, (f"evaluate_stage{number}" for number in (1, 2, 3)))
    )
    return stages[: len(config.thresholds) + 1] if stages and config.cascade else ["evaluate"]


def _is_lent(entry: Path) -> bool:
    """The evaluator may read what lies beside it, short of keys, dot files, environments and large trees."""
    if entry.name.startswith(".") or entry.name == "__pycache__" or not entry.exists():
        return False
    if not entry.is_dir():
        return entry.is_file() and not holds_key(entry)
    sizes = itertools.accumulate(1 + len(files) for _, _, files in os.walk(entry))
    return all(size <= MAX_NEIGHBOURS for size in sizes) and not os.path.exists(entry / "pyvenv.cfg")  # noqa: PTH110
