"""The options that every command that evolves something shares."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from aeaccel.errors import InputError

if TYPE_CHECKING:
    from aeaccel.task.model import Task

Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Unsafe = Annotated[bool, Option("--unsafe-no-sandbox", help="Let candidates reach your files and network.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting, or a built-in task's option.")
]
Timeout = Annotated[str | None, Option(metavar="10s", help="A candidate's time limit on each case.")]
Workers = Annotated[int | None, Option(metavar="N", help="Evaluations at once.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Evaluate on a Dask cluster; `local` starts one here.")
]
ConfigFile = Annotated[Path | None, Option(metavar="FILE", help="A YAML file of settings.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The run's folder; by default a new one under runs/.")
]


@dataclass(frozen=True)
class RunOptions:
    model: Annotated[
        list[str] | None,
        Option(
            metavar="SPEC", help="gemini:NAME, openai:NAME@URL, command:CMD or replay:DIR. May be repeated."
        ),
    ] = None
    proposers: Annotated[
        str | None, Option(metavar="A,B", help="Use only these: model, constants, syntax.")
    ] = None
    max_programs: Annotated[int | None, Option(metavar="N", help="Stop at so many, the seed included.")] = (
        None
    )
    max_time: Annotated[str | None, Option(metavar="90s", help="Stop the search after this long.")] = None
    max_tokens: Annotated[int | None, Option(metavar="N", help="Stop calling models after so many.")] = None
    workers: Workers = None
    cluster: Cluster = None
    timeout: Timeout = None
    seed: Annotated[int | None, Option(metavar="N", help="The random seed.")] = None
    assignments: Assignments = None
    as_json: Json = False
    unsafe_no_sandbox: Unsafe = False

    def settings(self) -> dict[str, Any]:
        names = ("proposers", "max_programs", "max_time", "max_tokens", "workers", "timeout", "seed")
        given = {name: getattr(self, name) for name in (*names, "cluster")} | {"models": self.model or None}
        return parse_assignments(self.assignments) | {k: v for k, v in given.items() if v is not None}


def parse_assignments(assignments: list[str] | None) -> dict[str, Any]:
    import yaml

    values = {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write KEY=VALUE")
        try:
            value = yaml.safe_load(text)
        except yaml.YAMLError:
            value = text
        # YAML would read a sentence with a colon as a mapping, and cut one at a hash.
        keep = isinstance(value, str | dict) and not text.startswith(("{", "'", '"'))
        values[key.strip().replace("-", "_")] = text if keep else value
    return values


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Spread the command's last parameter, a `RunOptions`, into typer options."""
    *own, _ = inspect.signature(command, eval_str=True).parameters.values()
    shared = inspect.signature(RunOptions).parameters

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        command(options=RunOptions(**{name: values.pop(name) for name in shared}), **values)

    return _declare(spread, [*own, *shared.values()])


def run_command(make_task: Callable[..., "Task"]) -> Callable[..., None]:
    """Turn a function that makes a Task into a typer command that takes `run`'s options and runs it."""

    def tail(out: Out = None, config: ConfigFile = None, options: Any = None) -> None: ...

    @functools.wraps(make_task)
    def command(out: Path | None, config: Path | None, options: RunOptions, **values: Any) -> None:
        from aeaccel.cli.running import start
        from aeaccel.task.loaders import with_config

        start(with_config(make_task(**values), config), out, options, options.settings())

    own = inspect.signature(make_task, eval_str=True).parameters.values()
    return with_run_options(_declare(command, [*own, *inspect.signature(tail).parameters.values()]))


def _declare(function: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
    """Give a function the signature that typer reads."""
    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(function).pop("__wrapped__", None)
    vars(function)["__signature__"] = inspect.Signature(parameters)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function
