"""The settings of a run. docs/reference.md describes each."""

from __future__ import annotations

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_serializer

from aeaccel.errors import InputError
from aeaccel.files import read_text
from aeaccel.models.settings import ModelSettings, PromptSettings
from aeaccel.units import parse_duration, split_names

M = TypeVar("M", bound=BaseModel)

Seconds = Annotated[float, BeforeValidator(parse_duration), Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Names = Annotated[list[str], BeforeValidator(lambda v: split_names(v) if isinstance(v, str) else v)]


def _cores() -> int:
    return min(8, len(os.sched_getaffinity(0)))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class PopulationSettings(Section):
    islands: int = Field(4, ge=1, le=1000)
    migration_interval: int = Field(50, ge=1)
    features: Names | None = None
    bins: int = Field(8, ge=1, le=1000)
    pareto: Share = 0.1
    exploration: Share = 0.2
    inspirations: int = Field(3, ge=0, le=50)


class Settings(Section):
    max_programs: int | None = Field(None, ge=1)
    max_time: Seconds | None = None
    max_tokens: int | None = Field(None, ge=1)
    workers: int = Field(default_factory=_cores, ge=1, le=1024)
    cluster: str | None = Field(None, min_length=1, exclude=True)  # Never stored: an address goes stale.
    concurrency: int | None = Field(None, ge=1, le=1024)
    timeout: Seconds = 60.0
    memory_mb: int = Field(4096, ge=16)
    seed: int = 0
    strategy: Literal["islands", "greedy", "best_of_n"] = "islands"
    only_block: int | None = Field(None, ge=1)
    only_model: int | None = Field(None, ge=1)
    proposers: Names | None = None
    model_share: float = Field(0.7, gt=0, le=1)
    size_penalty: float = Field(0.0, ge=0)
    finalists: int = Field(8, ge=1, le=100)
    population: PopulationSettings = PopulationSettings()
    models: list[ModelSettings] = []
    prompt: PromptSettings = PromptSettings()

    @field_serializer("workers")
    def _stored_workers(self, workers: int) -> int:
        """A run that resumes without its cluster must not start a worker here for each slot there."""
        return min(workers, _cores()) if self.cluster else workers


def merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win. Sections merge key by key, and `a.b` names the key `b` in the section `a`."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for dotted, value in layer.items():
            key, _, rest = str(dotted).partition(".")
            value = {rest: value} if rest else value
            if isinstance(value, Mapping):
                value = merge(merged[key] if isinstance(merged.get(key), Mapping) else {}, value)
            merged[key] = value
    return merged


def validate(kind: type[M], values: Mapping[str, Any], source: str | Path) -> M:
    """Check `values`. If `source` is the YAML file that they came from, an error names its line."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        name, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            known = [
                *kind.model_fields,
                *Settings.model_fields,
                *PopulationSettings.model_fields,
                *PromptSettings.model_fields,
            ]
            close = difflib.get_close_matches(str(first["loc"][-1]).lower(), known, 1)
            cause = "no such setting" + (f"; did you mean {close[0]}?" if close else "")
        line = f", line {_line_of(source, first['loc'])}" if isinstance(source, Path) else ""
        raise InputError(f"{source}{line}: {name}: {cause}") from None


def _line_of(path: Path, location: tuple[int | str, ...]) -> int:
    node = yaml.compose(read_text(path, 1), yaml.SafeLoader)
    line = 0
    for step in location:
        if isinstance(node, yaml.MappingNode):
            key, node = next(((k, v) for k, v in node.value if k.value == step), (None, None))
            line = key.start_mark.line if key else line
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line
    return line + 1


class _Loader(yaml.SafeLoader):
    """Refuses a key given twice, of which PyYAML would silently keep the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen: dict[str, Any] = {}
        for key, value in node.value:
            # A repeat with the same value loses nothing.
            if isinstance(key.value, str) and seen.setdefault(key.value, value.value) != value.value:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        return node


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a mapping. An error quotes nothing from the file, which may hold a key."""
    text = read_text(path, 1)
    try:
        values = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = ". The file has no-break spaces; type plain ones." if "\xa0" in text else ""
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}{hint}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None
    if not isinstance(values, dict | None):
        raise InputError(f"{path}: expected lines of the form 'name: value'")
    return values or {}
