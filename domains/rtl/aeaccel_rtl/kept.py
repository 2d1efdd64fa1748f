"""Slow results, kept in the user's cache so that a resume or a later run need not make them again.

Only what comes from the user's own files goes here, and nothing that a candidate has touched.
"""

from __future__ import annotations

import hashlib
import json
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
    """JSON data to read and add to. It depends only on the facts' `repr`, and on this pack's own code.

    A cache that cannot be read or written only costs time.
    """
    name, results = _digest(facts), {}
    with suppress(OSError, ValueError, zlib.error):
        results = json.loads(zlib.decompress((cache_folder(kind) / name).read_bytes()))
    yield results
    with suppress(OSError, InputError):
        folder = cache_folder(kind)
        write_file(folder / name, zlib.compress(json.dumps(results).encode(), 1))
        for old in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime)[_ENTRIES:]:
            old.unlink()


def _digest(facts: object) -> str:
    digest = hashlib.sha256(repr(facts).encode())
    for path in sorted(Path(__file__).parent.rglob("*")):
        if path.suffix in (".py", ".v"):
            digest.update(path.read_bytes())
    return digest.hexdigest()
