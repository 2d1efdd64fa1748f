"""Finding a stored run's task and settings again."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aeaccel.errors import InputError
from aeaccel.settings import Settings, merge, validate
from aeaccel.store.store import Store
from aeaccel.task.identity import marks
from aeaccel.task.loaders import load_task
from aeaccel.task.model import Task

BUDGETS = ("max_programs", "max_time", "max_tokens")


def task_again(store: Store) -> Task:
    origin = store.fact("task")["origin"]
    if not origin:
        raise InputError(f"{store.folder}: its task was made in Python; call aeaccel.resume(folder, task)")

    def find(value: Any) -> Any:
        """A file that is no longer there may have moved together with the run."""
        if isinstance(value, dict):
            return {key: find(item) for key, item in value.items()}
        if not isinstance(value, str) or not value.startswith("/") or Path(value).exists():
            return value
        moved = (store.folder / os.path.relpath(value, store.fact("folder"))).resolve()
        return str(moved) if moved.exists() else value

    return load_task(**find(origin))


def check_unchanged(task: Task, store: Store) -> None:
    pairs = itertools.zip_longest(
        marks(task), store.fact("task")["marks"], fillvalue=("the task's inputs", "")
    )
    for (name, now), (_, before) in pairs:
        if now != before:
            raise InputError(
                f"{name} changed since this run began, so new scores would not compare with stored ones. "
                f"Undo the change, or start a new run with the files in {store.folder}/best as its seed."
            )


def carried_over(store: Store, task: Task, given: Mapping[str, Any]) -> dict[str, Any]:
    """The stored settings, with the keys that the store never holds."""
    stored: dict[str, Any] = store.fact("settings")
    keys = {
        model.spec: model.api_key for model in validate(Settings, merge(task.settings), "settings").models
    }
    stored["models"] = [{**model, "api_key": keys.get(model["spec"])} for model in stored["models"]]
    # A new budget lifts the one that ended the run; but only a new max_tokens lifts max_tokens.
    if any(name in given for name in BUDGETS):
        stored |= {name: None for name in BUDGETS[:2] if store.fact("reason") == f"{name} reached"}
    return stored
