"""One reader for each kind of timing table. All give `Rows`."""

from __future__ import annotations

from pathlib import Path

from aeaccel import InputError
from aeaccel_kernels.readers import autoheuristic, delimited, swept
from aeaccel_kernels.readers.rows import Columns, Rows, first_line

__all__ = ["Columns", "Rows", "read_rows"]


def read_rows(path: Path, columns: Columns) -> Rows:
    """Tell the kind of table from its first line, and read it."""
    line = "" if path.suffix.lower() == ".zip" else first_line(path)
    if path.suffix.lower() == ".zip" or autoheuristic.MARK in line:
        return autoheuristic.read(path, columns)
    if swept.MARK in line and path.suffix.lower() == ".gz":
        if columns.problem or columns.config or columns.time:
            raise InputError(f"{path}: a sweep's table names its own columns. Leave out the column options.")
        return swept.read(path)
    return delimited.read(path, columns)
