"""Answer the system calls that a filter cannot judge alone: forks, signals, modes and file times.

A call goes ahead only on the strength of its registers, which cannot change meanwhile. A call that
names a path is carried out here instead, on a handle that was checked after it was opened.
"""

from __future__ import annotations

import ctypes
import errno
import fcntl
import os
import struct
from contextlib import suppress
from typing import BinaryIO

from aeaccel.evaluation.sandbox.linux import checked, libc
from aeaccel.evaluation.sandbox.tree import Tree

_RECEIVE, _SEND, _STILL_WAITING = 0xC0502100, 0xC0182101, 0x40082102
_QUESTION = struct.Struct("=QIIiIQ6q")
_ANSWER = struct.Struct("=QqiI")
_GO_AHEAD, _DONE = 1, 0
_CLONE_THREAD = 0x10000
_SA_RESTART = 0x10000000
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_PATH_MAX = 4096


def answer(listener: int, names: dict[int, str], tree: Tree, writable: list[str]) -> None:
    """Answer one waiting call of `tree`, which may change files in its scratch folder and `writable`."""
    with suppress(FileNotFoundError):  # The caller was interrupted or killed while it waited.
        call = _Call(listener, names)
        try:
            error, flags = 0, _judge(call, tree, [tree.scratch, *writable])
        except OSError as refusal:
            error, flags = -(refusal.errno or errno.EPERM), _DONE
        fcntl.ioctl(listener, _SEND, _ANSWER.pack(call.ticket, 0, error, flags))


class _Call:
    def __init__(self, listener: int, names: dict[int, str]) -> None:
        question = bytearray(_QUESTION.size)
        fcntl.ioctl(listener, _RECEIVE, question)
        self.ticket, self.caller, _, number, _, _, *self.args = _QUESTION.unpack(question)
        self.name, self.first, self._listener = names[number], ctypes.c_int(self.args[0]).value, listener

    def peek(self, address: int, size: int) -> bytes:
        with self._memory() as memory:
            return os.pread(memory.fileno(), size, address)

    def poke(self, address: int, data: bytes) -> None:
        with self._memory() as memory:
            # Had the caller died, its id could have been another process's by the time of the open.
            fcntl.ioctl(self._listener, _STILL_WAITING, struct.pack("Q", self.ticket))
            os.pwrite(memory.fileno(), data, address)

    def _memory(self) -> BinaryIO:
        return open(f"/proc/{self.caller}/mem", "r+b", buffering=0)


def _judge(call: _Call, tree: Tree, writable: list[str]) -> int:
    if call.name in ("clone", "fork", "vfork"):
        if not tree.admit(thread=call.name == "clone" and bool(call.first & _CLONE_THREAD)):
            raise OSError(errno.EAGAIN, call.name)
    elif call.name in ("kill", "tkill", "tgkill", "sched_setaffinity"):
        if call.first != 0 and (-call.first if call.first < 0 else os.getpgid(call.first)) != tree.pid:
            raise OSError(errno.EPERM, call.name)
    elif call.name == "rt_sigaction":
        _restart_after_sigchld(call)
    else:
        _change_file(call, writable)
        return _DONE
    return _GO_AHEAD


def _restart_after_sigchld(call: _Call) -> None:
    """Add SA_RESTART to a new SIGCHLD handler.

    A fork that waits for our answer can be interrupted, which an ordinary fork cannot. Without this, a
    shell's pipeline fails with "Cannot fork" whenever its first command ends at that moment.
    """
    if 0 < call.args[1] < 2**62:
        address = call.args[1] + 8
        with suppress(OSError):
            flags = int.from_bytes(call.peek(address, 4), "little")
            call.poke(address, struct.pack("<I", flags | _SA_RESTART))


def _change_file(call: _Call, writable: list[str]) -> None:
    if call.name == "chmod":
        folder, address, value, flags = _AT_FDCWD, call.args[0], call.args[1], 0
    elif call.name == "fchmod":
        folder, address, value, flags = call.first, 0, call.args[1], 0
    else:
        folder, address, value = call.first, call.args[1], call.args[2]
        flags = 0 if call.name == "fchmodat" else call.args[3]
    handle = _open(call, folder, address, flags)
    try:
        link = f"/proc/self/fd/{handle}"
        if not os.readlink(link).startswith(tuple(f"{path}/" for path in writable)):
            raise OSError(errno.EPERM, call.name)
        if call.name == "utimensat":
            times = call.peek(value, 32).ljust(32, b"\0") if value else None
            checked(libc.utimensat(_AT_FDCWD, link.encode(), times, 0), call.name)
        else:
            os.chmod(link, value & 0o777)
    finally:
        os.close(handle)


def _open(call: _Call, folder: int, address: int, flags: int) -> int:
    """A handle on the file that the caller means."""
    own = f"/proc/{call.caller}"
    start = f"{own}/cwd" if folder == _AT_FDCWD else f"{own}/fd/{folder}"
    path = os.fsdecode(call.peek(address, _PATH_MAX).partition(b"\0")[0]) if address else ""
    if not path:
        return os.open(start, os.O_PATH)
    if path.startswith("/proc/self/"):  # How glibc changes a mode without following links.
        path = path.replace("/proc/self", own, 1)
    no_follow = os.O_NOFOLLOW if flags & _AT_SYMLINK_NOFOLLOW else 0
    return os.open(os.path.join(start, path), os.O_PATH | no_follow)
