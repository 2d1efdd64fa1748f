"""A timing table as a tuner sees it: for each problem, the configs that have a time."""

from __future__ import annotations

import re
import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from aeaccel import InputError, split_names
from aeaccel_kernels import splits
from aeaccel_kernels.device import device_facts
from aeaccel_kernels.readers import Columns, Rows, read_rows
from aeaccel_kernels.readers.cells import plain
from aeaccel_kernels.readers.rows import Values
from aeaccel_kernels.shapes import MAX_SHAPES
from aeaccel_kernels.table import embedded_table
from aeaccel_kernels.traffic import shape_weights

_SIZE = re.compile(
    r"(size_|dim_)?[mnk](_size|_dim)?|batch(_size)?|(n_|num_)?(rows|cols)|seq_?(len)?_?(q|kv?)?", re.I
)


@dataclass(frozen=True)
class Menu:
    """One problem, and its configs with their times in milliseconds.

    The configs are sorted, so that their order says nothing of their times. Related shapes share `family`.
    """

    problem: dict[str, Any]
    configs: list[dict[str, Any]]
    times: list[float]
    split: str
    family: str
    weight: float = 1.0
    library_time: float | None = None


@dataclass(frozen=True)
class Menus:
    """`device` holds `sm_count` and `shared_bytes`, and whatever else the table says.

    `notes` tell the user what was assumed or left out. `guessed` names the facts that nothing bears out.
    """

    name: str
    menus: list[Menu]
    problem_columns: list[str]
    config_columns: list[str]
    device: dict[str, Any]
    path: Path
    notes: Sequence[str] = ()
    guessed: Collection[str] = ()
    method: str = ""


@dataclass
class _Measured:
    """One problem's rows. The library's times are under None."""

    split: str
    weight: float
    times: dict[Values | None, list[float]] = field(default_factory=dict)


def load_menus(
    table: str | Path,
    dtype: str | None = None,
    *,
    columns: Columns | None = None,
    family: Sequence[str] = (),
    shapes: Path | None = None,
    sm_count: int | None = None,
    shared_bytes: int | None = None,
) -> Menus:
    """Read a timing table of any kind, or an embedded one by its kernel's name.

    `dtype` keeps some problems, as in "float16,bfloat16". `shapes` keeps and weighs those that it lists.
    """
    path = embedded_table(str(table)) or Path(table)
    rows = read_rows(path, columns or Columns())
    device, notes, guessed = device_facts(path, rows.device, sm_count, shared_bytes)
    notes += rows.notes
    measured = _gather(path, rows)
    if dtype:
        measured = _of_dtype(path, measured, rows.problem_columns, dtype, notes)
    measured = _with_work(measured, rows.problem_columns, notes)
    measured = _with_a_choice(path, measured, notes)
    problems = [dict(zip(rows.problem_columns, values, strict=True)) for values in measured]
    weights = [each.weight for each in measured.values()]
    if shapes:
        weights, more = shape_weights(shapes, problems)
        notes += more
    kept = [
        (p, m, weight) for p, m, weight in zip(problems, measured.values(), weights, strict=True) if weight
    ]
    if not kept:
        raise InputError(f"{path}: every weight is 0.")
    related = [_column(path, rows.problem_columns, name) for name in family] or rows.family
    menus = _menus(kept, rows.config_columns, related)
    sides = {(menu.family, menu.split) for menu in menus}
    if across := len(sides) - len(dict(sides)):
        notes.append(
            f"The table's split divides {across} families of related shapes, which flatters the score."
        )
    if all(menu.split == "train" for menu in menus):
        notes.append("No shape is in the test half, so there will be no held-out score.")
    name = path.name.partition(".")[0]
    return Menus(
        name, menus, rows.problem_columns, rows.config_columns, device, path, notes, guessed, rows.method
    )


def _gather(path: Path, rows: Rows) -> dict[Values, _Measured]:
    measured: dict[Values, _Measured] = {}
    for problem, config, time, split, weight, line in rows.rows:
        if not (each := measured.get(problem)):
            each = measured[problem] = _Measured(split, weight)
            if len(measured) > MAX_SHAPES:
                raise InputError(f"{path}: more than the limit of {MAX_SHAPES:,} distinct problems")
        if split != each.split or weight != each.weight:
            what = "split" if split != each.split else "weight"
            raise InputError(
                f"{path}{f', line {line}' if line else ''}: an earlier row of this problem has another {what}"
            )
        if time is not None:
            each.times.setdefault(config, []).append(time)
    return measured


def _column(path: Path, columns: list[str], wanted: str) -> str:
    for name in columns:
        if name.lower() == wanted.lower():
            return name
    raise InputError(f"{path}: its problems have no column {wanted}, only {', '.join(columns)}.")


def _of_dtype(
    path: Path, measured: dict[Values, _Measured], columns: list[str], dtype: str, notes: list[str]
) -> dict[Values, _Measured]:
    at = columns.index(_column(path, columns, "dtype"))
    wanted = set(map(plain, split_names(dtype)))
    present = {plain(str(problem[at])) for problem in measured}
    if not wanted & present or wanted - present - {"float16", "bfloat16", "float32", "tf32"}:
        absent = ", ".join(sorted(wanted - present))
        raise InputError(f"{path}: no problem has the dtype {absent}. It has: {', '.join(sorted(present))}.")
    if others := present - wanted:
        notes.append(f"Problems in {', '.join(sorted(others))} are left out.")
    return {problem: each for problem, each in measured.items() if plain(str(problem[at])) in wanted}


def _with_work(
    measured: dict[Values, _Measured], columns: list[str], notes: list[str]
) -> dict[Values, _Measured]:
    """An empty problem, as an idle expert gives, times only the launch and would mislead the search."""
    sizes = [at for at, name in enumerate(columns) if _SIZE.fullmatch(name)]
    kept = {problem: each for problem, each in measured.items() if all(problem[at] != 0 for at in sizes)}
    if kept and len(kept) < len(measured):
        notes.append(f"{len(measured) - len(kept)} problems with a size of 0 are left out.")
    return kept or measured


def _with_a_choice(
    path: Path, measured: dict[Values, _Measured], notes: list[str]
) -> dict[Values, _Measured]:
    """With one timed config, any heuristic would score 1."""
    kept = {problem: each for problem, each in measured.items() if len(each.times.keys() - {None}) > 1}
    if not kept:
        raise InputError(
            f"{path}: no problem has times for two configs. The table needs a row for each config that was "
            "tried, and --problem-columns may list only what describes the problem."
        )
    if len(kept) < len(measured):
        notes.append(f"{len(measured) - len(kept)} problems with fewer than two timed configs are left out.")
    return kept


def _menus(
    kept: list[tuple[dict[str, Any], _Measured, float]], columns: list[str], related: Sequence[str]
) -> list[Menu]:
    """Sorted, so that the rows' order has no effect. Equal configs are one object, to keep a task small."""
    kept = sorted(kept, key=lambda item: tuple(item[0].values()))
    families = splits.families([problem for problem, _, _ in kept], related)
    shared: dict[Values, dict[str, Any]] = {}
    menus = []
    for (problem, each, weight), family, side in zip(kept, families, splits.halves(families), strict=True):
        keys = sorted(key for key in each.times if key is not None)
        shared.update((key, dict(zip(columns, key, strict=True))) for key in keys if key not in shared)
        times = [statistics.median(each.times[key]) for key in keys]
        library = statistics.median(each.times[None]) if None in each.times else None
        menus.append(
            Menu(problem, [shared[key] for key in keys], times, each.split or side, family, weight, library)
        )
    return menus
