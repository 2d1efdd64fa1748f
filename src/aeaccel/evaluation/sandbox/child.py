"""Turn a fresh fork of the server into a candidate's process."""

from __future__ import annotations

import _socket
import os
import resource
import signal
import sys
from typing import Any, NoReturn

from aeaccel.evaluation.sandbox import landlock, linux, seccomp, tree
from aeaccel.evaluation.sandbox.runner import Runner
from aeaccel.evaluation.sandbox.wire import CHANNEL, PID

_MAX_OPEN_FILES = 1024
_MB = 1 << 20
_set_handler = linux.libc.signal


class Confinement:
    """All that can be worked out before forking."""

    def __init__(self, config: dict[str, Any]) -> None:
        self._gpu, unsafe = config["gpu"], config["unsafe"]
        self._rules = None if unsafe else landlock.Rules(config["read"], config["write"], self._gpu)
        self.filter = None if unsafe else seccomp.Filter(self._gpu)
        self._server = os.getpid()
        # Thread stacks and BLAS buffers are reserved per core, and hardly touched.
        spare = (1024 + 64 * (os.cpu_count() or 1)) * _MB
        self._reserved = tree.fields("self", "status")["VmData"] * 1024 + spare

    def enter(self, folder: str, limits: list[int], channel: int, output: int, server: Any) -> NoReturn:
        """Confine this process and serve calls. It never returns into the server's code."""
        try:
            os.dup2(output, 1)
            os.dup2(output, 2)
            self._detach(folder)
            self._confine(server)
            os.dup2(channel, CHANNEL, inheritable=False)
            linux.close_from(CHANNEL + 1)
            self._limit(memory_mb=limits[0], file_mb=limits[2])
            Runner(folder).serve()
        except BaseException as error:  # noqa: BLE001
            os.write(2, f"{type(error).__name__}: {error}\n".encode(errors="replace"))
        finally:
            os._exit(1)

    def _detach(self, folder: str) -> None:
        os.setpgid(0, 0)
        _set_handler(signal.SIGTERM, None)
        linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != self._server:
            raise OSError("the server has stopped")
        os.chdir(folder)
        os.environ["HOME"] = os.environ["TMPDIR"] = folder
        sys.path.insert(0, folder)

    def _confine(self, server: Any) -> None:
        if self._rules and self.filter:
            self._rules.enforce()
            listener = PID.pack(self.filter.enforce())
            server.sendmsg([PID.pack(os.getpid())], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener)])

    def _limit(self, memory_mb: int, file_mb: int) -> None:
        _lower(resource.RLIMIT_FSIZE, file_mb * _MB)
        if not self._gpu:
            _lower(resource.RLIMIT_NOFILE, _MAX_OPEN_FILES)
            # A backstop that refuses absurd requests at once. `Tree.inspect` applies the real limit.
            _lower(resource.RLIMIT_DATA, self._reserved + memory_mb * _MB)


def _lower(kind: int, limit: int) -> None:
    hard = resource.getrlimit(kind)[1]
    limit = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
    resource.setrlimit(kind, (limit, limit))
