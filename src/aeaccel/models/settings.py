"""Which models a run uses, and how they are prompted."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator


class ModelSettings(BaseModel):
    """One member of the ensemble. A plain string stands for its `spec`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    spec: str
    weight: float = Field(1.0, gt=0)
    api_key_env: str | None = None
    api_key: SecretStr | None = Field(None, exclude=True)
    temperature: float | None = None
    top_p: float | None = None
    max_output_tokens: int | None = None
    reasoning_effort: str | None = None
    timeout: float = 600.0
    retries: int = 6

    @model_validator(mode="before")
    @classmethod
    def _from_spec(cls, value: Any) -> Any:
        return {"spec": value} if isinstance(value, str) else value


class PromptSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    system: str | None = None
    edits: str = "auto"
