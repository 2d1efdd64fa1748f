"""The run's `best/` folder."""

from __future__ import annotations

import hashlib
import itertools
import logging
import shutil
from pathlib import Path

from aeaccel import plain
from aeaccel.errors import RunError
from aeaccel.program.blocks import Program
from aeaccel.records import Record
from aeaccel.store.store import Store


def write_best(store: Store, record: Record | None, ships: str | None) -> None:
    """The new files are written first, so a full disk leaves the old ones. A user's edits are moved aside."""
    fresh, best = store.folder / ".best", store.folder / "best"
    try:
        shutil.rmtree(fresh, ignore_errors=True)
        if record:
            _shipped(store, record, ships).write(fresh)
        old, new = _contents(best), _contents(fresh)
        if old and old not in (store.fact("published") or []):
            names = (store.folder / f"best-edited-{number}" for number in itertools.count(1))
            aside = best.rename(next(name for name in names if not name.exists()))
            logging.getLogger("aeaccel").warning("%s had been edited; that copy is now %s", best, aside)
        store.set_facts({"published": [old if best.exists() else {}, new]})  # A kill may leave either.
        shutil.rmtree(best, ignore_errors=True)
        if record:
            fresh.rename(best)
    except OSError as error:
        shutil.rmtree(fresh, ignore_errors=True)
        raise RunError(f"{best}: {error.strerror}. The run is kept; fix this and resume.") from None


def _shipped(store: Store, record: Record, ships: str | None) -> Program:
    kept = store.artifacts(record.id) if ships else None
    files = plain.loads(kept).get(ships) if kept else None
    return Program.parse(files, strict=False) if files else record.source


def _contents(folder: Path) -> dict[str, str]:
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
