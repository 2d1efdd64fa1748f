"""DeepMind's config.yaml in our terms, and the program that it names. Our own settings may stand in it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from aeaccel.errors import InputError
from aeaccel.files import read_text
from aeaccel.settings import Settings, merge, read_yaml, validate
from aeaccel.task.deepmind.harness import SCORES
from aeaccel.task.foreign import log, warn_of_unused, without_blanks

DEFAULTS = {"timeout": 2000, "model_share": 1}
"""The time limit at home, where programs search for up to 20 minutes and every step is a model call."""
MAX_LEVELS = 4


class _Problem(BaseModel, defer_build=True):
    program_path: str = Field(pattern=r"^[^\x00]+$", max_length=255)
    problem_description: str = ""
    main_metric_name: str


class _Budget(BaseModel, defer_build=True):
    num_llm_calls: int | None = Field(None, ge=0)
    num_coroutines: int | None = Field(None, ge=1)


class _Modules(BaseModel, defer_build=True):
    database: object = None


class _File(BaseModel, defer_build=True, coerce_numbers_to_str=True):
    name: str | None = None
    problem_spec: _Problem
    budget: _Budget = _Budget()
    modules: _Modules = _Modules()


@dataclass(frozen=True)
class Config:
    name: str
    description: str
    metric: str
    settings: dict[str, Any]


def is_config(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml") and _mentions(path, "problem_spec")


def is_program(path: Path) -> bool:
    return path.suffix == ".py" and _mentions(path, SCORES)


def _mentions(path: Path, word: str) -> bool:
    with contextlib.suppress(InputError):
        return path.is_file() and word in read_text(path, 1)
    return False


def beside(folder: Path) -> Iterable[Path]:
    """The folder's entries, or none if it cannot be listed."""
    return sorted(folder.glob("[!.]*"))


def read_config(path: Path) -> Config:
    values = without_blanks(read_yaml(path))
    file = validate(_File, values, path)
    calls, coroutines = file.budget.num_llm_calls, file.budget.num_coroutines
    translated = {
        "max_programs": None if calls is None else calls + 1,
        # A program that searches on a clock needs a core to itself.
        "workers": coroutines and min(coroutines, len(os.sched_getaffinity(0))),
        "strategy": "greedy" if file.modules.database == "GreedyDatabase" else None,
    }
    ours = {key: values[key] for key in values if str(key).partition(".")[0] in Settings.model_fields}
    validate(Settings, merge(ours), path)
    warn_of_unused(path, [str(key) for key in values if key not in ours and key not in _File.model_fields])
    settings = merge(DEFAULTS, {key: value for key, value in translated.items() if value is not None}, ours)
    problem = file.problem_spec
    return Config(
        file.name or path.parent.name, problem.problem_description, problem.main_metric_name, settings
    )


def find_program(config: Path, *, quiet: bool = False) -> Path:
    """At home, `program_path` starts from wherever the run is launched, which is a folder near the config."""
    written = Path(validate(_File, without_blanks(read_yaml(config)), config).problem_spec.program_path)
    places = [*(folder / written for folder in config.parents[:MAX_LEVELS]), config.parent / written.name]
    for place in places:
        if place.is_file():
            return place.parent.resolve() / place.name
    others = list(filter(is_program, beside(config.parent)))
    if len(others) != 1:
        raise InputError(
            f"{config}: problem_spec.program_path: {written} is not found from this folder or those above it"
        )
    if not quiet:
        log.warning("%s: %s does not exist, so the program is %s.", config, written, others[0].name)
    return others[0]
