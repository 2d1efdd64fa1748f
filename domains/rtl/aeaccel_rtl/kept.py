"""Slow results, kept in the user's cache so that a resume or a later run need not make them again.

Only what comes from the user's own files goes here, and nothing that a candidate has touched.
"""

from __future__ import annotations

import hashlib
import json
import platform
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from aeaccel import InputError, cache_folder, write_file

_ENTRIES = 16
"""Of each kind, the cache holds the latest so many."""


@contextmanager
def kept(kind: str, *facts: object) -> Iterator[dict[str, Any]]:
    """JSON data to read and add to. It depends only on the facts' `repr`, on this pack's own code, and
    on the Python and the kind of processor, as several machines may share a home folder.

    A cache that cannot be read or written only costs time. An entry is replaced whole, and zlib's checksum
    shows any damage.
    """
    name, results = _digest(facts), {}
    with suppress(OSError, InputError, ValueError, zlib.error):
        results = json.loads(zlib.decompress((cache_folder(kind) / name).read_bytes()))
    yield results
    with suppress(OSError, InputError):
        folder = cache_folder(kind)
        write_file(folder / name, zlib.compress(json.dumps(results).encode(), 1))
        for old in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime)[_ENTRIES:]:
            old.unlink()


def _digest(facts: object) -> str:
    digest = hashlib.sha256(repr((facts, platform.python_version(), platform.machine())).encode())
    for path in sorted(Path(__file__).parent.rglob("*")):
        if path.suffix in (".py", ".v") and path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()
