"""Gemini through google-genai, with an API key or on Vertex AI."""

from __future__ import annotations

import re
from typing import Any

import httpx2
from google import genai
from google.auth import exceptions as auth_errors
from google.genai import errors, types

from aeaccel.errors import InputError
from aeaccel.models import web
from aeaccel.models.protocol import Fatal, Reply, Transient, Unreachable
from aeaccel.models.settings import ModelSettings

_LOG_IN = "Run `gcloud auth application-default login`, and check GOOGLE_CLOUD_PROJECT."
_BLOCKED = re.compile(r"SAFETY|RECITATION|BLOCKLIST|PROHIBITED|SPII|LANGUAGE")


class Gemini:
    def __init__(self, settings: ModelSettings, **client_args: Any) -> None:
        """The SDK reads its usual variables, which choose Vertex AI too. `client_args` override them."""
        key = web.find_key(settings, "GOOGLE_API_KEY", "GEMINI_API_KEY")
        self._http = web.connect()
        try:
            self._client = genai.Client(
                api_key=key if settings.api_key or settings.api_key_env else None,
                http_options=types.HttpOptions(
                    httpx_async_client=self._http, extra_body=settings.extra_body or None
                ),
                **client_args,
            )
        except auth_errors.GoogleAuthError as error:
            raise InputError(f"{settings.spec}: no credentials for Vertex AI. {_LOG_IN} {error}") from None
        except ValueError as error:
            raise InputError(
                f"{settings.spec}: set GEMINI_API_KEY or, for Vertex AI, GOOGLE_GENAI_USE_VERTEXAI=true "
                f"and GOOGLE_CLOUD_PROJECT. {error}"
            ) from None
        self._name = settings.target
        vertex = self._client.vertexai
        self._key_hint = _LOG_IN if vertex else "Check the key (GOOGLE_API_KEY overrides GEMINI_API_KEY)."
        alias = self._name.endswith("-latest") and not vertex
        self._config = types.GenerateContentConfig(
            temperature=settings.temperature,
            top_p=settings.top_p,
            max_output_tokens=settings.max_output_tokens,
            thinking_config=_thinking(settings),
            automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            http_options=types.HttpOptions(api_version="v1beta") if alias else None,
        )

    async def complete(self, prompt: str, purpose: str) -> Reply:
        try:
            response = await self._client.aio.models.generate_content(
                model=self._name, contents=prompt, config=self._config
            )
        except errors.APIError as error:
            assert isinstance(error.response, httpx2.Response)
            raise web.status_error(error.response, self._key_hint) from None
        except httpx2.RequestError as error:
            raise web.transport_error(error) from None
        except auth_errors.TransportError as error:
            raise Transient(f"cannot refresh the credentials: {error}") from None
        except auth_errors.GoogleAuthError as error:
            raise Fatal(f"the credentials do not work. {_LOG_IN} {error}") from None
        except (ValueError, TypeError) as error:
            raise Unreachable(f"the answer is not Gemini's ({type(error).__name__})") from None
        return _read(response)

    async def aclose(self) -> None:
        await self._http.aclose()
        self._client.close()


def _thinking(settings: ModelSettings) -> types.ThinkingConfig | None:
    """Gemini 3 takes a level and 2.5 a count of tokens. Both together are an error."""
    effort = settings.reasoning_effort
    if effort is None:
        return None
    if re.fullmatch(r"-?\d+", effort):
        return types.ThinkingConfig(thinking_budget=int(effort))
    if effort.upper() not in types.ThinkingLevel.__members__:
        raise InputError(f"{settings.spec}: reasoning_effort is low, medium, high or a count of tokens")
    return types.ThinkingConfig(thinking_level=types.ThinkingLevel[effort.upper()])


def _read(response: types.GenerateContentResponse) -> Reply:
    candidate = response.candidates[0] if response.candidates else types.Candidate()
    parts = (candidate.content and candidate.content.parts) or []
    text = "".join(part.text for part in parts if part.text and not part.thought)
    reason = candidate.finish_reason.name if candidate.finish_reason else "no finish reason"
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        status, detail = "blocked", response.prompt_feedback.block_reason.name
    elif reason == "STOP" or not response.candidates:
        status, detail = "complete", ""
    else:
        status, detail = "blocked" if _BLOCKED.search(reason) else "cut_off", reason
    usage = response.usage_metadata or types.GenerateContentResponseUsageMetadata()
    output = (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0)
    return Reply(text, status, detail, usage.prompt_token_count, output, usage.cached_content_token_count)
