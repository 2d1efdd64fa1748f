"""Measuring for `kernels tune`: only the cells that the cache lacks."""

from __future__ import annotations

import hashlib
import math
from dataclasses import replace
from pathlib import Path

from aeaccel import InputError, RunError, cache_folder, read_table, split_names
from aeaccel_kernels.loading import load_kernel
from aeaccel_kernels.readers.cells import plain
from aeaccel_kernels.shapes import Shape, embedded_shapes, read_shapes
from aeaccel_kernels.summary import count_outcomes
from aeaccel_kernels.sweep import Sweep, run_with_progress
from aeaccel_kernels.table import Timings, read_timings, write_timings


def wanted_shapes(spec: str, path: Path | None, dtype: str | None) -> list[Shape]:
    """The shapes in each of the dtypes, or those that have one. A split is empty unless the file gives it."""
    dtypes = [plain(name) for name in split_names(dtype)]
    if not path:
        return [shape for name in dtypes or [""] for shape in embedded_shapes(spec, name)]
    kernel = load_kernel(spec)
    columns = read_table(path, [name for name in kernel.examples[0] if name != "dtype"]).columns
    if dtypes and "dtype" in columns and "dtype" in kernel.examples[0]:
        shapes = [shape for shape in read_shapes(path, kernel) if shape.problem["dtype"] in dtypes]
    else:
        shapes = [shape for name in dtypes or [""] for shape in read_shapes(path, kernel, name)]
    if not shapes:
        raise InputError(f"{path}: no shape has the dtype {dtype}.")
    return shapes if "split" in columns else [Shape(shape.problem, "") for shape in shapes]


def measure(sweep: Sweep, shapes: list[Shape]) -> Path:
    """A table of just these shapes. The cache goes on growing, but this copy never changes under a run."""
    wanted = [sweep.cells(Shape(shape.problem, sweep.split(shape.problem))) for shape in shapes]
    run_with_progress(sweep, wanted, math.inf)
    held = {cell.key: cell for cell in read_timings(sweep.path).cells}  # Rounded, as next time.
    cells = [
        replace(held[cell.key], split=shape.split)
        for shape, row in zip(shapes, wanted, strict=True)
        for cell in row
    ]
    if not any(cell.config and cell.time_ms for cell in cells):
        cause = count_outcomes(cells)["failures"][0]["cause"]
        raise RunError(
            f"no config gave a time: {cause}. Mend it, and run `aeaccel kernels sweep --retry-failed`."
        )
    digest = hashlib.sha256(repr((sweep.header, cells)).encode()).hexdigest()[:12]
    path = cache_folder("tuned-on", digest) / sweep.path.name
    if not path.exists():
        write_timings(path, Timings(sweep.header, cells))
    return path
