"""What the server's operator decides: which models stand behind the names in requests, and the defaults."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aeaccel.errors import InputError
from aeaccel.models.settings import ModelSettings
from aeaccel.proposers.bandit import MODEL
from aeaccel.server.errors import InvalidArgument
from aeaccel.server.messages import Config, ModelChoice
from aeaccel.settings import Settings, merge, read_yaml, validate

HOUR = 3600.0
IDLE_LIMITS = {"global": 2 * HOUR, "us": 5 * HOUR, "eu": 5 * HOUR}
"""By location. There are no others."""
DEFAULT_MODEL, PRO_MODEL = "gemini-3.8-flash", "gemini-3.1-pro-preview"
GOOGLE_MODELS = (DEFAULT_MODEL, "gemini-3.7-flash", "gemini-3.5-flash", PRO_MODEL)
RETIRED_MODELS = ("gemini-3-flash-preview", "gemini-3-pro-preview", "gemini-2.5-flash", "gemini-2.5-pro")
"""Google's command and examples still name these."""
SYNTAX = "syntax"

_NOT_THE_OPERATORS = (
    *("max_programs", "max_time", "concurrency", "population.pareto", "prompt.fixed_code"),
    *("workers", "timeout", "memory_mb", "finalists", "cluster", "prompt.grade", "only_block", "only_model"),
)


class ServerSettings(Settings):
    model_names: dict[str, ModelSettings] = {}
    """The model behind a name in a request. `models` stand behind Google's other names."""


@dataclass(frozen=True)
class Policy:
    settings: ServerSettings
    lease: float
    lenient: bool

    @property
    def backends(self) -> list[ModelSettings]:
        return [*self.settings.models, *self.settings.model_names.values()]

    @property
    def proposers(self) -> list[str]:
        """Those that need not run a candidate. Clients pay for each evaluation, so a model works alone."""
        return self.settings.proposers or [MODEL if self.backends else SYNTAX]

    def admit(self, config: Config, location: str) -> None:
        """Refuse a config that cannot run here, and write in the defaults that depend on the server."""
        generation, run = config.generation_settings, config.run_settings
        run.idle_timeout = min(run.idle_timeout or IDLE_LIMITS[location], IDLE_LIMITS[location])
        served = self._names(location)
        generation.models = generation.models or [ModelChoice(name=next(iter(served), DEFAULT_MODEL))]
        names = [choice.name for choice in generation.models]
        if len(set(names)) < len(names):
            raise InvalidArgument(f"generationSettings.models names {names[0]} twice")
        if unknown := [name for name in names if name not in served]:
            raise InvalidArgument(
                f"no model {unknown[0]!r} is served in {location}; choose from {', '.join(served)}"
            )

    def settings_for(self, config: Config, max_time: float) -> Settings:
        generation, own = config.generation_settings, self.settings
        sampling = config.evolution_settings.parent_sampling_config.pareto_sampling_config
        return Settings(
            **{name: getattr(own, name) for name in Settings.model_fields}
            | {
                "max_programs": config.run_settings.max_programs,
                "max_time": max_time,
                "concurrency": config.run_settings.concurrency,
                "proposers": self.proposers,
                "models": list(self._ensemble(generation.models)),
                "population": own.population.model_copy(
                    update={"pareto": sampling.pareto_sampling_probability}
                ),
                "prompt": own.prompt.model_copy(
                    update={"fixed_code": generation.include_full_program_in_prompt}
                ),
            }
        )

    def _names(self, location: str) -> list[str]:
        named = self.settings.model_names
        known = dict.fromkeys((*GOOGLE_MODELS, *RETIRED_MODELS, *named))
        served = [name for name in known if name in named or self.settings.models or not named]
        return [name for name in served if name != PRO_MODEL or location == "global"]

    def _ensemble(self, choices: Sequence[ModelChoice]) -> Iterator[ModelSettings]:
        for choice in choices:
            named = self.settings.model_names.get(choice.name)
            members = [named] if named else self.settings.models
            if self.backends and not members:
                raise InputError(f"this server no longer has a model named {choice.name}")
            # As at Google, the Pro model gets at most half of a mixture.
            weight = min(other.weight for other in choices) if choice.name == PRO_MODEL else choice.weight
            share = weight / max(other.weight for other in choices) / (sum(m.weight for m in members) or 1)
            level = choice.thinking_level and choice.thinking_level.lower()
            asked = {"temperature": choice.temperature, "reasoning_effort": level}
            given = {name: value for name, value in asked.items() if value is not None}
            for member in members:
                yield member.model_copy(update={**given, "weight": share * member.weight})


def read_settings(config: Path | None, given: Mapping[str, Any], named: Mapping[str, str]) -> ServerSettings:
    """Model names hold dots, so they stay out of `merge`, which would read those as sections."""
    in_file = read_yaml(config) if config else {}
    names = validate(
        ServerSettings, {"model_names": in_file.pop("model_names", {})}, config or ""
    ).model_names
    validate(ServerSettings, merge(in_file), config or "")
    values = merge(in_file, given)
    settings = validate(ServerSettings, {**values, "model_names": {**names, **named}}, "options")
    for name in _NOT_THE_OPERATORS:
        section, _, key = name.rpartition(".")
        if key in (values.get(section, {}) if section else values):
            raise InputError(f"{name} is not a setting of the server: its clients evaluate, and set budgets")
    if unfit := [name for name in settings.proposers or () if name not in (MODEL, SYNTAX)]:
        raise InputError(
            f"the server runs no candidate, so its proposers are model and syntax, not {unfit[0]}"
        )
    if MODEL in (settings.proposers or ()) and not settings.models and not settings.model_names:
        raise InputError("the model proposer needs a model; name one with --model")
    return settings
