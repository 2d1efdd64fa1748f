"""What the two HTTP back ends share: keys, the connection pool, and the meaning of a status."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2

from aeaccel.errors import InputError
from aeaccel.models import secrets
from aeaccel.models.protocol import CallError, Fatal, Rejected, Transient, Unreachable
from aeaccel.models.settings import ModelSettings

TIMEOUT = httpx2.Timeout(None, connect=20)
"""The ensemble sets the deadline of the whole call."""

_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|(invalid|incorrect).api.key", re.I)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')


def find_key(settings: ModelSettings, *usual: str) -> str | None:
    """The configured key, or else the first of the `usual` environment variables that is set."""
    names = (settings.api_key_env,) if settings.api_key_env else usual
    given = settings.api_key.get_secret_value() if settings.api_key else ""
    key = next(filter(None, (value.strip() for value in (given, *map(os.environ.get, names)) if value)), None)
    if key is None and settings.api_key_env:
        raise InputError(f"{settings.spec}: no key. Set {settings.api_key_env}, which api_key_env names.")
    if key and not re.fullmatch(r"[ -~]+", key):
        raise InputError(f"{settings.spec}: the key holds a line break or a character beyond ASCII")
    secrets.register(key or "")
    return key


def connect() -> httpx2.AsyncClient:
    """A pool as wide as the run's concurrency. It follows no redirect, which could carry a key elsewhere."""
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
    return httpx2.AsyncClient(limits=limits, timeout=TIMEOUT, follow_redirects=False)


def transport_error(error: BaseException) -> Transient:
    cause = f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.UnsupportedProtocol):
        return Unreachable(f"cannot connect ({cause})")
    return Transient(f"the connection failed ({cause})")


def status_error(response: httpx2.Response, key_hint: str) -> CallError:
    code, body = response.status_code, response.text
    cause = f"HTTP {code}: {_message(response)}"
    if code in (401, 403) or (code == 400 and _BAD_KEY.search(body)):
        return Fatal(f"access was refused. {key_hint} {cause}")
    if code == 402 or "insufficient_quota" in body:
        return Fatal(f"the account has no credit. {cause}")
    if code in (404, 405) or code < 400:
        return Fatal(f"no such model at this address. Check its name, and the URL's /v1. {cause}")
    if code in (408, 409, 425, 429) or code >= 500:
        return Transient(cause, _retry_after(response))
    return Rejected(cause)


def _message(response: httpx2.Response) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(response.json()["error"]["message"])
    return response.text


def _retry_after(response: httpx2.Response) -> float:
    """Retry-After holds seconds or a date. Gemini puts its delay in the body instead."""
    header = response.headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d*)?", header):
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return float(found[1]) if (found := _RETRY_DELAY.search(response.text)) else 0.0
