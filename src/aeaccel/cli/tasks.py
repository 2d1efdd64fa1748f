"""The commands that list and start tasks."""

import inspect
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from aeaccel.cli.options import Json
from aeaccel.cli.output import print_json, say
from aeaccel.errors import InputError


def tasks(as_json: Json = False) -> None:
    """List the built-in tasks and their options."""
    from aeaccel.task.builtin import builtin_names, factory

    listing: list[dict[str, Any]] = [
        {
            "name": name,
            "summary": (inspect.getdoc(factory(name)) or "").partition("\n")[0],
            "options": _defaults(name),
        }
        for name in builtin_names()
    ]
    if as_json:
        print_json({"tasks": listing})
        return
    for task in listing:
        say(f"{task['name']}: {task['summary']}")
        for key, default in task["options"].items():
            say(f"    --set {key}={'...' if default is None else default}")


def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    source: Annotated[
        str, Option("--from", metavar="TASK", help="The built-in task to start from.")
    ] = "tanh",
    as_json: Json = False,
) -> None:
    """Make a working task to edit."""
    import yaml

    from aeaccel.files import write_file
    from aeaccel.task.builtin import builtin_task
    from aeaccel.task.folder import STARTER, TASK_FILE

    if source == "tanh":
        files = {path.name: path.read_text() for path in sorted(STARTER.iterdir()) if path.is_file()}
    else:
        seed = builtin_task(source).program
        spec = {"extends": source, "options": _defaults(source), "program": list(seed.files)}
        files = {**seed.files, TASK_FILE: yaml.safe_dump(spec, sort_keys=False)}
    if taken := [name for name in files if (folder / name).exists()]:
        raise InputError(f"{folder / taken[0]} exists already. Choose another folder.")
    for name, text in files.items():
        write_file(folder / name, text)
    if as_json:
        print_json({"folder": str(folder), "files": list(files)})
    else:
        say(f"Wrote {', '.join(files)} in {folder}.")
        say(f"Try: aeaccel run {shlex.quote(str(folder))} --max-time 20s")


def _defaults(name: str) -> dict[str, Any]:
    from aeaccel.task.builtin import options_model

    model = options_model(name)
    return dict.fromkeys(model.model_fields) | model.model_construct().model_dump(mode="json")
