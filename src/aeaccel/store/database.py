"""Opening a run's SQLite file: its version, and the lock that admits one writer."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import resources
from pathlib import Path

from aeaccel.errors import InputError, RunError
from aeaccel.locks import hold_folder

FILE = "run.db"
VERSION = 1


@contextmanager
def connect(folder: Path, *, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
    """A new database is left inside an open transaction, so a run exists whole or not at all."""
    path = folder / FILE
    if not create and not path.is_file():
        raise InputError(f"{folder}: not a run; it has no {FILE}")
    with ExitStack() as stack:
        if write:
            refusal = f"{folder}: another process is running this run. See `aeaccel status {folder}`."
            stack.enter_context(hold_folder(folder, refusal))
        if create and (folder / "best").exists() and not path.exists():
            raise InputError(
                f"{folder} already holds best/, which the run would replace. Choose another --out."
            )
        try:
            db = stack.enter_context(closing(_open(path, write)))
            _prepare(db, folder, create)
            yield db
        except sqlite3.OperationalError as error:
            # Even a reader writes an index beside the file, and SQLite has no name for its lack of room.
            hint = " (the disk may be full)" if "I/O error" in str(error) else ""
            then = "resume" if write else "try again"
            raise RunError(
                f"{path}: {error}{hint}. All that was finished is kept; fix this and {then}."
            ) from None
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path}: {error}") from None


def _open(path: Path, write: bool) -> sqlite3.Connection:
    # SQLite cannot make its index of the log in a read-only folder; with no log, it need not.
    frozen = not write and not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    db = sqlite3.connect(path.absolute().as_uri() + ("?immutable=1" if frozen else ""), uri=True, timeout=30)
    db.row_factory = sqlite3.Row
    # With a write-ahead log, a commit survives the death of the process without waiting for the disk.
    db.execute("PRAGMA synchronous = NORMAL" if write else "PRAGMA query_only = ON")
    return db


def _prepare(db: sqlite3.Connection, folder: Path, create: bool) -> None:
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if create:
        if db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            raise InputError(
                f"{folder} already holds a run. Use `aeaccel resume {folder}`, or another --out."
            )
        schema = resources.files(__package__).joinpath("schema.sql").read_text()
        db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {schema} PRAGMA user_version = {VERSION};")
    elif version == 0:
        raise InputError(f"{folder}: this run never began. Start it again with `aeaccel run`.")
    elif version > VERSION:
        raise InputError(f"{folder}: a newer aeaccel wrote this run (format {version}). Upgrade to open it.")
