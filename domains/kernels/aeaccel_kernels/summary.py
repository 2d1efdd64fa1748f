"""What a table holds, in a few figures."""

from __future__ import annotations

import collections
import statistics
from collections.abc import Iterable, Iterator
from typing import Any

from aeaccel_kernels.table import KERNEL, Cell, Timings


def best_times(cells: Iterable[Cell], impl: str = KERNEL) -> dict[Any, float]:
    """The fastest time of one `impl` for each problem on which it has any."""
    best: dict[Any, float] = {}
    for cell in cells:
        if cell.impl == impl and cell.time_ms is not None:
            problem = frozenset(cell.problem.items())
            best[problem] = min(cell.time_ms, best.get(problem, cell.time_ms))
    return best


def speed(cells: list[Cell], impl: str) -> dict[str, Any]:
    """The geometric mean of the best config's time over this `impl`'s. Above 1, `impl` is the faster."""
    ours, theirs = best_times(cells), best_times(cells, impl)
    ratios = [ours[problem] / ms for problem, ms in theirs.items() if problem in ours]
    return {"problems": len(ratios), "speed": statistics.geometric_mean(ratios) if ratios else None}


def count_outcomes(cells: list[Cell]) -> dict[str, Any]:
    causes = collections.Counter((cell.outcome.value, cell.cause) for cell in cells if cell.cause)
    return {
        "outcomes": dict(collections.Counter(cell.outcome.value for cell in cells)),
        "failures": [
            {"cells": count, "outcome": outcome, "cause": cause}
            for (outcome, cause), count in causes.most_common(8)
        ],
    }


def summarise_table(timings: Timings) -> dict[str, Any]:
    header, cells = timings.header, timings.cells
    splits = {frozenset(cell.problem.items()): cell.split for cell in cells}
    noise = [cell.noise for cell in cells if cell.noise is not None]
    return {
        "kernel": header.kernel,
        "device": header.device.name,
        "compiler": header.compiler,
        "problems": dict(collections.Counter(splits.values())),
        "configs": len({cell.key[2] for cell in cells if cell.impl == KERNEL}),
        "median_noise": statistics.median(noise) if noise else None,
        "others": {impl: speed(cells, impl) for impl in sorted({cell.impl for cell in cells} - {KERNEL})},
        **count_outcomes(cells),
    }


def lines(summary: dict[str, Any]) -> Iterator[str]:
    """A summary as text."""
    for name, value in summary.items():
        if name == "failures":
            yield from (f"  {each['cells']} {each['outcome']}: {each['cause']}" for each in value)
        elif name == "others":
            for impl, each in value.items():
                if each["speed"]:
                    yield f"{impl}: {each['speed']:.3f} of the best speed, on {each['problems']} problems"
        elif isinstance(value, dict):
            yield f"{name}: {', '.join(f'{count} {kind}' for kind, count in value.items()) or 'none'}"
        elif value is not None:
            yield f"{name.replace('_', ' ')}: {value:{'.2%' if name == 'median_noise' else ''}}"
