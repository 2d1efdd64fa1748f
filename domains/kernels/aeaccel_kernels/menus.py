"""A timing table as a tuner sees it: for each problem, the configs that have a time."""

from __future__ import annotations

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aeaccel import read_table
from aeaccel_kernels.table import KERNEL, LIBRARY, embedded_table, read_timings


@dataclass(frozen=True)
class Menu:
    """One problem, and its configs in a fixed order with their times in milliseconds."""

    problem: dict[str, Any]
    configs: list[dict[str, Any]]
    times: list[float]
    split: str
    family: str
    weight: float = 1.0
    library_time: float | None = None


@dataclass(frozen=True)
class Menus:
    """`device` holds `sm_count` and `shared_bytes`, and whatever else the table says."""

    name: str
    menus: list[Menu]
    problem_columns: list[str]
    config_columns: list[str]
    device: dict[str, Any]
    path: Path


def load_menus(table: str | Path, dtype: str | None = None) -> Menus:
    """Read a table, or an embedded one by its kernel's name. `dtype` keeps some, as in "float16,bfloat16"."""
    device: dict[str, Any] = {"sm_count": 132, "shared_bytes": 232_448}
    if path := embedded_table(str(table)):
        timings = read_timings(path)
        problem, config = list(timings.header.problem), list(timings.header.config)
        family = ["n", "k"] if "k" in problem else ["q_heads", "kv_heads", "head_dim"]
        rows = [
            (c.problem, c.config, c.time_ms, c.split) for c in timings.cells if c.impl in (KERNEL, LIBRARY)
        ]
    else:
        path = Path(table)
        read = read_table(path, ["time_ms"])
        names = list(read.columns)
        problem = [n for n in names[: names.index("impl")] if n not in ("split", "suite")]
        config = names[names.index("impl") + 1 : names.index("time_ms")]
        family = ["m", "n", "k"] if "k" in problem else ["b", "h", "m", "n"]
        cells = {n: read.columns[n] if "dtype" in n else read.integers(n) for n in problem + config}
        rows = [
            (
                {n: cells[n][at] for n in problem},
                {n: cells[n][at] for n in config} if read.columns["impl"][at] == "triton" else None,
                float(read.columns["time_ms"][at]),
                read.columns["split"][at],
            )
            for at in range(len(read))
        ]
    found: dict[Any, dict[Any, list[float]]] = defaultdict(lambda: defaultdict(list))
    for shape, choice, time, split in rows:
        if time and math.isfinite(time) and (not dtype or shape["dtype"] in dtype.split(",")):
            found[tuple(shape.values()), split][tuple(choice.values()) if choice else ()].append(time)
    menus = []
    for (values, split), times in found.items():
        named, library = dict(zip(problem, values, strict=True)), times.pop((), None)
        menus.append(
            Menu(
                named,
                [dict(zip(config, key, strict=True)) for key in sorted(times)],
                [statistics.median(times[key]) for key in sorted(times)],
                split,
                "x".join(map(str, sorted(named[n] for n in family))),
                library_time=statistics.median(library) if library else None,
            )
        )
    return Menus(path.name.partition(".")[0], menus, problem, config, device, path)
