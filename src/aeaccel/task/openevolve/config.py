"""OpenEvolve's config.yaml in our terms. Our own settings may stand in the same file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from aeaccel.models.settings import PromptSettings
from aeaccel.settings import Settings, merge, read_yaml, validate
from aeaccel.task.foreign import log, warn_of_unused, without_blanks

RENAMED = {
    "random_seed": "seed",
    "prompt.system_message": "prompt.system",
    "prompt.num_top_programs": "population.inspirations",
    "database.num_islands": "population.islands",
    "database.exploration_ratio": "population.exploration",
    "evaluator.timeout": "timeout",
    "evaluator.parallel_evaluations": "workers",
    "evaluator.memory_limit_mb": "memory_mb",
}
MODEL_KEYS = {
    "temperature": "temperature",
    "top_p": "top_p",
    "max_tokens": "max_output_tokens",
    "reasoning_effort": "reasoning_effort",
    "timeout": "timeout",
    "retries": "retries",
    "weight": "weight",
}
FEATURES = {"complexity": "size", "diversity": "novelty"}


class _Model(BaseModel, extra="allow"):
    name: str


class _Models(BaseModel):
    models: list[_Model] | None = None


class _Evaluator(BaseModel):
    cascade_evaluation: bool = True
    cascade_thresholds: list[float] = [0.5, 0.75, 0.9]
    evaluator_args: dict[str, Any] | None = None
    use_llm_feedback: bool = False


class _Database(BaseModel):
    feature_dimensions: list[str] = ["complexity", "diversity"]
    feature_bins: int | dict[str, int] | None = None
    migration_interval: int | None = None
    num_islands: int = 4


class _File(BaseModel):
    """The keys that need more than a new name."""

    max_iterations: int | None = None
    diff_based_evolution: bool = True
    llm: _Models = _Models()
    evaluator: _Evaluator = _Evaluator()
    database: _Database = _Database()


@dataclass(frozen=True)
class Config:
    settings: Mapping[str, Any]
    cascade: bool
    thresholds: list[float]
    arguments: Mapping[str, Any]
    features: list[str]


def read_config(path: Path | None) -> Config:
    values = without_blanks(read_yaml(path)) if path else {}
    file = validate(_File, values, path or "config")
    flat = dict(_flatten(values))
    database, evaluator = file.database, file.evaluator
    bins = database.feature_bins
    translated: dict[str, Any] = {
        "timeout": 300,
        "max_programs": None if file.max_iterations is None else file.max_iterations + 1,
        "prompt.edits": None if file.diff_based_evolution else "rewrite",
        "prompt.grade": {"quality": "readability, maintainability and efficiency"}
        if evaluator.use_llm_feedback
        else None,
        "population.features": [FEATURES.get(name, name) for name in database.feature_dimensions],
        "population.bins": max(bins.values(), default=None) if isinstance(bins, dict) else bins,
        "population.migration_interval": database.migration_interval
        and database.migration_interval * database.num_islands,
    }
    translated |= {ours: flat[theirs] for theirs, ours in RENAMED.items() if theirs in flat}
    if models := _models(values.get("llm", {})):
        # There, an iteration is one model call.
        translated |= {"models": models, "proposers": ["model"]}
    ours = {key: value for key, value in flat.items() if _is_ours(key)}
    settings = merge({key: value for key, value in translated.items() if value is not None}, ours)
    validate(Settings, settings, str(path))
    warn_of_unused(path, [key for key in flat if key not in ours and not _is_translated(key)])
    arguments = evaluator.evaluator_args or {}
    return Config(
        settings,
        evaluator.cascade_evaluation,
        evaluator.cascade_thresholds,
        arguments,
        database.feature_dimensions,
    )


def _flatten(values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", item) for inner, item in value.items())
        else:
            yield str(key), value


def _is_ours(key: str) -> bool:
    section, _, name = key.partition(".")
    return name in PromptSettings.model_fields if section == "prompt" else section in Settings.model_fields


def _is_translated(key: str) -> bool:
    section, _, name = key.partition(".")
    if section == "llm":
        return name in {*MODEL_KEYS, "models", "provider", "api_base", "api_key"} or name.startswith(
            ("primary_model", "secondary_model")
        )
    fields = {"evaluator": _Evaluator.model_fields, "database": _Database.model_fields}.get(section, {})
    return key in RENAMED or key in _File.model_fields or name in fields


def _models(llm: Mapping[str, Any]) -> list[dict[str, Any]]:
    listed = list(llm.get("models") or [])
    for rank, weight in (("primary", 1.0), ("secondary", 0.2)):
        if name := llm.get(f"{rank}_model"):
            listed.append({"name": name, "weight": llm.get(f"{rank}_model_weight", weight)})
    merged = [
        {key: value for layer in (llm, entry) for key, value in layer.items() if value is not None}
        for entry in listed
    ]
    if others := {str(entry.get("provider", "openai")) for entry in merged} - {"openai"}:
        # Taking these for OpenAI's models would send the program to a provider that the user never named.
        log.warning("The config's models are not used, as their provider is %s. Give --model.", min(others))
        return []
    return [_model(entry) for entry in merged if entry.get("weight") != 0]


def _model(entry: Mapping[str, Any]) -> dict[str, Any]:
    address = f"@{entry['api_base']}" if "api_base" in entry else ""
    model = {ours: entry[theirs] for theirs, ours in MODEL_KEYS.items() if theirs in entry}
    key = str(entry.get("api_key", ""))
    if variable := re.fullmatch(r"\$\{(\w+)\}", key):
        model["api_key_env"] = variable[1]
    elif key:
        model["api_key"] = key
    elif os.environ.get("OPENAI_API_KEY"):
        model["api_key_env"] = "OPENAI_API_KEY"  # In this format, that variable serves any api_base.
    return {"spec": f"openai:{entry['name']}{address}", **model}
