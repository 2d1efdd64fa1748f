"""A program and an evaluator for Google's `ae` command as a Task, with typed failures."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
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
    lent: list[str]

    def __call__(self, candidate: Candidate) -> Evaluation:
        candidate.close()
        files = list(candidate.files) if self.file_by_file else None
        status = candidate.call(f"{harness.__name__}:call", files, self.lent)
        printed = candidate.output[-MAX_OUTPUT:]
        try:
            return _evaluation(_Report.model_validate(json.loads(candidate.read(harness.SCORES))))
        except CandidateError as error:
            if error.outcome is not Outcome.INVALID:
                raise
            cause = f"the evaluator ended with status {status}, and wrote no scores\n{printed}".strip()
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"the evaluator's output file: {'.'.join(map(str, first['loc']))} {first['msg']}"
        except ValueError as error:
            cause = f"the evaluator's output file is not JSON: {error}"
        return Evaluation.failure(Outcome.CRASHED, cause)


def _evaluation(report: _Report) -> Evaluation:
    """The first score ranks, under the name `score`."""
    listed = report.scores or [_Score(score=report.score)]
    scores: dict[str, float | None] = {}
    for entry in listed:
        scores.setdefault(entry.metric, entry.score and max(entry.score, PENALTY))
    insights: dict[str, str] = {}
    for said in report.insights or ():
        earlier = insights.get(str(said.label))
        insights[str(said.label)] = f"{earlier}\n{said.text}" if earlier else str(said.text)
    return judged(scores | {METRIC: scores[listed[0].metric]}, METRIC, insights=insights)


def takes_options(evaluator: Outline) -> bool:
    """Whether it spells out the options that `ae` passes."""
    return harness.OUTPUT in evaluator.strings and bool({harness.DIRECTORY, harness.FILE} & evaluator.strings)


def may_take_options(evaluator: Outline) -> bool:
    """Libraries such as absl and typer make options of names."""
    return bool({harness.OUTPUT, "output-file", "output_file"} & (evaluator.strings | evaluator.names))


def load_ae(source: Path, evaluator: Path, outline: Outline) -> Task:
    folder = source if source.is_dir() else source.parent
    seed = _read_folder(source, evaluator) if source.is_dir() else _read_file(source, evaluator, outline)
    beside = [path for path in _named_beside(evaluator, outline) if not path.samefile(source)]
    names = {path.relative_to(evaluator.parent).as_posix() for path in beside}
    lent = sorted(names - {*seed.files, MAIN, harness.SCRIPT})
    modules = [evaluator.parent / name for name in lent if name.endswith(".py")]
    file_by_file = harness.FILE in outline.strings and harness.DIRECTORY not in outline.strings
    described = [
        place / DESCRIPTION for place in (folder, evaluator.parent) if (place / DESCRIPTION).is_file()
    ]
    return self_scoring_task(
        program=seed,
        stages=[Stage(Call(file_by_file, lent))],
        name=folder.name or "task",
        description=read_text(described[0], 1) if described else "",
        metric=METRIC,
        preload=[harness.__name__],
        env={harness.VARIABLE: str(evaluator)},
        read=sorted({*neighbours(evaluator), *modules}),  # An input is hidden unless it is named here.
        inputs=[evaluator, *modules],
        settings={"timeout": TIMEOUT},
    )


def _named_beside(evaluator: Path, outline: Outline) -> list[Path]:
    """What lies beside the evaluator, and it or its modules import or spell out.

    Executables are left, short of scripts: a stale build would be scored for a program that does not compile.
    """
    helpers = _imported(evaluator.parent, outline.modules)
    outlines = [outline, *helpers.values()]
    named = {text.removeprefix("./").partition("/")[0] for each in outlines for text in each.strings}
    named |= {module.partition(".")[0] for each in outlines for module in each.modules}
    entries = [entry for entry in neighbours(evaluator) if entry.name in named or entry in helpers]
    files = [path for path in _files(entries) if path in entries or not path.is_symlink()]
    return [path for path in files if path.suffix in (".py", ".sh") or not os.access(path, os.X_OK)]


def _imported(folder: Path, modules: Iterable[str]) -> dict[Path, Outline]:
    """The folder's files among these modules, and among those that they import."""
    found: dict[Path, Outline] = {}
    wanted = sorted(modules)
    for module in wanted:
        path = folder / f"{module}.py"
        if path not in found and path.name != harness.SCRIPT and path.is_file():
            found[path] = Outline.read(path)
            wanted.extend(sorted(found[path].modules))
    return found


def _read_file(path: Path, evaluator: Path, outline: Outline) -> Program:
    """A Python file comes with the modules beside it that it imports, or that a distant evaluator does.

    It takes the name that `ae` requires, unless the evaluator asks for it by its own.
    """
    if path.suffix != ".py":
        return Program.read(path.parent, [path.name], strict=False)
    asked = outline.strings | {f"{module}.py" for module in outline.modules}
    paths = {path.name if path.name in asked and MAIN not in asked else MAIN: path}
    expected = () if path.parent.samefile(evaluator.parent) else outline.modules
    for helper in _imported(path.parent, {*Outline.read(path).modules, *expected}):
        paths.setdefault(helper.name, helper)
    return Program.parse({name: read_text(at, MAX_FILE_MB) for name, at in paths.items()}, strict=False)


def _read_folder(folder: Path, evaluator: Path) -> Program:
    """The Python files that `ae` would send, and the sources in other languages at any depth."""
    paths = [path for path in folder.glob("[!.]*.py") if path.is_file() and path.name not in _NOT_PROGRAMS]
    paths += (p for p in _files(folder.glob("*")) if p.suffix.lower() in _SUFFIXES or p.name in _BUILD_FILES)
    names = [
        path.relative_to(folder).as_posix()
        for path in paths
        if not path.name.startswith("test_") and not path.samefile(evaluator)
    ]
    if not names:
        raise InputError(f"{folder}: it holds no program. Add {MAIN}, or name the program's file.")
    return Program.read(folder, sorted(names, key=lambda name: (name != MAIN, name)), strict=False)


def _files(entries: Iterable[Path]) -> Iterator[Path]:
    """At any depth, outside builds and runs."""
    for entry in filter(is_lent, entries):
        if not entry.is_dir():
            yield entry
        elif not (entry.is_symlink() or entry.name in _BUILT or (entry / RUN_FILE).exists()):
            yield from _files(entry.glob("*"))
