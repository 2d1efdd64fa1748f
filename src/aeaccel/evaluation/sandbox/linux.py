"""The C library's calls that Python does not wrap, or that portable builds such as conda's leave out."""

from __future__ import annotations

import ctypes
import os
import struct

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_PIDFD_OPEN, _CLOSE_RANGE = 434, 436
_CAPABILITY_VERSION_3 = 0x20080522

libc = ctypes.CDLL(None, use_errno=True)
syscall = libc.syscall
_prctl = libc.prctl
_prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]


def checked(result: int, name: str) -> int:
    """Turn C's -1 into an `OSError` that names the call."""
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}")
    return result


def prctl(option: int, value: int) -> None:
    checked(_prctl(option, value, 0, 0, 0), "prctl")


def pidfd_open(pid: int) -> int:
    return checked(syscall(_PIDFD_OPEN, pid, 0), "pidfd_open")


def close_from(first: int) -> None:
    """Close every descriptor from `first` up. Some builds of `os.closerange` try each number in turn."""
    checked(syscall(_CLOSE_RANGE, first, -1, 0), "close_range")


def drop_privileges() -> None:
    """Give up every capability for good: not even root gets one back by running a program."""
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    checked(libc.capset(struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24)), "capset")
