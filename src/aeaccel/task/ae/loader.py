"""A program and an evaluator for Google's `ae` command as a Task, with typed failures."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from aeaccel.errors import CandidateError, InputError, Outcome
from aeaccel.files import read_text
from aeaccel.program.blocks import MAX_FILE_MB, Program
from aeaccel.store.database import FILE as RUN_FILE
from aeaccel.task.ae import harness
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.foreign import PENALTY, Outline, is_lent, judged, neighbours, self_scoring_task
from aeaccel.task.model import Stage, Task

if TYPE_CHECKING:
    from aeaccel.evaluation.candidate import Candidate

METRIC = "score"
MAIN, DESCRIPTION = "initial_program.py", "problem_description.md"
TIMEOUT = 300
"""Longer than the alarms that such evaluators set themselves, and than the 60 s of `ae`."""
MAX_OUTPUT = 2000
_NOT_PROGRAMS = {harness.SCRIPT, "setup.py", "conftest.py"}
_BUILD_FILES = {"Makefile", "CMakeLists.txt", "Cargo.toml", "go.mod"}
_BUILT = {"build", "target", "node_modules"}
_SUFFIXES = {
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".cu", ".cuh", ".cl", ".s", ".f90", ".rs", ".go"),
    *(".java", ".js", ".ts", ".jl", ".r", ".lua", ".sh", ".sql", ".v", ".sv", ".vh", ".svh", ".vhd"),
}


class _Score(BaseModel, defer_build=True):
    metric: str = METRIC
    score: float | None = None


class _Insight(BaseModel, defer_build=True):
    label: object
    text: object


class _Report(BaseModel, defer_build=True):
    score: float | None = None
    scores: list[_Score] | None = None
    insights: list[_Insight] | None = None


@dataclass(frozen=True)
class Call:
    """The evaluator, run as a script in a fresh sandboxed process."""

    file_by_file: bool

    def __call__(self, candidate: Candidate) -> Evaluation:
        candidate.close()
        files = list(candidate.files) if self.file_by_file else None
        status = candidate.call(f"{harness.__name__}:call", files)
        printed = candidate.output[-MAX_OUTPUT:]
        try:
            return _evaluation(_Report.model_validate_json(candidate.read(harness.SCORES)))
        except CandidateError as error:
            if error.outcome is not Outcome.INVALID:
                raise
            cause = f"the evaluator ended with status {status}, and wrote no scores\n{printed}".strip()
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"the evaluator's output file: {'.'.join(map(str, first['loc']))} {first['msg']}"
        return Evaluation.failure(Outcome.CRASHED, cause)


def _evaluation(report: _Report) -> Evaluation:
    """The first score ranks, under the name `score`."""
    listed = report.scores or [_Score(score=report.score)]
    scores = {entry.metric: entry.score and max(entry.score, PENALTY) for entry in listed}
    insights: dict[str, str] = {}
    for entry in report.insights or ():
        earlier = insights.get(str(entry.label))
        insights[str(entry.label)] = f"{earlier}\n{entry.text}" if earlier else str(entry.text)
    return judged(scores | {METRIC: scores[listed[0].metric]}, METRIC, insights=insights)


def takes_options(evaluator: Outline) -> bool:
    """Whether it spells out the options that `ae` passes."""
    return harness.OUTPUT in evaluator.strings and bool({harness.DIRECTORY, harness.FILE} & evaluator.strings)


def may_take_options(evaluator: Outline) -> bool:
    """Libraries such as absl and typer make options of names."""
    return bool({harness.OUTPUT, "output-file", "output_file"} & (evaluator.strings | evaluator.names))


def load_ae(source: Path, evaluator: Path, outline: Outline) -> Task:
    folder = source if source.is_dir() else source.parent
    seed = _read_folder(source, evaluator) if source.is_dir() else _read_file(source, outline)
    described = [
        place / DESCRIPTION for place in (folder, evaluator.parent) if (place / DESCRIPTION).is_file()
    ]
    return self_scoring_task(
        program=seed,
        stages=[Stage(Call(harness.FILE in outline.strings and harness.DIRECTORY not in outline.strings))],
        name=folder.name or "task",
        description=read_text(described[0], 1) if described else "",
        metric=METRIC,
        preload=[harness.__name__],
        env={harness.VARIABLE: str(evaluator)},
        read=neighbours(evaluator),
        inputs=[evaluator],
        settings={"timeout": TIMEOUT},
    )


def _read_file(path: Path, evaluator: Outline) -> Program:
    """A Python file comes with the modules beside it that it or the evaluator imports.

    It takes the name that `ae` requires, unless the evaluator asks for it by its own.
    """
    if path.suffix != ".py":
        return Program.read(path.parent, [path.name], strict=False)
    asked = MAIN not in evaluator.strings and (
        path.name in evaluator.strings or path.stem in evaluator.modules
    )
    paths = {path.name if asked else MAIN: path}
    wanted = sorted(Outline.read(path).modules | evaluator.modules)
    for module in wanted:
        helper = path.with_name(f"{module}.py")
        if helper.name not in {*paths, harness.SCRIPT} and helper.is_file():
            paths[helper.name] = helper
            wanted.extend(sorted(Outline.read(helper).modules))
    return Program.parse({name: read_text(at, MAX_FILE_MB) for name, at in paths.items()}, strict=False)


def _read_folder(folder: Path, evaluator: Path) -> Program:
    """The Python files that `ae` would send, and the sources in other languages at any depth."""
    paths = [path for path in folder.glob("[!.]*.py") if path.is_file() and path.name not in _NOT_PROGRAMS]
    names = [
        path.relative_to(folder).as_posix()
        for path in (*paths, *_other_sources(folder))
        if not path.name.startswith("test_") and not path.samefile(evaluator)
    ]
    if not names:
        raise InputError(f"{folder}: it holds no program. Add {MAIN}, or name the program's file.")
    return Program.read(folder, sorted(names, key=lambda name: (name != MAIN, name)), strict=False)


def _other_sources(folder: Path) -> Iterator[Path]:
    for entry in folder.glob("[!.]*"):
        if entry.is_dir():
            skipped = entry.is_symlink() or entry.name in _BUILT or (entry / RUN_FILE).exists()
            yield from () if skipped or not is_lent(entry) else _other_sources(entry)
        elif (entry.suffix.lower() in _SUFFIXES or entry.name in _BUILD_FILES) and is_lent(entry):
            yield entry
