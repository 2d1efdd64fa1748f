"""Reading users' text files, with errors that name the file and the cause."""

from __future__ import annotations

import gzip
import zlib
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
