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

from aeaccel.evaluation.sandbox.linux import checked, libc
from aeaccel.evaluation.sandbox.tree import Tree

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_QUESTION = struct.Struct("=QIIiIQ6Q")
_ANSWER = struct.Struct("=QqiI")
_GO_AHEAD = 1
_CLONE_THREAD = 0x10000
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_PATH_MAX = 4096


def answer(listener: int, names: dict[int, str], tree: Tree, writable: list[str]) -> None:
    """Answer one waiting call of `tree`, which may change files in its scratch folder and `writable`."""
    question = bytearray(_QUESTION.size)
    try:
        fcntl.ioctl(listener, _RECEIVE, question)
        ticket, caller, _, number, _, _, *args = _QUESTION.unpack(question)
        try:
            error, flags = 0, _judge(names[number], caller, args, tree, [tree.scratch, *writable])
        except OSError as refusal:
            error, flags = -(refusal.errno or errno.EPERM), 0
        fcntl.ioctl(listener, _SEND, _ANSWER.pack(ticket, 0, error, flags))
    except FileNotFoundError:
        pass  # The caller was interrupted or killed while it waited.


def _judge(name: str, caller: int, args: list[int], tree: Tree, writable: list[str]) -> int:
    first = ctypes.c_int(args[0]).value
    if name in ("clone", "fork", "vfork"):
        if not tree.admit(thread=name == "clone" and bool(first & _CLONE_THREAD)):
            raise OSError(errno.EAGAIN, name)
        return _GO_AHEAD
    if name in ("kill", "tkill", "tgkill", "sched_setaffinity"):
        if first != 0 and (-first if first < 0 else os.getpgid(first)) != tree.pid:
            raise OSError(errno.EPERM, name)
        return _GO_AHEAD
    if name == "chmod":
        folder, address, value, flags = _AT_FDCWD, args[0], args[1], 0
    elif name == "fchmod":
        folder, address, value, flags = first, 0, args[1], 0
    else:
        folder, address, value, flags = first, args[1], args[2], 0 if name == "fchmodat" else args[3]
    handle = _open(caller, folder, address, flags)
    try:
        _change(name, f"/proc/self/fd/{handle}", caller, value, writable)
    finally:
        os.close(handle)
    return 0


def _open(caller: int, folder: int, address: int, flags: int) -> int:
    """A handle on the file that the caller means."""
    start = f"/proc/{caller}/cwd" if folder == _AT_FDCWD else f"/proc/{caller}/fd/{folder}"
    path = os.fsdecode(_peek(caller, address, _PATH_MAX).partition(b"\0")[0]) if address else ""
    if not path:
        return os.open(start, os.O_PATH)
    if path.startswith("/proc/self/"):  # How glibc changes a mode without following links.
        path = path.replace("self", str(caller), 1)
    no_follow = os.O_NOFOLLOW if flags & _AT_SYMLINK_NOFOLLOW else 0
    return os.open(os.path.join(start, path), os.O_PATH | no_follow)


def _change(name: str, link: str, caller: int, value: int, writable: list[str]) -> None:
    real = os.readlink(link)
    if not any(real.startswith(folder + "/") for folder in writable):
        raise OSError(errno.EPERM, name)
    if name == "utimensat":
        times = _peek(caller, value, 32).ljust(32, b"\0") if value else None
        checked(libc.utimensat(_AT_FDCWD, link.encode(), times, 0), name)
    else:
        os.chmod(link, value & 0o777)


def _peek(caller: int, address: int, size: int) -> bytes:
    if address >= 2**62:
        raise OSError(errno.EFAULT, "address")
    with open(f"/proc/{caller}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)
