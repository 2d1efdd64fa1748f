"""What candidates may read: the task's grants, less what must stay hidden inside them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from aeaccel.errors import InputError
from aeaccel.store.database import FILE as RUN_FILE

_LITERAL_KEY = re.compile(rb"api_key[\"']?\s*:[ \t]*[\"']?(?!null\b)[^\s\"'$#~]")


def grants(read: Iterable[Path], hidden: Collection[Path]) -> list[Path]:
    """Split each folder as far as needed to leave out `hidden`, dot files, runs, and settings with a key.

    A file in `read` is granted even if it is also in `hidden`.
    """
    hidden = {path.resolve() for path in hidden}
    granted: list[Path] = []
    for path in read:
        if not path.exists():
            raise InputError(f"{path}: the task lets candidates read this, but it does not exist")
        path = path.resolve()
        granted += _carve(path, hidden if path.is_dir() else ())
    return granted


def _carve(path: Path, hidden: Collection[Path]) -> list[Path]:
    if path in hidden or not os.access(path, os.R_OK):
        return []
    if path.is_file():
        return [] if path.suffix in (".yaml", ".yml") and _LITERAL_KEY.search(path.read_bytes()) else [path]
    if not path.is_dir() or (path / RUN_FILE).exists():
        return []
    # A link grants nothing: what counts is where it leads.
    entries = [entry for entry in path.iterdir() if not entry.is_symlink()]
    parts = [part for entry in entries if not entry.name.startswith(".") for part in _carve(entry, hidden)]
    return [path] if parts == entries else [part for part in parts if part.name != "__pycache__"]
