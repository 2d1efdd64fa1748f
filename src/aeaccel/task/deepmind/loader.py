"""A program in DeepMind's format as a Task. Its output is the artifact that its children inherit."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from aeaccel.errors import InputError
from aeaccel.program.blocks import Program
from aeaccel.task.deepmind import harness
from aeaccel.task.deepmind.config import (
    DEFAULTS,
    Config,
    beside,
    find_program,
    is_config,
    is_program,
    read_config,
)
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.foreign import Outline, judged, self_scoring_task
from aeaccel.task.model import Stage, Task

if TYPE_CHECKING:
    from aeaccel.evaluation.candidate import Candidate

DEFAULT_METRIC = "score"


@dataclass(frozen=True)
class Call:
    """The program's own `evaluate()`, in a fresh sandboxed process."""

    metric: str | None
    """With no config to name it, it is `score`, or else the first."""

    def __call__(self, candidate: Candidate) -> Evaluation:
        candidate.close()
        inherited = candidate.parent_artifacts.get(harness.OUTPUT)
        scores, output = candidate.call(f"{harness.__name__}:call", next(iter(candidate.files)), inherited)
        if scores and not self.metric:
            scores = {DEFAULT_METRIC: next(iter(scores.values()))} | scores
        artifacts = {} if output is None else {harness.OUTPUT: output}
        return judged(scores, self.metric or DEFAULT_METRIC, artifacts=artifacts)


def find_source(path: Path) -> Path | None:
    """The config that `path` stands for; its program if it has none; None if it is in another format."""
    if is_config(path):
        return path
    if path.is_dir():
        found = list(filter(is_config, beside(path))) or list(filter(is_program, beside(path)))
    elif is_program(path):
        found = [config for config in filter(is_config, beside(path.parent)) if _names(config, path)] or [
            path
        ]
    else:
        return None
    if len(found) > 1:
        raise InputError(f"{path}: this stands for several tasks. Name one: {', '.join(map(str, found))}")
    return found[0] if found else None


def _names(config: Path, program: Path) -> bool:
    with contextlib.suppress(InputError):
        return find_program(config, quiet=True).samefile(program)
    return False


def load_deepmind(program: Path, config_path: Path | None) -> Task:
    config = read_config(config_path) if config_path else Config(program.stem, "", DEFAULT_METRIC, DEFAULTS)
    seed = Program.read(program.parent, [program.name], strict=False)
    if "evaluate" not in Outline.read(program).names:
        raise InputError(f"{program}: it needs a function evaluate() that returns {harness.SCORES}")
    return self_scoring_task(
        program=seed,
        stages=[Stage(Call(config.metric if config_path else None))],
        name=config.name,
        description=config.description,
        metric=config.metric,
        resumes=harness.INHERITED in seed.files[program.name],
        preload=[harness.__name__],
        settings=config.settings,
    )
