"""A campaign's folder: its finds, and a record of which files those are.

Only files that the record names, with the digest that it gives, are read back. So a campaign never takes up a
scheme that it did not find.
"""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from aeaccel import InputError, hold_folder, write_file
from aeaccel_tensor import formats
from aeaccel_tensor.library import Find, Library
from aeaccel_tensor.scheme import Ring, Scheme, name

RECORD = "campaign.json"


class _Found(BaseModel):
    file: str = Field(pattern=r"^\w+\.json$")
    sha256: str
    method: str
    seconds: float = Field(allow_inf_nan=False)


class _Record(BaseModel):
    format: Literal[1] = 1
    ring: Ring
    seconds: float = Field(0, allow_inf_nan=False)
    runs: int = Field(0, ge=0)
    finds: dict[str, _Found] = {}


def file_name(scheme: Scheme) -> str:
    return f"{name(scheme.shape)}_m{scheme.rank}_{scheme.ring}.json"


class Archive:
    def __init__(self, folder: Path, library: Library) -> None:
        """Put the folder's finds into the library, whose clock goes on from theirs."""
        self.folder, self._library = folder, library
        self._record = self._read()
        self.earlier_runs = self._record.runs
        self._record.runs += 1
        _restore(library, folder, self._record)
        self._saved = dict(library.finds)
        self.save([])

    def save(self, finds: list[Find]) -> None:
        """Store these finds, and any of the library's that Ctrl-C or an error kept from being stored."""
        for find in (*finds, *self._library.finds.values()):
            if self._saved.get(shape := find.scheme.shape) is find:
                continue
            path = self.folder / "found" / file_name(find.scheme)
            formats.write(find.scheme, path)
            found = _Found(file=path.name, sha256=_digest(path), method=find.method, seconds=find.seconds)
            self._record.finds[name(shape)], self._saved[shape] = found, find
        self._record.seconds = self._library.seconds
        write_file(self.folder / RECORD, self._record.model_dump_json(indent=2))

    def _read(self) -> _Record:
        path, ring = self.folder / RECORD, self._library.ring
        if not path.exists():
            if any(not entry.name.startswith(".") for entry in self.folder.iterdir()):
                raise InputError(f"{self.folder} holds other files, and no {RECORD}. Choose a new folder.")
            return _Record(ring=ring)
        record = _read_record(path)
        if record.ring is not ring:
            raise InputError(
                f"{self.folder} is a campaign over {record.ring}, not {ring}. "
                f"Pass --ring {record.ring}, or choose another folder."
            )
        return record


def read_library(folder: Path) -> Library:
    """A campaign's finds. Nothing is written or locked, so the campaign may be running."""
    record = _read_record(folder / RECORD)
    library = Library(record.ring)
    _restore(library, folder, record)
    return library


def _read_record(path: Path) -> _Record:
    try:
        return _Record.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(f"{path} is damaged or from a later version: {place}: {first['msg']}") from None


def _restore(library: Library, folder: Path, record: _Record) -> None:
    for found in record.finds.values():
        path = folder / "found" / found.file
        if not path.is_file() or _digest(path) != found.sha256:
            raise InputError(
                f"{path} is missing, or has changed since it was found. "
                f"Restore it, or remove its entry from {RECORD} to search for it again."
            )
        library.put(Find(formats.read(path), found.method, found.seconds))
    library.started = time.monotonic() - record.seconds


@contextmanager
def opened(folder: Path, library: Library) -> Iterator[Archive]:
    """A folder, new or to be resumed, which no other process may use meanwhile."""
    with hold_folder(folder, f"{folder} is in use by another campaign"):
        yield Archive(folder, library)


def check_outside(out: Path, folder: Path) -> None:
    """Refuse an output that would replace a campaign's own files."""
    path, folder = out.resolve(), folder.resolve()
    if path.parent == folder / "found" or path == folder / RECORD:
        raise InputError(f"{out} belongs to the campaign in {folder}. Choose another name for the output.")


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
