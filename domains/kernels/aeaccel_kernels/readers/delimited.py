"""A user's own table: one row for each measurement, with any problem and config columns."""

from __future__ import annotations

import itertools
import re
from pathlib import Path
from typing import Any

from aeaccel import InputError, Table, read_table
from aeaccel_kernels.readers import cells
from aeaccel_kernels.readers.roles import TIME, Roles, roles
from aeaccel_kernels.readers.rows import Columns, Row, Rows, Values

_LIBRARIES = {
    "library",
    "extern",
    "cublas",
    "cublaslt",
    "cudnn",
    "rocblas",
    "hipblaslt",
    "torch",
    "aten",
    "xla",
}
_PASSED = {"ok", "pass", "passed", "success", "true", "yes"}
_NO_ERROR = re.compile(r"|none|null|ok|false|no|-+|n/a|nan|[+-]?[\d.,]+(e[+-]?\d+)?", re.IGNORECASE)


def read(path: Path, columns: Columns) -> Rows:
    try:
        table = read_table(path, [columns.time] if columns.time else {"times": TIME})
    except InputError as error:
        if not str(error).startswith(f"{path}: no column"):
            raise
        # No row names the time. Take the first for the header, so that the refusal can list its columns.
        table = read_table(path, {"a name": re.compile(".+")})
    return rows_of(table, columns)


def rows_of(table: Table, columns: Columns) -> Rows:
    found = roles(table, columns)
    special = {role: names[0] for role, names in found.special.items() if names}
    device = _device(table, special)
    ours, library = _kinds(table, special.get("impl"))
    if len(ours) + len(library) < len(table):
        table = cells.subset(table, list(table.columns), sorted(ours + library))
        ours, _ = _kinds(table, special.get("impl"))
    configs = dict(zip(ours, _tuples(cells.subset(table, found.config, ours), found.config), strict=True))
    times = _times(table, found, special.get("unit"))
    notes = [f"Ignored columns: {', '.join(map(table.spelling.__getitem__, found.ignored))}."] * bool(
        found.ignored
    )
    if failed := times.count(None):
        notes.append(f"{failed} of {len(times)} rows failed or have no time.")
    rows = map(
        Row,
        _tuples(table, found.problem),
        map(configs.get, itertools.count()),
        times,
        cells.splits(table, special["split"]) if "split" in special else itertools.repeat(""),
        cells.weights(table, special["weight"]) if "weight" in special else itertools.repeat(1.0),
        table.lines,
    )
    problem, config = ([table.spelling[name] for name in names] for names in (found.problem, found.config))
    return Rows(problem, config, rows, device, notes=notes)


def _tuples(table: Table, names: list[str]) -> list[Values]:
    known: dict[Values, Values] = {}
    rows = zip(*(cells.values(table, name) for name in names), strict=True)
    return [known.setdefault(row, row) for row in rows]


def _kinds(table: Table, impl: str | None) -> tuple[list[int], list[int]]:
    """The rows of the kernel, and those of the library."""
    if not impl:
        return list(range(len(table))), []
    names = cells.mapped(table, impl, str.lower)
    others = sorted(set(names) - _LIBRARIES)
    # A sweep's table also has configs that someone else chose.
    kernel = ["kernel"] if "kernel" in others else others
    if len(kernel) != 1 or len(set(names) & _LIBRARIES) > 1:
        raise InputError(
            f"{table.path}: {table.spelling[impl]} must name one kernel and at most one library, but has "
            f"{', '.join(sorted(set(names))[:8])}. Remove rows, or list it in --config-columns."
        )
    ours = [row for row, name in enumerate(names) if name == kernel[0]]
    return ours, [row for row, name in enumerate(names) if name in _LIBRARIES]


def _times(table: Table, found: Roles, unit: str | None) -> list[float | None]:
    """A wrong result is often a fast one, so a row that did not pass has no time."""
    texts = table.columns[found.time]
    for name in found.special["outcome"]:
        outcomes = cells.mapped(table, name, str.lower)
        if name != "correct" and {"0", "1"} <= set(outcomes):
            raise table.error(
                outcomes.index("1"),
                f"{table.spelling[name]} is 1, which may mean passed or failed. Write ok.",
            )
        # Otherwise a status is an exit code. An empty cell passes only where none says that it did.
        good = (_PASSED | {"1" if name == "correct" else "0"}) & set(outcomes) or {""}
        texts = [text if outcome in good else "" for text, outcome in zip(texts, outcomes, strict=True)]
        if not any(texts):
            raise InputError(f"{table.path}: no row with a time has {table.spelling[name]} ok or true.")
    if "error" in found.ignored:  # A number there is an accuracy; a text is a failure's message.
        sound = cells.mapped(table, "error", _NO_ERROR.fullmatch)
        texts = [text if fine else "" for text, fine in zip(texts, sound, strict=True)]
    return cells.times(cells.replaced(table, found.time, texts), found.time, unit)


def _device(table: Table, special: dict[str, str]) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    for fact in sorted({"name", "sm_count"} & special.keys()):
        name = special[fact]
        column: list[Any] = (
            table.integers(name) if fact == "sm_count" else cells.mapped(table, name, str.upper)
        )
        if other := [row for row, value in enumerate(column) if value != column[0]]:
            raise table.error(
                other[0],
                f"{table.spelling[name]} changes here, but a heuristic is for one device. Split the table.",
            )
        facts[fact] = column[0]
    return facts
