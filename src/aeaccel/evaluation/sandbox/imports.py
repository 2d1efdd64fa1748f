"""Imports inside the sandbox: find packages whose parent folder is hidden, and adapt a few modules."""

from __future__ import annotations

import ctypes
import mmap
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from types import ModuleType
from typing import Any

from aeaccel.evaluation.sandbox.linux import checked, libc


def seed_generators() -> None:
    """Seed the global generators that are loaded. Others are seeded as they are imported."""
    for name in ("random", "numpy.random"):
        if name in sys.modules:
            _seed(sys.modules[name])


def _seed(module: Any) -> None:
    module.seed(0)


def _keep_arenas_in_scratch(module: Any) -> None:
    module.Arena._dir_candidates = []


def _use_unnamed_semaphores(module: Any) -> None:
    """Named semaphores live in /dev/shm, and a grant of that would expose other programs' memory."""
    native = module._multiprocessing.SemLock

    def create(cls: Any, kind: int, value: int, maximum: int, name: str, unlink: bool) -> Any:
        if not unlink:
            raise OSError("in the sandbox, multiprocessing needs get_context('fork')")
        memory = mmap.mmap(-1, mmap.PAGESIZE)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        checked(libc.sem_init(ctypes.c_void_p(address), 1, value), "sem_init")
        lock = cls._rebuild(address, kind, maximum, None)
        lock.memory = memory
        return lock

    module._multiprocessing.SemLock = type("SemLock", (native,), {"__new__": create})


_AFTER_IMPORT: dict[str, Callable[[Any], None]] = {
    "random": _seed,
    "numpy.random": _seed,
    "multiprocessing.heap": _keep_arenas_in_scratch,
    "multiprocessing.synchronize": _use_unnamed_semaphores,
}


class _AdaptingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _AFTER_IMPORT[self.name](module)


class Finder:
    """Goes first on `sys.meta_path`, so a scratch file cannot stand in for one of `packages`."""

    def __init__(self, packages: dict[str, str]) -> None:
        self._packages = packages

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name in _AFTER_IMPORT:
            spec = PathFinder.find_spec(name, path)
            if spec and spec.origin and not spec.origin.startswith(os.environ["HOME"] + "/"):
                spec.loader = _AdaptingLoader(name, spec.origin)
            return spec
        return spec_from_file_location(name, self._packages[name]) if name in self._packages else None
