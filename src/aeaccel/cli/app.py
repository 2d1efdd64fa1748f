"""The core's commands, and each pack's from the entry-point group `aeaccel.commands`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Annotated

import typer

import aeaccel
from aeaccel.cli import cluster, data, doctor, inspecting, reporting, running, serving, tasks

COMMANDS: dict[str, Callable[..., None]] = {
    "tasks": tasks.tasks,
    "init": tasks.init,
    "run": running.run,
    "resume": running.resume,
    "status": inspecting.status,
    "show": inspecting.show,
    "report": reporting.report,
    "eval": running.evaluate,
    "serve": serving.serve,
    "doctor": doctor.doctor,
}


def build_app(first_word: Sequence[str]) -> typer.Typer:
    # Plain help starts faster than rich's, and a plain traceback prints no local variable, such as a key.
    app = typer.Typer(
        rich_markup_mode=None, pretty_exceptions_enable=False, add_completion=False, no_args_is_help=True
    )
    app.callback()(_root)
    for name, command in COMMANDS.items():
        app.command(name)(command)
    app.add_typer(data.app, name="data")
    app.add_typer(cluster.app, name="cluster")
    if not {*COMMANDS, "data", "cluster"}.intersection(first_word):
        from importlib.metadata import entry_points

        packs = entry_points(group="aeaccel.commands")
        for entry in [entry for entry in packs if entry.name in first_word] or packs:
            app.add_typer(entry.load(), name=entry.name)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"aeaccel {aeaccel.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Evolve programs against automatic evaluators."""
