"""From the text of a user's columns to values."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from typing import Any

from aeaccel import Table
from aeaccel_kernels.readers.roles import UNIT_IN_NAME, UNITS

# Also "4k" and "1 024", which must be refused rather than taken for labels.
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,\s]*(e[+-]?\d+|[kmg]i?b?)?", re.IGNORECASE)
# What `Table.integers` must judge: "1.024" may be a thousand.
_WHOLE = re.compile(r"[+-]?(\d+([.,]0+)?|[1-9]\d{0,2}([.,]\d{3})+)")
_FAILED = re.compile(
    r"|\+?inf(inity)?|∞|-?nan|#?n/?a|none|null|-+|oom|error|fail(ed)?|timeout|#(num|value|div/0)!",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(rf"(.*\d)\s*({'|'.join(UNITS)})")
DTYPE_ALIASES = {"fp16": "float16", "f16": "float16", "half": "float16", "bf16": "bfloat16"}
DTYPE_ALIASES |= {"fp32": "float32", "f32": "float32", "fp64": "float64", "f64": "float64"}
_TRUTH = {"true": True, "false": False}
# Validation cases are drawn from the train half.
_SPLITS = {"train": "train", "test": "test", "val": "train", "validation": "train"}


def mapped(table: Table, name: str, change: Callable[[str], Any]) -> list[Any]:
    """A function of each cell, called once for each distinct one."""
    changed = {cell: change(cell) for cell in dict.fromkeys(table.columns[name])}
    return [changed[cell] for cell in table.columns[name]]


def plain(value: Any) -> Any:
    """A value for comparing: `torch.Float16` and `fp16` are `float16`."""
    if not isinstance(value, str):
        return value
    name = value.lower().removeprefix("torch.")
    return DTYPE_ALIASES.get(name, name)


def replaced(table: Table, name: str, cells: list[str]) -> Table:
    return dataclasses.replace(table, columns=table.columns | {name: cells})


def subset(table: Table, names: list[str], rows: list[int]) -> Table:
    columns = {name: [table.columns[name][row] for row in rows] for name in names}
    return dataclasses.replace(table, columns=columns, lines=[table.lines[row] for row in rows])


def values(table: Table, name: str) -> list[Any]:
    """A problem or config column as whole numbers, numbers, booleans or text."""
    cells = dict.fromkeys(table.columns[name])
    numeric = any(map(_NUMBER.fullmatch, cells))
    if unset := [cell for cell in cells if not cell or (numeric and cell.lower() == "none")]:
        raise table.error(
            table.columns[name].index(unset[0]),
            f"{table.spelling[name]} is {unset[0] or 'empty'}. Write the value in effect, or 0 for none.",
        )
    if all(cell.lower() in _TRUTH for cell in cells):
        return mapped(table, name, lambda cell: _TRUTH[cell.lower()])
    if all(map(_WHOLE.fullmatch, cells)):
        return table.integers(name)
    if numeric:
        numbers = table.floats(name)
        return table.integers(name) if all(map(float.is_integer, numbers)) else numbers
    first: dict[str, str] = {}
    return mapped(table, name, lambda cell: first.setdefault(plain(cell), cell))


def times(table: Table, name: str, unit_column: str | None) -> list[float | None]:
    """Milliseconds, or None for a failure. A cell's own unit wins, then its row's, then the header's."""

    def parts(cell: str) -> tuple[str, str]:
        found = _WITH_UNIT.fullmatch(cell.lower())
        return (found[1], found[2]) if found else ("" if _FAILED.fullmatch(cell) else cell, "")

    texts, units = map(list, zip(*mapped(table, name, parts), strict=True))
    header = UNIT_IN_NAME.search(name)
    # Only ratios of times count, so a column that names no unit anywhere can have any.
    default = header[1] if header else "" if unit_column or any(units) else "ms"
    by_row = mapped(table, unit_column, str.lower) if unit_column else [""] * len(table)
    numbers = replaced(table, name, texts).floats(name, empty=0.0)
    found: list[float | None] = []
    for row, (text, number) in enumerate(zip(texts, numbers, strict=True)):
        unit = units[row] or by_row[row] or default
        if text and number <= 0:
            raise table.error(
                row, f"a time of {text} is not above 0. Give it more digits, or leave a failed cell empty."
            )
        if text and unit not in UNITS:
            raise table.error(row, f"the time {text} needs a unit, as in other rows: s, ms, us or ns")
        found.append(number * UNITS[unit] if text else None)
    return found


def splits(table: Table, name: str) -> list[str]:
    found = mapped(table, name, lambda cell: _SPLITS.get(cell.lower()))
    if None in found:
        row = found.index(None)
        raise table.error(row, f"split is {table.columns[name][row][:40]!r}, not train or test")
    return found


def weights(table: Table, name: str) -> list[float]:
    whole = all(map(_WHOLE.fullmatch, set(table.columns[name])))
    found = list(map(float, table.integers(name))) if whole else table.floats(name)
    if min(found) < 0:
        raise table.error(found.index(min(found)), f"{table.spelling[name]} is below 0")
    return found
