"""Confine a process's files with Landlock. Version 1 is enough: `seccomp` covers what it leaves open."""

from __future__ import annotations

import ctypes
import os
import stat
import struct
from collections.abc import Iterable

from aeaccel.evaluation.sandbox.linux import checked, syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICE = 1 << 6 | 1 << 11
_VERSION_1_RIGHTS = (1 << 13) - 1
_REFER, _TRUNCATE = 1 << 13, 1 << 14
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_FILE_RIGHTS = _EXECUTE | _READ_FILE | _WRITE_FILE | _TRUNCATE
_SCOPE_SOCKETS_AND_SIGNALS = 3
_RULE = struct.Struct("=Qi")


def version() -> int:
    """The kernel's Landlock version. Raises `OSError` if it has none."""
    found: int = syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)
    if found < 0:
        raise OSError(
            f"Landlock is not available ({os.strerror(ctypes.get_errno())}); it needs Linux 5.13 or later, "
            "'landlock' in the kernel's lsm= list, and a container that allows its system calls"
        )
    return found


class Rules:
    """The grants of one profile, opened once so that each fork only has to list them."""

    def __init__(self, read: Iterable[str], write: Iterable[str], gpu: bool) -> None:
        abi = version()
        handled = _VERSION_1_RIGHTS | (_REFER if abi >= 2 else 0) | (_TRUNCATE if abi >= 3 else 0)
        self._ruleset = struct.pack("QQQ", handled, 0, _SCOPE_SOCKETS_AND_SIGNALS if abi >= 6 else 0)
        self._size = ctypes.c_size_t(len(self._ruleset))
        self._write = handled & ~_MAKE_DEVICE
        # CUDA names its threads by writing to /proc/self/task/*/comm.
        self._own = _READ | (handled & _FILE_RIGHTS if gpu else 0)
        self._rules = [_rule(path, _READ) for path in read] + [_rule(path, self._write) for path in write]

    def enforce(self) -> None:
        """Confine this process to the grants and its working folder. The caller closes descriptors."""
        ruleset = checked(syscall(_CREATE_RULESET, self._ruleset, self._size, 0), "landlock_create_ruleset")
        scratch = _RULE.pack(self._write, os.open(".", os.O_PATH))
        own = _RULE.pack(self._own, os.open("/proc/self", os.O_PATH))
        for rule in (scratch, own, *self._rules):
            checked(syscall(_ADD_RULE, ruleset, 1, rule, 0), "landlock_add_rule")
        checked(syscall(_RESTRICT_SELF, ruleset, 0), "landlock_restrict_self")


def _rule(path: str, rights: int) -> bytes:
    handle = os.open(path, os.O_PATH)
    return _RULE.pack(rights if stat.S_ISDIR(os.fstat(handle).st_mode) else rights & _FILE_RIGHTS, handle)
