"""What candidates may read: the task's grants, less what must stay hidden inside them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from aeaccel.errors import InputError
from aeaccel.models.secrets import holds_secret
from aeaccel.store.database import FILE as RUN_FILE

MAX_SETTINGS_BYTES = 1 << 16
_LITERAL_KEY = re.compile(r"(?i)api_?key[\"']?\s*[:=]\s*[\"']?(?!null\b|[\w-]+:\s)[^\s\"'$#~,]")


def grants(read: Iterable[Path], hidden: Collection[Path]) -> list[Path]:
    """Split each folder as far as needed to leave out `hidden`, dot files, runs, and files with a key.

    A file in `read` is granted even if it is also in `hidden`.
    """
    hidden = {path.resolve() for path in hidden}
    granted: list[Path] = []
    for path in read:
        if not path.exists():
            raise InputError(f"{path}: the task lets candidates read this, but it does not exist")
        granted += _carve(path.resolve(), hidden) if path.is_dir() else [path.resolve()]
    return granted


def holds_key(file: Path) -> bool:
    """Whether it is a small file with a key in it, as settings and their backups are."""
    if not file.is_file() or file.stat().st_size > MAX_SETTINGS_BYTES or not os.access(file, os.R_OK):
        return False
    text = file.read_text(errors="replace")
    return holds_secret(text) or (file.suffix != ".py" and _LITERAL_KEY.search(text) is not None)


def _carve(path: Path, hidden: Collection[Path]) -> list[Path]:
    if path in hidden or not os.access(path, os.R_OK):
        return []
    if path.is_file():
        return [] if holds_key(path) else [path]
    if not path.is_dir() or (path / RUN_FILE).exists():
        return []
    # A link grants nothing: what counts is where it leads.
    entries = [entry for entry in path.iterdir() if not entry.is_symlink()]
    parts = [part for entry in entries if not entry.name.startswith(".") for part in _carve(entry, hidden)]
    return [path] if parts == entries else [part for part in parts if part.name != "__pycache__"]
