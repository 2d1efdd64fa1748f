"""Durations as people write them."""

from __future__ import annotations

import re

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
