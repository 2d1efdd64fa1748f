"""How often each shape occurs, from a file of shapes with counts."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from pathlib import Path

from aeaccel import InputError, Table, read_table
from aeaccel_kernels.kernel import Problem
from aeaccel_kernels.readers import cells

COUNTS = ("count", "counts", "calls", "weight", "frequency")


def _read(path: Path, columns: list[str]) -> Table:
    """The header has the first of the problem's columns that is not the dtype."""
    return read_table(path, [name for name in columns if "dtype" not in name.lower()][:1] or columns)


def shape_weights(path: Path, problems: Sequence[Problem]) -> tuple[list[float], list[str]]:
    """Each problem's weight, and notes on what the file has that was not used.

    A row counts once, unless a column says how often. The file may lack some of the problem's columns: the
    problems that match a row then share its count.
    """
    table = _read(path, list(problems[0]))
    keys = {name: key for name in problems[0] if (key := table.find(name))}
    counted = [name for name in COUNTS if name in table.columns and name not in keys.values()]
    if len(counted) > 1:
        raise InputError(f"{path}: both {counted[0]} and {counted[1]} could be the count. Keep one.")
    counts = cells.weights(table, counted[0]) if counted else [1.0] * len(table)
    totals: dict[tuple[object, ...], float] = collections.defaultdict(float)
    for row, count in zip(
        zip(*(cells.values(table, key) for key in keys.values()), strict=True), counts, strict=True
    ):
        totals[tuple(map(cells.plain, row))] += count
    shapes = [tuple(cells.plain(problem[name]) for name in keys) for problem in problems]
    matches = collections.Counter(shapes)
    absent = [count for shape, count in totals.items() if shape not in matches]
    weights = [totals.get(shape, 0.0) / matches[shape] for shape in shapes]
    if not any(weights):
        raise InputError(f"{path}: none of its shapes is in the table with a count above 0.")
    notes = []
    if absent:
        notes.append(
            f"{len(absent)} of the {len(totals)} shapes in {path.name} "
            f"({100 * sum(absent) / sum(counts):.3g}% of the calls) have no timings here, and do not count."
        )
    if not counted and len(table.columns) > len(keys):
        notes.append(f"No column of {path.name} is named count, so each row counts once.")
    return weights, notes
