"""Our own format: a folder with task.yaml, a seed program and an evaluator."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from aeaccel.errors import InputError
from aeaccel.files import read_text
from aeaccel.program.blocks import MAX_FILE_MB, Program
from aeaccel.settings import Names, Section, Settings, merge, read_yaml, validate
from aeaccel.task.builtin import builtin_task
from aeaccel.task.evaluator_file import FileFunction, load_evaluator
from aeaccel.task.model import Stage, Task

TASK_FILE = "task.yaml"
STARTER = Path(__file__).parent / "starter"


class StageEntry(Section):
    function: str
    threshold: float | None = None
    margin: float | None = Field(None, ge=0)
    cases: int | None = Field(None, ge=0)


class TaskFile(Settings):
    """task.yaml: these keys, and any setting of a run."""

    name: str | None = None
    description: str = ""
    program: Names = ["program.py"]
    lenient_markers: bool = False
    extends: str | None = None
    options: dict[str, Any] = {}
    evaluator: str = "evaluator.py"
    metric: str = "score"
    stages: list[StageEntry] = Field([StageEntry(function="evaluate")], min_length=1)
    baselines: dict[str, str] = {}
    context: Names = []
    terms: list[str] = []
    imports: Names | None = None
    screen: bool = True
    preload: Names = []
    env: dict[str, str] = {}
    read: Names = []
    inputs: Names = []
    gpu: bool = False
    ships: str | None = None
    resumes: bool = False


def load_folder(folder: Path, options: dict[str, Any]) -> Task:
    values = merge(read_yaml(folder / TASK_FILE))
    spec = validate(TaskFile, values, folder / TASK_FILE)
    fields: dict[str, Any] = {
        "name": spec.name or folder.name,
        "program": Program.read(folder, spec.program, strict=not spec.lenient_markers),
        "context": [folder / name for name in spec.context],
        "read": [folder / name for name in spec.read],
    }
    plain = (
        "description",
        "metric",
        "terms",
        "imports",
        "screen",
        "preload",
        "env",
        "gpu",
        "ships",
        "resumes",
    )
    fields |= {name: getattr(spec, name) for name in plain}
    fields["baselines"] = {
        name: read_variant(fields["program"], folder / at) for name, at in spec.baselines.items()
    }
    settings = {name: value for name, value in values.items() if name in Settings.model_fields}
    if spec.extends:
        if clash := {"evaluator", "stages", "inputs"} & spec.model_fields_set:
            raise InputError(f"{folder / TASK_FILE}: a task that extends another cannot set {min(clash)}")
        with contextlib.chdir(folder):
            base = builtin_task(spec.extends, **spec.options | options)
        given = {name: value for name, value in fields.items() if name in {*spec.model_fields_set, "name"}}
        return replace(base, **given, settings=merge(base.settings, settings))
    evaluator = folder / spec.evaluator
    cases, helpers = load_evaluator(evaluator, spec.options | options)
    fields |= cases
    return Task(
        stages=[
            Stage(FileFunction(evaluator, s.function), s.threshold, s.margin, s.cases) for s in spec.stages
        ],
        inputs=[evaluator, *helpers, *(folder / name for name in spec.inputs)],
        settings=settings,
        **fields,
    )


def read_variant(seed: Program, path: Path) -> Program:
    """Another program for the same task: a folder with any of the seed's files, or one such file."""
    if path.is_dir():
        names = [name for name in seed.files if (path / name).exists()]
        if not names:
            raise InputError(f"{path}: it holds none of the task's files ({', '.join(seed.files)})")
        files = {name: read_text(path / name, MAX_FILE_MB) for name in names}
    else:
        names = [name for name in seed.files if Path(name).name == path.name or len(seed.files) == 1]
        if len(names) != 1:
            raise InputError(f"{path}: the task has several files ({', '.join(seed.files)}); give a folder")
        files = {names[0]: read_text(path, MAX_FILE_MB)}
    return Program.parse({**seed.files, **files}, strict=False)


def tanh() -> Task:
    """Approximate tanh in 16 arithmetic operations. It is the task that `init` copies."""
    return replace(load_folder(STARTER, {}), name="tanh", inputs=())
