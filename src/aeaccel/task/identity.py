"""Telling whether two tasks, or two cases, are the same."""

from __future__ import annotations

import dataclasses
import hashlib
import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from aeaccel.errors import InputError
from aeaccel.store.database import FILE as RUN_FILE
from aeaccel.task.model import SPLITS, Task


class _Digester:
    """Digests data by content.

    A `portable` digest holds in another process and after a move, so it knows a path only by its name,
    and an object that is not data only by its type.
    """

    def __init__(self, portable: bool) -> None:
        self._portable = portable
        self._known: dict[int, tuple[Any, str]] = {}

    def __call__(self, value: Any) -> str:
        if value is None or isinstance(value, int | float | complex | str | bytes | range):
            return repr(value)
        if id(value) not in self._known:
            self._known[id(value)] = value, "a cycle"
            self._known[id(value)] = value, hashlib.sha256(self._content(value)).hexdigest()
        return self._known[id(value)][1]

    def _content(self, value: Any) -> bytes:
        if isinstance(value, Path):
            return bytes(Path(value.name) if self._portable else value)
        if hasattr(value, "tobytes") and hasattr(value, "dtype") and not value.dtype.hasobject:
            return f"{value.dtype}{value.shape}".encode() + bytes(value.tobytes())
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            parts = [self(getattr(value, field.name)) for field in dataclasses.fields(value)]
        elif isinstance(value, Mapping | set | frozenset):
            parts = sorted(map(self, value.items() if isinstance(value, Mapping) else value))
        elif isinstance(value, list | tuple):
            parts = list(map(self, value))
        else:
            parts = [type(value).__name__ if self._portable else str(id(value))]
        return ",".join(parts).encode()


def check_splits(task: Task) -> None:
    """A case that is in two splits is not held out."""
    digest = _Digester(portable=False)
    seen = {split: {digest(case): at for at, case in enumerate(task.cases(split))} for split in SPLITS}
    for first, second in itertools.combinations(SPLITS, 2):
        if shared := [at for key, at in seen[second].items() if key in seen[first]]:
            raise InputError(
                f"task {task.name}: {second} case {shared[0] + 1} is also a {first} case, so it is not "
                "held out. Give each split its own cases, or none."
            )


def marks(task: Task) -> list[tuple[str, str]]:
    """Digests of what a run's scores depend on, each with its name for an error."""
    digest = _Digester(portable=True)
    stages = [(stage.threshold, stage.cases) for stage in task.stages]
    env = {name: Path(value).name for name, value in task.env.items()}
    found = []
    for path in task.inputs:
        try:
            found.append((str(path), digest(list(_file_digests(path)))))
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from None
    found.append(("the task's metric, stages or env", digest([task.metric, stages, env])))
    return found + [(f"the task's {split} cases", digest(list(task.cases(split)))) for split in SPLITS]


def _file_digests(path: Path) -> Iterator[str]:
    """Of a file, or of those in a folder. What running leaves behind does not count."""
    if not path.is_dir():
        with path.open("rb") as stream:
            yield hashlib.file_digest(stream, "sha256").hexdigest()
    elif not (path / RUN_FILE).exists():
        for entry in sorted(path.iterdir()):
            linked = entry.is_symlink() and not entry.is_file()
            if not (entry.name.startswith(".") or entry.name == "__pycache__" or linked):
                yield from _file_digests(entry)
