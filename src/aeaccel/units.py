"""Durations and lists as people write them."""

from __future__ import annotations

import re
from collections.abc import Iterable

from aeaccel.errors import InputError

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d*)?|\.\d+)\s*(ms|sec|s|min|m|h|d|$)\s*"


def parse_duration(value: object) -> float:
    """Seconds in `90`, `90s`, `5m`, `1h30m` or `500ms`. Raises `ValueError` for anything else."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    text = str(value).strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError(f"{value!r} is not a duration such as 90s, 5m or 1h30m")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, text))


def option_seconds(option: str, value: object, *, allow_zero: bool = False) -> float:
    """The duration that a user gave for `option`. Raises an `InputError` that names the option."""
    try:
        seconds = parse_duration(value)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
    if not (seconds > 0 or (allow_zero and seconds == 0)):
        raise InputError(
            f"{option} must {'not be negative' if allow_zero else 'be above 0'}, and it is {value}"
        )
    return seconds


def split_names(value: str | Iterable[str] | None) -> list[str]:
    """The names in `"a, b"` or `["a,b", "c"]`, stripped, less the empty ones."""
    joined = value if isinstance(value, str) else ",".join(value or ())
    return [name.strip() for name in joined.split(",") if name.strip()]
