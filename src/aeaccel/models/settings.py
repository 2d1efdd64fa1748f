"""Which models a run uses, and how they are prompted. The store keeps these, so they dump no secret."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    SecretStr,
    field_validator,
    model_validator,
)

from aeaccel.models import secrets
from aeaccel.units import parse_duration

_STRICT = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)
_FORMS = "gemini:NAME, openai:NAME, openai:NAME@URL, command:CMD or replay:DIR"
_STORED = "it would be stored with the run. Put the key in an environment variable"


class ModelSettings(BaseModel):
    """One member of the ensemble. A plain string stands for its `spec`."""

    model_config = _STRICT

    spec: str
    weight: float = Field(1.0, gt=0)
    api_key_env: str | None = Field(None, pattern=r"^[A-Za-z_]\w*$")
    api_key: SecretStr | None = Field(None, exclude=True)
    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, ge=0, le=1)
    max_output_tokens: int | None = Field(None, ge=1)
    reasoning_effort: str | None = Field(None, coerce_numbers_to_str=True)
    extra_body: dict[str, JsonValue] = {}
    timeout: Annotated[float, BeforeValidator(parse_duration)] = Field(600.0, gt=0)
    retries: int = Field(6, ge=0, le=100)
    cwd: str | None = None
    """Where a command runs. It is filled in, so that a run resumes from any folder."""

    @property
    def kind(self) -> str:
        return self.spec.partition(":")[0]

    @property
    def target(self) -> str:
        """The spec after its kind."""
        return self.spec.partition(":")[2]

    @model_validator(mode="before")
    @classmethod
    def _from_spec(cls, value: Any) -> Any:
        value = {"spec": value} if isinstance(value, str) else value
        if isinstance(value, dict) and str(value.get("spec")).strip().lower().startswith("command:"):
            return {**value, "cwd": str(Path(str(value.get("cwd") or ".")).absolute())}
        return value

    @field_validator("spec")
    @classmethod
    def _check_spec(cls, spec: str) -> str:
        """No message quotes the spec, which may hold a key."""
        kind, _, target = (part.strip() for part in spec.partition(":"))
        kind = kind.lower()
        if kind not in ("gemini", "openai", "command", "replay") or not target:
            raise ValueError(f"a model is {_FORMS}")
        if kind == "gemini" and not re.fullmatch(r"[\w./@-]+", target):
            raise ValueError("write gemini:NAME; for another address, set GOOGLE_GEMINI_BASE_URL")
        if kind == "openai":
            split_address(target)
        if kind == "command":
            shlex.split(target)
        if kind == "replay":
            target = str(Path(target).expanduser().absolute())
        return f"{kind}:{target}"

    @model_validator(mode="after")
    def _keep_keys_out(self) -> Self:
        if self.api_key:
            secrets.register(self.api_key.get_secret_value().strip())
        if self.api_key_env:
            secrets.register(os.environ.get(self.api_key_env, "").strip())
        stored = {"spec": self.spec, "api_key_env": self.api_key_env, "extra_body": self.extra_body}
        for name, value in stored.items():
            if secrets.holds_secret(json.dumps(value)):
                raise ValueError(f"{name} seems to hold a key, and {_STORED}.")
        return self


def split_address(target: str) -> tuple[str, str | None]:
    """The name and URL in `NAME@URL`. A name may start with `@`, as some providers' do."""
    found = re.fullmatch(r"([^\s]+?)(?:@((?i:https?)://\S+))?", target)
    name, url = (found[1], found[2]) if found else ("", None)
    # An address without its scheme must not pass for a model's name: the prompts would go to OpenAI.
    if not name or "://" in name or (url is None and "@" in name[1:]):
        raise ValueError("write openai:NAME or openai:NAME@URL, with a URL such as http://localhost:8080/v1")
    if url is None:
        return name, None
    parts = urlsplit(url)
    if "@" in url or parts.query or parts.fragment:
        raise ValueError(f"the URL may hold no password or query: {_STORED}, and name it in api_key_env.")
    if not parts.hostname or parts.port == 0:
        raise ValueError("the URL needs a host, as in http://localhost:8080/v1")
    return name, url.rstrip("/").removesuffix("/chat/completions")


class PromptSettings(BaseModel):
    model_config = _STRICT

    system: str | None = None
    """Replaces the prompt's opening sentence."""
    context: bool = True
    """Without it, the prompt has no `system`, description or documents: only code, scores and insights."""
    fixed_code: bool = True
    """Without it, the model sees the blocks alone, and none of the code around them."""
    edits: Literal["auto", "diff", "rewrite"] = "auto"
    meta_interval: int = Field(50, ge=0)
    """The model writes a new meta-prompt after so many of its programs. With 0 it never does."""
    grade: dict[Annotated[str, Field(pattern=r"^\w+$")], str] = {}
    """Criteria by name, on which a model scores each sound program."""
