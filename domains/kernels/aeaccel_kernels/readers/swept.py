"""The tables that `aeaccel kernels sweep` writes."""

from __future__ import annotations

from pathlib import Path

from aeaccel import Outcome
from aeaccel_kernels.readers.rows import Row, Rows
from aeaccel_kernels.table import FORMAT, KERNEL, LIBRARY, read_timings

MARK = f'"{FORMAT["format"]}"'
METHOD = "A time is the median of one launch on the device, from a cold L2 cache, without the host's cost."


def read(path: Path) -> Rows:
    """Configs that someone else chose lie outside the config space, and are left out."""
    timings = read_timings(path)
    header = timings.header
    rows = (
        Row(
            tuple(cell.problem.values()),
            tuple(cell.config.values()) if cell.config else None,
            cell.time_ms if cell.outcome is Outcome.OK else None,
            cell.split,
            1.0,
            None,
        )
        for cell in timings.cells
        if cell.impl in (KERNEL, LIBRARY)
    )
    device = {("sm_count" if fact == "sms" else fact): value for fact, value in vars(header.device).items()}
    return Rows(list(header.problem), list(header.config), rows, device, header.family, method=METHOD)
