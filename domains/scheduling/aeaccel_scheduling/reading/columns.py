"""Columns of numbers, whose errors name their line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aeaccel import InputError, Table
from aeaccel_scheduling.trace import Floats

COUNT = ("count", "machines", "replicas")
_WHEN = r"(_?(time|timestamp|ts|at|date))?(_(s|sec|seconds))?"
START = (
    re.compile(rf"(start(ed)?|begin){_WHEN}"),
    re.compile(rf"(arriv(al|ed)|creat(ion|ed)|submit(ted)?){_WHEN}"),
)
"""The first that a file has is when a pod starts."""
END = re.compile(rf"(end(ed)?|stop(ped)?|finish(ed)?|departure|delet(ion|ed)|complet(ion|ed)){_WHEN}")
DURATION = re.compile(rf"(duration|life_?time|run_?time|elapsed){_WHEN}")
_LABEL = re.compile(
    r"(.*_)?(id|name|index|sn|model|type|zone|rack|region|cluster|year|priority|qos|user|time)|unnamed.*"
)


class Column(NamedTuple):
    table: Table
    name: str
    per_unit: int | None = 1

    def amounts(self, empty: float | None = None) -> Floats:
        values = np.array(self.table.floats(self.name, empty))
        self.check(values < 0, "it must not be negative")
        return values

    def check(self, wrong: NDArray[np.bool_], cause: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            raise self.table.error(
                row, f"{self.name} is {self.table.columns[self.name][row] or 'empty'}; {cause}"
            )


def column_among(table: Table, names: Sequence[str]) -> str | None:
    found = [name for name in names if name in table.columns]
    if len(found) > 1:
        raise InputError(f"{table.path}: the columns {found[0]} and {found[1]} mean the same. Remove one.")
    return found[0] if found else None


def is_whole(values: Floats) -> NDArray[np.bool_]:
    return np.isclose(values, np.rint(values), rtol=1e-13, atol=0)


def matching(table: Table, pattern: re.Pattern[str]) -> str | None:
    return column_among(table, list(filter(pattern.fullmatch, table.columns)))


def figures(table: Table) -> list[str]:
    """The columns that hold numbers or dates, and are no usual label."""
    return [
        name
        for name, cells in table.columns.items()
        if name not in COUNT
        and not any(pattern.fullmatch(name) for pattern in (_LABEL, *START, END, DURATION))
        and any(re.match(r"[-+.]?\d", cell) for cell in set(cells[:1000]))
    ]
