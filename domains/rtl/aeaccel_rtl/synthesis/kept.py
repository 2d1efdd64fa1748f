"""What the recipes gave on a design, kept in the user's cache so that a resume need not map it again."""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from aeaccel import InputError, cache_folder, write_file
from aeaccel_rtl.synthesis.mapping import Job, Result

_DESIGNS = 16
"""The cache holds the latest so many."""


@contextmanager
def kept_results(job: Job) -> Iterator[dict[str, Result]]:
    """Results by name, to read and add to. A cache that cannot be read or written only costs time."""
    name, results = _digest(job), {}
    with suppress(OSError, ValueError, zlib.error):
        results = json.loads(zlib.decompress((cache_folder("recipes") / name).read_bytes()))
    yield results
    with suppress(OSError, InputError):
        folder = cache_folder("recipes")
        write_file(folder / name, zlib.compress(json.dumps(results).encode(), 1))
        for old in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime)[_DESIGNS:]:
            old.unlink()


def _digest(job: Job) -> str:
    """Of all that a result depends on: the job, Yosys, and this pack's own code."""
    facts = (job.rtlil, job.top, vars(job.library), job.conditions, job.resets, version("pyosys"))
    digest = hashlib.sha256(repr(facts).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*")):
        if path.suffix in (".py", ".v"):
            digest.update(path.read_bytes())
    return digest.hexdigest()
