"""Built-in tasks: factories in the entry-point group `aeaccel.tasks`, whose keywords are their options."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import create_model

from aeaccel.errors import InputError
from aeaccel.settings import Section, validate
from aeaccel.task.model import Task

GROUP = "aeaccel.tasks"


def builtin_names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def factory(name: str) -> Callable[..., Task]:
    if name not in builtin_names():
        raise InputError(f"no built-in task is named {name!r}; choose from {', '.join(builtin_names())}")
    found: Callable[..., Task] = entry_points(group=GROUP)[name].load()
    return found


def options_model(name: str) -> type[Section]:
    return keywords_model(name, factory(name))


def keywords_model(name: str, function: Callable[..., Any], skip: int = 0) -> type[Section]:
    """A model of the function's parameters, less the first `skip`."""
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    parameters = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    hints = get_type_hints(function, include_extras=True) if parameters else {}
    fields: dict[str, Any] = {
        p.name: (hints.get(p.name, Any), ... if p.default is p.empty else p.default) for p in parameters
    }
    return create_model(name, __base__=Section, **fields)


def builtin_task(name: str, /, **options: Any) -> Task:
    """Make a built-in task that a later `resume` can make again, from any folder."""
    checked = validate(options_model(name), options, f"task {name}")
    checked = checked.model_copy(update={key: _absolute(value) for key, value in checked})
    origin = {"source": name, "options": checked.model_dump(mode="json"), "builtin": True}
    return replace(factory(name)(**dict(checked)), origin=origin)


def _absolute(value: Any) -> Any:
    if isinstance(value, list):
        return [_absolute(item) for item in value]
    return value.expanduser().absolute() if isinstance(value, Path) else value
