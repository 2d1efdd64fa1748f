"""Reading and writing users' files, with errors that name the file and the cause."""

from __future__ import annotations

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from aeaccel.errors import InputError


def read_text(path: Path, limit_mb: int) -> str:
    """Read UTF-8 text, gzipped if the name says so. Line ends are kept as they are."""
    limit = limit_mb << 20
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise InputError(f"{path}: larger than the limit of {limit_mb} MB")
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def write_file(path: Path, content: str | bytes) -> None:
    """Write a file whole or not at all, so a full disk leaves the old one. Its folder is made if missing."""
    with replacing(path) as draft:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new file to fill, which then takes the place of `path` in one step."""
    draft = path.parent / f".{os.urandom(8).hex()}.part"
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()
