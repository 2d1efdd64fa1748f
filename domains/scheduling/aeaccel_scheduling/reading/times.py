"""When pods start and end."""

from __future__ import annotations

import math
import re
from datetime import UTC, datetime

import numpy as np

from aeaccel import InputError, Table
from aeaccel_scheduling.reading.columns import DURATION, END, START, Column, matching
from aeaccel_scheduling.trace import Floats

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ADVICE = "Save times as numbers, or as ISO dates such as 2026-03-01 10:00."


def read_times(jobs: Table, unread: list[str]) -> tuple[Floats | None, str]:
    """[pod]: its start and end; and a note on where they came from. `unread` are other columns of numbers."""
    start = matching(jobs, START[0]) or matching(jobs, START[1])
    end, duration = matching(jobs, END), matching(jobs, DURATION)
    if not start:
        if end or duration:
            raise InputError(f"{jobs.path}: it has {end or duration}, but no column named start")
        return None, "it has no start column, so pods come in the list's order and never leave"
    starts = _moments(jobs, start, None)
    if end:
        ends = _moments(jobs, end, math.inf)
        if np.isfinite(ends).any() and _has_dates(jobs, start) != _has_dates(jobs, end):
            raise InputError(f"{jobs.path}: {start} and {end} must both be numbers, or both dates")
        Column(jobs, end).check(
            ends < starts, f"that is before its {start}. Leave it empty if the pod stays."
        )
    elif duration:
        # 0.1 + 0.2 must not outlast 0.3.
        starts, ends = starts.round(9), (starts + Column(jobs, duration).amounts(empty=math.inf)).round(9)
    elif unread:
        raise InputError(
            f"{jobs.path}: it has {start}, but no column named end or duration. Rename {unread[0]} if it "
            "is one, or add an empty end if pods never leave."
        )
    else:
        ends = np.full(len(jobs), math.inf)
    leaving = f"{np.count_nonzero(np.isfinite(ends)):,} of {len(ends):,} rows leave"
    columns = " and ".join(filter(None, [start, end or duration]))
    return np.column_stack([starts, ends]), f"times are from {columns}; {leaving}"


def _has_dates(table: Table, name: str) -> bool:
    return bool(_DATE.match(max(table.columns[name], key=bool)))


def _moments(table: Table, name: str, empty: float | None) -> Floats:
    """Numbers in any one unit, or ISO dates as seconds."""
    cells = table.columns[name]
    if not _has_dates(table, name):
        try:
            return np.array(table.floats(name, empty))
        except InputError as error:
            raise InputError(f"{str(error).rstrip('.')}. {_ADVICE}") from None
    seconds = {} if empty is None else {"": empty}
    for cell in [cell for cell in dict.fromkeys(cells) if cell not in seconds]:
        try:
            moment = datetime.fromisoformat(cell)
        except ValueError:
            raise table.error(cells.index(cell), f"{name} is {cell[:40]!r}, not a date. {_ADVICE}") from None
        seconds[cell] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return np.array([seconds[cell] for cell in cells])
