"""What every reader gives: one row for each measurement."""

from __future__ import annotations

import gzip
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from aeaccel import InputError

Values = tuple[Any, ...]


@dataclass(frozen=True)
class Columns:
    """What the user says of a table's columns. The rest is inferred from their names."""

    problem: Sequence[str] = ()
    config: Sequence[str] = ()
    time: str | None = None


class Row(NamedTuple):
    problem: Values
    config: Values | None  # None is the library's call.
    time_ms: float | None  # None is a failure.
    split: str  # Empty if the table has none.
    weight: float
    line: int | None


@dataclass(frozen=True)
class Rows:
    problem_columns: list[str]
    config_columns: list[str]
    rows: Iterable[Row]
    device: dict[str, Any] = field(default_factory=dict)
    family: Sequence[str] = ()
    """The kernel's own `family`, if the table records it."""
    notes: Sequence[str] = ()
    method: str = ""
    """How the times were taken, if that is known."""


def first_line(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.readline(1 << 16).decode("utf-8-sig", errors="replace")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
