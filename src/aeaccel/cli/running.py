"""The commands that run programs: run, resume and eval."""

import atexit
import gc
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from aeaccel.cli import options as shared
from aeaccel.cli.options import RunOptions, with_run_options
from aeaccel.cli.output import complain, number, print_json, say

if TYPE_CHECKING:
    from aeaccel.summary import Summary
    from aeaccel.task.model import Task

TaskName = Annotated[str, Argument(metavar="TASK", help="A built-in name, a folder, a program or a config.")]
Evaluator = Annotated[Path | None, Option(metavar="FILE", help="An evaluator for OpenEvolve or ae.")]


@with_run_options
def run(
    task: TaskName,
    evaluator: Evaluator = None,
    config: shared.ConfigFile = None,
    out: shared.Out = None,
    *,
    options: RunOptions,
) -> None:
    """Evolve a task's program."""
    loaded, settings = _load(task, evaluator, config, options.settings())
    start(loaded, out, options, settings)


@with_run_options
def resume(folder: Annotated[Path, Argument(metavar="DIR")], *, options: RunOptions) -> None:
    """Go on with a run. Budgets count from its first start."""
    from aeaccel import api

    _watch(lambda **extra: api.resume(folder, **extra), folder, options, options.settings())


def evaluate(
    task: TaskName,
    program: Annotated[
        Path | None, Argument(help="A file or folder, such as a run's best/; by default the seed.")
    ] = None,
    split: Annotated[str, Option(metavar="NAME", help="train, validation or test.")] = "train",
    evaluator: Evaluator = None,
    config: shared.ConfigFile = None,
    workers: shared.Workers = None,
    cluster: shared.Cluster = None,
    timeout: shared.Timeout = None,
    assignments: shared.Assignments = None,
    as_json: shared.Json = False,
    unsafe_no_sandbox: shared.Unsafe = False,
) -> None:
    """Score one program. Exits with 1 if it fails."""
    from aeaccel import api
    from aeaccel.cli.inspecting import describe, say_evaluation
    from aeaccel.task.folder import read_variant

    given = RunOptions(workers=workers, cluster=cluster, timeout=timeout, assignments=assignments).settings()
    loaded, settings = _load(task, evaluator, config, given)
    variant = read_variant(loaded.program, program) if program else None
    result = api.evaluate(loaded, variant, split, unsafe_no_sandbox=unsafe_no_sandbox, **_checked(settings))
    if as_json:
        print_json({"split": split, "metric": loaded.metric, **describe(result)})
    else:
        say(f"{loaded.metric} on {split}: {number(result.score)}")
        say_evaluation(result)
    raise typer.Exit(0 if result.ok else 1)


def start(task: "Task", out: Path | None, options: RunOptions, settings: dict[str, Any]) -> None:
    from aeaccel import api

    with api.run_folder(out, task.name) as folder:
        _watch(lambda **extra: api.run(task, folder, **extra), folder, options, settings)


def _load(
    source: str, evaluator: Path | None, config: Path | None, given: dict[str, Any]
) -> tuple["Task", dict[str, Any]]:
    """Of the given values, those that are not settings of a run are the task's options."""
    from aeaccel.settings import Settings
    from aeaccel.task.loaders import load_task

    settings = {key: value for key, value in given.items() if key.partition(".")[0] in Settings.model_fields}
    return load_task(
        source, evaluator, config, {k: v for k, v in given.items() if k not in settings}
    ), settings


def _checked(settings: dict[str, Any]) -> dict[str, Any]:
    """Refuse unknown names here, before one of them meets a keyword of the API such as `out`."""
    from aeaccel.settings import Settings, merge, validate

    validate(Settings, merge(settings), "options")
    return settings


def _watch(
    call: Callable[..., "Summary"], folder: Path, options: RunOptions, settings: dict[str, Any]
) -> None:
    from aeaccel.cli.inspecting import report
    from aeaccel.cli.progress import progress_display

    gc.freeze()
    atexit.register(gc.unfreeze)  # Otherwise Triton's bindings report all their objects as leaks.
    try:
        with progress_display(folder) as watch:
            summary = call(watch=watch, unsafe_no_sandbox=options.unsafe_no_sandbox, **_checked(settings))
    except KeyboardInterrupt:
        complain(f"Interrupted. Go on with: aeaccel resume {shlex.quote(str(folder))}")
        raise typer.Exit(130) from None
    report(summary, options.as_json)
    raise typer.Exit(0 if summary.best else 1)
