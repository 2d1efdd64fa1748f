"""From what the user names to a Task."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from aeaccel.errors import InputError
from aeaccel.settings import Settings, merge, read_yaml, validate
from aeaccel.task.builtin import builtin_names, builtin_task
from aeaccel.task.folder import TASK_FILE, load_folder
from aeaccel.task.model import Task
from aeaccel.task.openevolve.loader import load_openevolve


def load_task(
    source: str | Path,
    evaluator: str | Path | None = None,
    config: str | Path | None = None,
    options: Mapping[str, Any] | None = None,
    builtin: bool = False,
) -> Task:
    """Load a task folder, a built-in task with its `options`, or an OpenEvolve program with its `evaluator`.

    `config` is a YAML file of settings. A task folder hides a built-in task of its name, unless `builtin`.
    """
    path, options = Path(source).absolute(), dict(options or {})
    config = Path(config).absolute() if config else None
    path = path.parent if path.name == TASK_FILE else path
    origin = {"source": str(path), "config": config and str(config), "options": options}
    if evaluator:
        validate(Settings, options, "options")  # Only built-in tasks have options.
        evaluator = Path(evaluator).absolute()
        return replace(
            load_openevolve(path, evaluator, config), origin=origin | {"evaluator": str(evaluator)}
        )
    if not builtin and (path / TASK_FILE).is_file():
        return with_config(replace(load_folder(path, options), origin=origin), config)
    if builtin or str(source) in builtin_names():
        return with_config(builtin_task(str(source), **options), config)
    if path.is_file():
        raise InputError(
            f"{source}: give a program's evaluator with --evaluator, or name a folder with {TASK_FILE}"
        )
    if path.is_dir():
        raise InputError(
            f"{source}: it has no {TASK_FILE}. Make a task with `aeaccel init`, "
            "or run an OpenEvolve task with `aeaccel run PROGRAM --evaluator FILE`."
        )
    raise InputError(f"{source}: no such file, folder or built-in task ({', '.join(builtin_names())})")


def with_config(task: Task, config: Path | None) -> Task:
    """The task, with a file's settings over its own."""
    if not config:
        return task
    settings = merge(read_yaml(config))
    validate(Settings, settings, config)
    origin = task.origin and {**task.origin, "config": str(config.absolute())}
    return replace(task, settings=merge(task.settings, settings), origin=origin)
