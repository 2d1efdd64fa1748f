"""From what the user names to a Task."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from aeaccel.errors import InputError
from aeaccel.settings import Settings, merge, read_yaml, validate
from aeaccel.task.ae.loader import load_ae, may_take_options, takes_options
from aeaccel.task.builtin import builtin_names, builtin_task
from aeaccel.task.deepmind.config import find_program, is_config
from aeaccel.task.deepmind.loader import find_source, load_deepmind
from aeaccel.task.folder import TASK_FILE, load_folder
from aeaccel.task.foreign import Outline
from aeaccel.task.model import Task
from aeaccel.task.openevolve.loader import has_entry_point, load_openevolve


def load_task(
    source: str | Path,
    evaluator: str | Path | None = None,
    config: str | Path | None = None,
    options: Mapping[str, Any] | None = None,
    builtin: bool = False,
) -> Task:
    """Load a task folder or a built-in task with its `options`, or another tool's task.

    That is DeepMind's config, folder or program; or a program with an `evaluator` for OpenEvolve or `ae`.
    `config` is a YAML file of settings. A task folder hides a built-in task of its name, unless `builtin`.
    """
    path, options = Path(source).absolute(), dict(options or {})
    config = Path(config).absolute() if config else None
    path = path.parent if path.name == TASK_FILE and not is_config(path) else path
    if not evaluator and not builtin and (path / TASK_FILE).is_file():
        origin = {"source": str(path), "config": None, "options": options}
        return with_config(replace(load_folder(path, options), origin=origin), config)
    if not evaluator and (builtin or str(source) in builtin_names()):
        return with_config(builtin_task(str(source), **options), config)
    if not path.exists():
        raise InputError(f"{source}: no such file, folder or built-in task ({', '.join(builtin_names())})")
    validate(Settings, options, "options")  # Other tools' tasks have no options.
    evaluator = Path(evaluator).absolute() if evaluator else None
    if evaluator and evaluator != path and not is_config(path):
        return _with_evaluator(path, evaluator, config)
    return _self_scoring(path, evaluator, config)


def _with_evaluator(path: Path, evaluator: Path, config: Path | None) -> Task:
    outline = Outline.read(evaluator)
    origin = {"source": str(path), "evaluator": str(evaluator), "config": config and str(config)}
    if has_entry_point(outline) and not takes_options(outline):
        return replace(load_openevolve(path, evaluator, outline, config), origin=origin)
    if may_take_options(outline):
        return with_config(replace(load_ae(path, evaluator, outline), origin=origin), config)
    raise InputError(
        f"{evaluator}: it needs a function evaluate(program_path), as for OpenEvolve, "
        "or the options --output-file and --program-dir, as for `ae`"
    )


def _self_scoring(path: Path, evaluator: Path | None, config: Path | None) -> Task:
    """DeepMind's format, in which the program is its own evaluator. The origin names it as such."""
    if config and is_config(config):
        found, config = config, None
    else:
        found = path if evaluator else (find_source(path) or _refuse(path))
    theirs = found if is_config(found) else None
    program = find_program(theirs) if theirs and path.suffix != ".py" else path if theirs else found
    if evaluator and evaluator.resolve() != program.resolve():
        raise InputError(f"{path}: this task is scored by {program}, so it takes no other evaluator")
    origin = {"source": str(program), "evaluator": str(program), "config": theirs and str(theirs)}
    if config:
        origin["source"] = str(found)  # The place for a config goes to the file of settings.
    return with_config(replace(load_deepmind(program, theirs), origin=origin), config)


def _refuse(path: Path) -> NoReturn:
    fault = f"it has no {TASK_FILE}" if path.is_dir() else "it is not a task by itself"
    raise InputError(
        f"{path}: {fault}. Make a task with `aeaccel init`, or give a program's evaluator, "
        "for OpenEvolve or `ae`, with `aeaccel run PROGRAM --evaluator FILE`."
    )


def with_config(task: Task, config: Path | None) -> Task:
    """The task, with a file's settings over its own."""
    if not config:
        return task
    settings = merge(read_yaml(config))
    validate(Settings, settings, config)
    origin = task.origin and {**task.origin, "config": str(config.absolute())}
    return replace(task, settings=merge(task.settings, settings), origin=origin)
