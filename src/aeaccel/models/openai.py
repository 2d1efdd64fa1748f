"""Any server that speaks OpenAI's chat completions."""

from __future__ import annotations

import os
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
from pydantic import BaseModel

from aeaccel.errors import InputError
from aeaccel.models import web
from aeaccel.models.protocol import Reply, Transient, Unreachable
from aeaccel.models.settings import ModelSettings, split_address

_OPENAI = "https://api.openai.com/v1"
_PLAIN_HEADERS = {"accept", "content-type", "user-agent", "authorization"}


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Details(BaseModel):
    cached_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _Details | None = None


class _Completion(BaseModel):
    """The fields that we read. The SDK's own response classes are slower, and check nothing."""

    choices: list[_Choice]
    usage: _Usage | None = None


class OpenAI:
    def __init__(self, settings: ModelSettings) -> None:
        name, url = split_address(settings.target)
        usual_url = (os.environ.get("OPENAI_BASE_URL") or _OPENAI).rstrip("/")
        url = url or usual_url
        official = urlsplit(url)[:2] == urlsplit(_OPENAI)[:2]
        # The OPENAI_* variables belong to the server that the environment names, and go to no other.
        usual = official if usual_url == _OPENAI else url == usual_url
        key = web.find_key(settings, *(["OPENAI_API_KEY"] if usual else []))
        if official and not key:
            raise InputError(
                f"{settings.spec}: no key. Set OPENAI_API_KEY, or name another server with openai:NAME@URL."
            )
        self._key_hint = (
            "Check the key." if key else "No key was sent: name its variable in the model's api_key_env."
        )
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key=key or "none",
            default_headers={"Authorization": f"Bearer {key or 'none'}"},
            max_retries=0,
            timeout=web.TIMEOUT,
            http_client=web.connect(),
        )
        self._url = f"{url}/chat/completions"
        extra = [] if usual else [h for h in self._client.default_headers if h.lower() not in _PLAIN_HEADERS]
        self._options: openai.RequestOptions = {"headers": dict.fromkeys(extra, openai.omit)}
        options = {
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "reasoning_effort": settings.reasoning_effort,
            "max_completion_tokens" if official else "max_tokens": settings.max_output_tokens,
        }
        self._body: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
        self._body |= {**settings.extra_body, "model": name}

    async def complete(self, prompt: str, purpose: str) -> Reply:
        # One user message, since some chat templates have no system role.
        body = {**self._body, "messages": [{"role": "user", "content": prompt}]}
        try:
            # `post` is the SDK's raw route. It takes a third less CPU than `chat.completions.create`.
            response = await self._client.post(
                self._url, body=body, cast_to=httpx2.Response, options=self._options
            )
        except openai.APIStatusError as error:
            raise web.status_error(error.response, self._key_hint) from None
        except openai.APIConnectionError as error:
            raise web.transport_error(error.__cause__ or error) from None
        try:
            return _read(_Completion.model_validate(response.json()))
        except ValueError:
            raise Unreachable(f"the answer is not a chat completion: {response.text}") from None

    async def aclose(self) -> None:
        await self._client.close()


def _read(completion: _Completion) -> Reply:
    choice = completion.choices[0] if completion.choices else _Choice()
    content, reason = choice.message.content or "", choice.finish_reason or ""
    text = content if isinstance(content, str) else "".join(p.text for p in content if p.type == "text")
    if reason == "error":
        raise Transient("the server failed in the middle of its reply")
    if choice.message.refusal or reason == "content_filter":
        status, detail = "blocked", choice.message.refusal or reason
    elif reason in ("length", "max_tokens", "model_length", "abort"):
        status, detail = "cut_off", reason
    else:
        status, detail = "complete", ""
    usage = completion.usage or _Usage()
    # Some servers count reasoning in the total alone.
    rest = usage.total_tokens - usage.prompt_tokens if usage.total_tokens and usage.prompt_tokens else 0
    output = max(usage.completion_tokens or 0, rest)
    cached = (usage.prompt_tokens_details or _Details()).cached_tokens
    return Reply(text, status, detail, usage.prompt_tokens, output, cached)
