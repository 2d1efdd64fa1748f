"""Build and install the seccomp filter: syscalls.txt, plus the rules that look at arguments."""

from __future__ import annotations

import ctypes
import errno
import os
import signal
import struct

from aeaccel.evaluation.sandbox.linux import checked, syscall

_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}  # column, AUDIT_ARCH
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_KILL, _ERRNO, _ASK, _ALLOW = 0x80000000, 0x00050000, 0x7FC00000, 0x7FFF0000
_REFUSE = _ERRNO | errno.EPERM
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
# Without it, kernels before 5.16 turn on a Spectre mitigation that slows the code being timed.
_SPEC_ALLOW = 4
_ALL = 0xFFFFFFFF

_CLONE_NAMESPACES_OR_PARENT = 0x7E028000
_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE = 8, 15, 1024
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE = 1, 4
_AF_UNIX, _SOCK_STREAM, _SOCK_SEQPACKET = 1, 1, 5
_TIOCSTI = 0x5412

Code = list[tuple[int, int, int, int]]


class Filter:
    """The compiled filter of one profile."""

    def __init__(self, gpu: bool) -> None:
        machine = os.uname().machine
        if machine not in _ARCHITECTURES or struct.calcsize("P") != 8:
            raise OSError(f"the system call filter needs 64-bit Python on x86-64 or aarch64, not {machine}")
        column, audit = _ARCHITECTURES[machine]
        table = read_table(column)
        self.names = {number: name for name, (number, _) in table.items()}
        self._seccomp = table["seccomp"][0]
        special = _argument_rules(gpu)
        rules = {
            number: special[name] if rule == "arguments" else _return(_action(rule))
            for name, (number, rule) in table.items()
        }
        code = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, audit), *_return(_KILL), (_LOAD, 0, 0, 0)]
        code += _search(_ranges(rules))
        self._code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in code))
        self._program = struct.pack("HP", len(code), ctypes.addressof(self._code))

    def enforce(self) -> int:
        """Filter this process. Returns the descriptor on which its questions to the broker arrive."""
        flags = _NEW_LISTENER | _SPEC_ALLOW
        return checked(syscall(self._seccomp, _SET_MODE_FILTER, flags, self._program), "seccomp")


def read_table(column: int) -> dict[str, tuple[int, str]]:
    """Each call's number on one architecture, and its rule."""
    table, rule = {}, ""
    with open(os.path.join(os.path.dirname(__file__), "syscalls.txt"), encoding="ascii") as lines:
        for word in (word for line in lines for word in line.partition("#")[0].split()):
            name, *numbers = word.split(":")
            if not numbers:
                rule = name.strip("[]")
            elif numbers[column] != "-":
                table[name] = int(numbers[column]), rule
    return table


def _action(rule: str) -> int:
    return {"allow": _ALLOW, "ask": _ASK, "ignore": _ERRNO}.get(rule) or _ERRNO | int(getattr(errno, rule))


def _argument_rules(gpu: bool) -> dict[str, Code]:
    allow, refuse = _return(_ALLOW), _return(_REFUSE)
    # A datagram socket can send to any address without connecting, even if it is one of a pair.
    unix_stream = _when(0, _ALL, [_AF_UNIX], _when(1, 0xF, [_SOCK_STREAM, _SOCK_SEQPACKET], allow) + refuse)
    unix_stream += refuse
    # Terminal and descriptor requests, and the NVIDIA driver's. Others can change a file opened to read.
    ioctl_kinds = [0x5400, 0x4600, 0x4700, 0x0800, 0x0700, 0x0000] if gpu else [0x5400]
    ioctl = _when(1, _ALL, [_TIOCSTI], refuse) + _when(1, 0xFF00, ioctl_kinds, allow)
    # Old Landlock lets a file opened to read be truncated, and checks nothing for access mode 3.
    open_mask, bad_opens = os.O_ACCMODE | os.O_TRUNC, [os.O_TRUNC, 3, 3 | os.O_TRUNC]
    return {
        "open": _when(1, open_mask, bad_opens, refuse) + allow,
        "openat": _when(2, open_mask, bad_opens, refuse) + allow,
        "ioctl": ioctl + _return(_ERRNO | errno.ENOTTY),
        # These have the kernel send signals to a process of the caller's choice.
        "fcntl": _when(1, _ALL, [_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE], refuse) + allow,
        # These would let it outlive the server, or hide its files and memory from it.
        "prctl": _when(0, _ALL, [_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE], refuse) + allow,
        "prlimit64": _when(0, _ALL, [0], allow) + refuse,
        "clone": _when(0, _CLONE_NAMESPACES_OR_PARENT, [0], _return(_ASK)) + refuse,
        "rt_sigaction": _when(0, _ALL, [signal.SIGCHLD], _return(_ASK)) + allow,
        "socketpair": unix_stream,
        # cuInit listens on a Unix socket. It can still neither connect nor accept.
        "socket": unix_stream if gpu else refuse,
        "bind": allow if gpu else refuse,
        "listen": allow if gpu else refuse,
    }


def _return(action: int) -> Code:
    return [(_RETURN, 0, 0, action)]


def _when(argument: int, mask: int, values: list[int], then: Code) -> Code:
    """Run `then` if the argument's low half, masked, is one of `values`. Otherwise go on after it."""
    last = len(values) - 1
    tests = [(_IF_EQUAL, last - at, len(then) if at == last else 0, value) for at, value in enumerate(values)]
    return [(_LOAD, 0, 0, 16 + 8 * argument), (_AND, 0, 0, mask), *tests, *then]


def _ranges(rules: dict[int, Code]) -> list[tuple[int, Code]]:
    """Where each run of numbers with one rule starts. The last run refuses all higher ones, x32's too."""
    ranges: list[tuple[int, Code]] = []
    for number in range(max(rules) + 2):
        rule = rules.get(number, _return(_ERRNO | errno.ENOSYS))
        if not ranges or ranges[-1][1] != rule:
            ranges.append((number, rule))
    return ranges


def _search(ranges: list[tuple[int, Code]]) -> Code:
    """A binary search on the call's number. The kernel tries every number when it installs a filter."""
    if len(ranges) == 1:
        return ranges[0][1]
    middle = len(ranges) // 2
    low, high = _search(ranges[:middle]), _search(ranges[middle:])
    return [(_IF_AT_LEAST, len(low), 0, ranges[middle][0]), *low, *high]
