"""Keeping keys out of everything that is stored, shown or sent on."""

from __future__ import annotations

import os
import re
from functools import cache

MASK = "[redacted]"

_SECRET_NAME = re.compile(r"(KEYS?|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|_PASS|_AUTH|_PAT)(_|\d*$)", re.I)
# Masking `priority` because of SORT_KEY=priority would damage programs, and no key looks like these.
_HARMLESS = re.compile(r".{0,7}|[A-Za-z_]{0,15}|\d{0,15}")
_KEY_SHAPED = re.compile(
    r"\bsk-[\w-]{16,}|\bAIza[\w-]{30,}|://[^/\s:@]+:[^/\s@$]+@"
    r"|(?i:bearer\s+|(?:api[-_]?key|[-_]token|secret|password|[-?&]key)['\"]?[=:\s]\s*['\"]?)(?=[\w.-]*\d)\w[\w.-]{11,}"
)

_configured: set[str] = set()


def register(key: str) -> None:
    """Mask `key` from now on, unless it is a stand-in as short as `EMPTY`."""
    if len(key) >= 8:
        _configured.add(key)


def redact(text: str) -> str:
    """Mask every configured key, and the values of environment variables that are named like secrets."""
    values = [os.environ[name].strip() for name in os.environ if _is_secret_name(name)]
    found = [value for value in values if value in text and not _is_harmless(value)]
    found += [key for key in _configured if key in text]
    for secret in sorted(found, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def holds_secret(text: str) -> bool:
    """Whether `text` has a known secret in it, or something written as keys are."""
    return redact(text) != text or _KEY_SHAPED.search(text) is not None


def _is_harmless(value: str) -> bool:
    return bool(_HARMLESS.fullmatch(value)) or (value.startswith("/") and os.access(value, os.F_OK))


@cache
def _is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None
