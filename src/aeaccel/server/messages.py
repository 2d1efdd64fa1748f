"""What clients send, with each field's limits. Names may be in snake_case or camelCase."""

from __future__ import annotations

import json
import re
from datetime import timedelta
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    TypeAdapter,
    ValidationError,
)
from pydantic.alias_generators import to_camel

from aeaccel.program.blocks import MAX_FILES
from aeaccel.server.errors import InvalidArgument

MAX_NESTING = 20
MAX_VALUES = 20_000
MAX_CONTEXT = 1_000_000
MAX_PROGRAMS = 100_000
DAY = 86_400.0

_CAUSES = {
    "extra_forbidden": "no such field",
    "missing": "it is required",
    "model_type": "expected an object",
}
_ISO_DURATION = TypeAdapter(timedelta)


def _seconds(value: Any) -> float:
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,12}(\.\d{1,9})?s", value):
        return float(value[:-1])
    if isinstance(value, str) and re.fullmatch(r"P[\dYMWDTHS.]{1,60}", value):
        return _ISO_DURATION.validate_python(value).total_seconds()
    raise ValueError('a duration is written as "1800s" or "PT30M"')


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("it may not be empty")
    return text


Duration = Annotated[
    float,
    Field(gt=0),
    BeforeValidator(_seconds),
    PlainSerializer(lambda seconds: f"{seconds:.9f}".rstrip("0").rstrip(".") + "s"),
]
Filled = Annotated[str, AfterValidator(_filled)]
Name = Annotated[str, Field(max_length=256), AfterValidator(_filled)]
Budget = Annotated[int, Field(ge=2, le=MAX_PROGRAMS)]


class Message(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, extra="forbid", allow_inf_nan=False
    )

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)


class Envelope(Message):
    """A request's outermost object, where clients repeat the resource's name and send retired fields."""

    model_config = ConfigDict(extra="ignore")


class RunSettings(Message):
    max_programs: Budget = 100
    concurrency: int = Field(1, ge=1, le=30)
    max_duration: Annotated[Duration, Field(le=7 * DAY)] = DAY
    idle_timeout: Duration | None = None


class ModelChoice(Message):
    name: Name
    weight: float = Field(1.0, gt=0)
    temperature: float | None = Field(None, ge=0, le=2)
    thinking_level: Literal["MINIMAL", "LOW", "MEDIUM", "HIGH"] | None = None


class GenerationSettings(Message):
    context: str | None = Field(None, max_length=MAX_CONTEXT)
    include_full_program_in_prompt: bool = False
    models: list[ModelChoice] = Field([], max_length=2)


class ParetoSampling(Message):
    pareto_sampling_probability: float = Field(0.0, ge=0, le=1)


class ParentSampling(Message):
    pareto_sampling_config: ParetoSampling = ParetoSampling()


class EvolutionSettings(Message):
    parent_sampling_config: ParentSampling = ParentSampling()


class Config(Message):
    title: Name
    problem_description: Annotated[str, Field(max_length=5_000), AfterValidator(_filled)]
    program_language: Name
    run_settings: RunSettings = RunSettings()
    generation_settings: GenerationSettings = GenerationSettings()
    evolution_settings: EvolutionSettings = EvolutionSettings()


class File(Message):
    path: Name
    content: str = Field(min_length=1)
    program_language: str | None = Field(None, max_length=256)
    description: str | None = Field(None, max_length=500)


class Content(Message):
    description: str = Field("", max_length=1_000)
    files: list[File] = Field(min_length=1, max_length=MAX_FILES)


class Score(Message):
    metric: Name
    score: float | None = Field(None, allow_inf_nan=True)


class Scores(Message):
    scores: list[Score] = Field([], max_length=200)


class Insight(Message):
    label: str = ""
    text: str = ""


class Insights(Message):
    insights: list[Insight] = Field([], max_length=1_000)


class Reported(Message):
    """An evaluation, as a client reports it."""

    scores: Scores = Scores()
    insights: Insights | None = None


class Submission(Message):
    program: Filled
    lock_token: Filled
    evaluation: Reported


class NewSession(Envelope):
    display_name: str | None = Field(None, max_length=256)


class NewExperiment(Envelope):
    config: Config


class NewProgram(Envelope):
    content: Content
    evaluation: Reported | None = None


class Resume(Envelope):
    max_programs: Budget | None = None
    """Not in Google's API, which has no way to raise a budget that is spent."""


class Acquire(Envelope):
    desired_programs_count: int = Field(1, ge=0)


class Submit(Envelope):
    evaluation_submissions: list[Submission] = Field(min_length=1, max_length=1)


M = TypeVar("M", bound=Message)


def parse(kind: type[M], body: bytes) -> M:
    try:
        return kind.model_validate(_Tidier()(json.loads(body.strip() or b"{}")))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        cause = _CAUSES.get(first["type"], first["msg"])
        place = ".".join(map(str, first["loc"])) or "the body"
        raise InvalidArgument(f"{place}: {cause.removeprefix('Value error, ')}") from None
    except ValueError as error:
        raise InvalidArgument(f"the body is not JSON: {error}") from None
    except RecursionError:
        raise InvalidArgument(f"the body nests more than {MAX_NESTING} deep") from None


class _Tidier:
    """Drops nulls, which mean "not given", and halves of surrogate pairs, which UTF-8 cannot hold."""

    def __init__(self) -> None:
        self._room = MAX_VALUES

    def __call__(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            return value if value.isascii() else value.encode(errors="replace").decode()
        if not isinstance(value, dict | list):
            return value
        self._room -= len(value)
        if self._room < 0:
            raise InvalidArgument(f"the body holds more than {MAX_VALUES:,} values")
        if depth == MAX_NESTING:
            raise RecursionError
        if isinstance(value, list):
            return [self(item, depth + 1) for item in value]
        return {self(key): self(item, depth + 1) for key, item in value.items() if item is not None}
