"""An OpenEvolve program and evaluator as a Task, scored by OpenEvolve's rules but with typed failures."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aeaccel.errors import InputError, Outcome
from aeaccel.program.blocks import Program
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.foreign import Outline, judged, neighbours, self_scoring_task
from aeaccel.task.model import Stage, Task
from aeaccel.task.openevolve import harness
from aeaccel.task.openevolve.config import Config, read_config

if TYPE_CHECKING:
    from aeaccel.evaluation.candidate import Candidate

METRIC = "combined_score"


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
        if earlier:
            merged.pop("error", None)  # As OpenEvolve does when it merges stages.
        features = {name: merged[name] for name in self.features if name in merged}
        if METRIC in merged:
            scores = merged
        elif values := [v for name, v in merged.items() if name not in self.features and not math.isnan(v)]:
            scores = merged | {METRIC: sum(values) / len(values)}
            features[METRIC] = scores[METRIC]
        else:
            return Evaluation.failure(Outcome.INCORRECT, texts.get("error", "the evaluator gave no number"))
        # Evaluators in this format report a failure as a score of 0, which would beat real negative scores.
        failed = (texts.get("error") or texts.get("timeout") == "True") and not scores[METRIC] > 0
        result = judged(scores, METRIC, insights=texts, features=features)
        return replace(result, outcome=Outcome.INCORRECT) if failed else result


def has_entry_point(evaluator: Outline) -> bool:
    return bool(evaluator.names & {"evaluate", "evaluate_stage1", "*"})


def load_openevolve(source: Path, evaluator: Path, outline: Outline, config_path: Path | None) -> Task:
    config = read_config(config_path)
    program = _program_in(source) if source.is_dir() else source
    entries = neighbours(evaluator)
    names = [entry.name for entry in entries]
    calls = [
        Call(name, names, config.arguments if name == "evaluate" else {}, config.features)
        for name in _functions(outline, config)
    ]
    gates = [*config.thresholds[: len(calls) - 1], None]
    return self_scoring_task(
        program=Program.read(program.parent, [program.name], strict=False),
        stages=[Stage(call, gate) for call, gate in zip(calls, gates, strict=True)],
        name=program.parent.name or "task",
        metric=METRIC,
        preload=[f"{harness.__name__}:prepare"],
        env={harness.VARIABLE: str(evaluator)},
        read=entries,
        inputs=[evaluator],
        settings=config.settings,
    )


def _program_in(folder: Path) -> Path:
    found = list(folder.glob("initial_program.*"))
    if len(found) != 1:
        raise InputError(f"{folder}: an evaluator in OpenEvolve's format scores one file. Name that file.")
    return found[0]


def _functions(evaluator: Outline, config: Config) -> list[str]:
    numbered = (f"evaluate_stage{number}" for number in (1, 2, 3))
    stages = list(itertools.takewhile(evaluator.names.__contains__, numbered))
    return stages[: len(config.thresholds) + 1] if stages and config.cascade else ["evaluate"]
