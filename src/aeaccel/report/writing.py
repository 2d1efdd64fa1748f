"""Putting the report on disk: whole or not at all, and never over someone else's file."""

from __future__ import annotations

import logging
import os
from pathlib import Path

from aeaccel.errors import InputError
from aeaccel.files import replacing
from aeaccel.models.secrets import redact

FILE = "report.html"
_SIGNATURE = b'<meta name="generator" content="aeaccel report">'


def write_report(folder: str | Path, out: str | Path | None = None) -> Path:
    """Write the report of a run, finished or not, to `out` or the folder's report.html. Returns the path."""
    from aeaccel.report.contents import read_contents
    from aeaccel.report.rendering import page

    path = Path(out) if out else Path(folder, FILE)
    data = page(read_contents(Path(folder)))
    with replacing(path) as draft:
        if os.path.lexists(path) and not is_report(path):
            raise InputError(f"{path} is not a report of ours, so it is kept. Name another file with --out.")
        draft.write_bytes(data)
    return path


def leave_report(folder: str | Path) -> None:
    """`write_report` for the end of a run, whose result matters more than any fault here."""
    try:
        write_report(folder)
    except Exception as error:  # noqa: BLE001
        cause = redact(str(error) if isinstance(error, InputError) else repr(error))
        logging.getLogger("aeaccel").warning("The run is kept, but its report was not written: %s", cause)


def is_report(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(200)
