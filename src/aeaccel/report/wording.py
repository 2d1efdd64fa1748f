"""Making text fit to be shown: with no key and no control character in it, and of bounded length."""

from __future__ import annotations

from aeaccel.cli.output import as_text
from aeaccel.models.secrets import MASK, holds_secret, redact

MAX_LINE = 1000
_KEY_ROOM = 500
"""A line is screened this far past its cut, so that the cut cannot leave half a key unrecognised."""


def shown(text: str) -> str:
    """The reader's environment may lack the run's keys, so a line that merely looks like one goes too."""
    lines = [line[: MAX_LINE + _KEY_ROOM] for line in redact(text).split("\n")]
    if holds_secret("\n".join(lines)):
        lines = [line[: line.startswith(("+", "-"))] + MASK if holds_secret(line) else line for line in lines]
    return as_text("\n".join(line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]}…" for line in lines))


def brief(text: str, limit: int) -> str:
    """The start of `shown(text)`."""
    whole = shown(redact(text)[: limit + _KEY_ROOM])
    return whole if len(whole) <= limit and len(text) <= limit + _KEY_ROOM else f"{whole[:limit]}…"


def figure(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e5 <= abs(value) < 1e12 else f"{value + 0.0:.6g}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def signed(value: float) -> str:
    return f"{value:+,.0f}" if 100 <= abs(value) < 1e9 else f"{value:+.3g}"
