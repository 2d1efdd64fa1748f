"""Pickles whose paths follow the files: to the worker's copy of the task, or to its own installation."""

from __future__ import annotations

import importlib.util
import io
import json
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import cloudpickle

Pieces = list[tuple[str, str]]
"""A text as anchors, each with what follows it. The anchor "" stands for nothing."""

FILES = "files"
"""The anchor for the root of the files that travel."""
_PREFIXES = ("prefix", "base_prefix")


def installed() -> dict[str, str]:
    """Anchors by folder: our packages, then the interpreter's own folders."""
    ours = [name for name in list(sys.modules) if name.partition("_")[0] == "aeaccel" and "." not in name]
    folders = [(folder, name) for name in ours for folder in getattr(sys.modules[name], "__path__", ())]
    folders += [(getattr(sys, name), name) for name in _PREFIXES]
    found: dict[str, str] = {}
    for folder, name in folders:
        if folder not in ("/usr", "/usr/local"):  # These hold much that is not the interpreter's.
            found |= {at: name for at in (folder, os.path.realpath(folder)) if at not in found}
    return found


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(f"{folder}/") for folder in folders)


class Outward:
    """Pickles for workers. It notes each installed program that a pickle names, since a worker needs it."""

    def __init__(self, travelling: Iterable[Path]) -> None:
        self._tops = {str(at) for path in travelling for at in (path.absolute(), path.resolve())}
        self._anchors = installed() | dict.fromkeys(self._tops, FILES)
        self.programs: list[Path] = []

    def dumps(self, value: Any) -> bytes:
        return _dumps(value, self._pieces)

    def _pieces(self, text: str, is_path: bool) -> Pieces | None:
        if not text.startswith("/"):
            return None
        if is_path and not is_within(text, self._tops) and os.access(text, os.X_OK) and Path(text).is_file():
            self.programs.append(Path(text))
        # A text may be a list of folders, as PATH is.
        first, *rest = [text] if is_path or os.path.lexists(text) else text.split(":")
        pieces = [self._anchored(first), *(p for part in rest for p in (("", ":"), self._anchored(part)))]
        return pieces if any(anchor for anchor, _ in pieces) else None

    def _anchored(self, path: str) -> tuple[str, str]:
        """The innermost folder decides: an environment may lie in a task's folder, or a task in one."""
        folder = max((folder for folder in self._anchors if is_within(path, [folder])), key=len, default="")
        anchor = self._anchors.get(folder, "")
        return anchor, path if anchor == FILES else path.removeprefix(folder)


def dumps_homeward(value: Any, homes: Mapping[str, str]) -> bytes:
    """Pickle a reply, with each of the worker's folders in `homes` called by its name at home."""

    def pieces(text: str, _: bool) -> Pieces | None:
        renamed = text
        for folder, home in homes.items():
            renamed = renamed.replace(folder, home)
        return None if renamed == text else [("", renamed)]

    return _dumps(value, pieces)


def loads(data: bytes, root: str = "") -> Any:
    """`root` is where this machine keeps the files that travelled."""

    def folder(anchor: str) -> str:
        if anchor in ("", FILES):
            return root if anchor else ""
        if anchor in _PREFIXES:
            return str(getattr(sys, anchor))
        if not (spec := importlib.util.find_spec(anchor)) or not spec.origin:
            raise ModuleNotFoundError(f"No module named {anchor!r}")
        return str(Path(spec.origin).parent)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, reference: str) -> str | Path:
            is_path, pieces = json.loads(reference)
            text = "".join(folder(anchor) + rest for anchor, rest in pieces)
            return Path(text) if is_path else text

    return Unpickler(io.BytesIO(data)).load()


def _dumps(value: Any, pieces: Callable[[str, bool], Pieces | None]) -> bytes:
    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, item: Any) -> str | None:
            is_path = isinstance(item, Path)
            found = pieces(str(item), is_path) if is_path or type(item) is str else None
            return json.dumps([is_path, found]) if found else None

    Pickler(stream := io.BytesIO()).dump(value)
    return stream.getvalue()
