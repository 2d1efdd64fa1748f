"""The fork server: preload, fork a process per candidate, watch each tree, and clean up after the owner.

It never sees a candidate's files, arguments or results, so a fork inherits nothing of another's. It has
one thread and few imports, since a fork costs in proportion to its memory, and each module's fork hooks.
"""

from __future__ import annotations

import _socket
import gc
import importlib
import os
import resource
import select
import signal
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aeaccel import plain
from aeaccel.evaluation.sandbox import broker, imports, linux, scratch
from aeaccel.evaluation.sandbox.child import Confinement
from aeaccel.evaluation.sandbox.tree import Tree, fields
from aeaccel.evaluation.sandbox.wire import PID, SPAWN

_TICK_SECONDS = 0.025
_TICKS_PER_DISK_CHECK = 4
_SPAWN_DESCRIPTORS = struct.Struct("3i")


class Server:
    """An event loop over the owner's requests and each tree's exit, leash and questions."""

    def __init__(self, control: Any, root: str, config: dict[str, Any]) -> None:
        self._control, self._root, self._writable = control, root, config["write"]
        self._confinement = Confinement(config)
        self._listeners, self._to_server = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
        self._trees: dict[int, tuple[Tree, list[int]]] = {}
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[int], None]] = {}
        self._preloaded_kb = fields("self", "status")["RssAnon"]
        self._watch(control.fileno(), self._spawn)
        self._watch(self._listeners.fileno(), self._adopt_listener)
        self._watch(linux.pidfd_open(config["owner"]), lambda _: sys.exit())

    def serve(self) -> None:
        ticks, due = 0, 0.0
        try:
            while True:
                idle = not self._trees
                events = self._poll.poll(None if idle else max(0.0, due - time.monotonic()) * 1000)
                # One at a time: a handler may close descriptors, and their numbers get reused.
                if events:
                    descriptor, event = events[0]
                    self._poll.unregister(descriptor)  # To the back of the queue.
                    self._poll.register(descriptor, select.POLLIN)
                    self._handlers[descriptor](event)
                if idle:
                    due = time.monotonic() + _TICK_SECONDS
                elif time.monotonic() >= due:
                    ticks += 1
                    for tree, _ in self._trees.values():
                        tree.inspect(self._preloaded_kb, disk=ticks % _TICKS_PER_DISK_CHECK == 0)
                    due = time.monotonic() + _TICK_SECONDS
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            for tree, _ in self._trees.values():
                tree.end()

    def _watch(self, descriptor: int, handler: Callable[[int], None]) -> None:
        self._handlers[descriptor] = handler
        self._poll.register(descriptor, select.POLLIN)

    def _spawn(self, _: int) -> None:
        request, passed, _, _ = self._control.recvmsg(SPAWN.size, _socket.CMSG_LEN(_SPAWN_DESCRIPTORS.size))
        if not request:
            sys.exit()
        channel, output, leash = _SPAWN_DESCRIPTORS.unpack(passed[0][2])
        name, *limits = SPAWN.unpack(request)
        folder = f"{self._root}/{name.decode()}"
        pid = os.fork()
        if pid == 0:
            self._confinement.enter(folder, limits, channel, output, self._to_server)
        with suppress(PermissionError):  # The child does it too; whichever comes first.
            os.setpgid(pid, pid)
        os.close(channel)
        os.close(output)
        exited = linux.pidfd_open(pid)
        self._trees[pid] = Tree(pid, folder, limits, self._confinement.filter is not None), [leash, exited]
        self._watch(leash, lambda _: self._end(pid))
        self._watch(exited, lambda _: self._end(pid))
        _tell(leash, PID.pack(pid))

    def _adopt_listener(self, _: int) -> None:
        message, passed, _, _ = self._listeners.recvmsg(PID.size, _socket.CMSG_LEN(PID.size))
        (pid,), (listener,) = PID.unpack(message), PID.unpack(passed[0][2])
        if pid not in self._trees or self._confinement.filter is None:
            return os.close(listener)
        tree, descriptors = self._trees[pid]
        names = self._confinement.filter.names

        def handle(event: int) -> None:
            if event & select.POLLIN:
                broker.answer(listener, names, tree, self._writable)
            elif event & select.POLLHUP:
                self._end(pid)

        descriptors.append(listener)
        self._watch(listener, handle)

    def _end(self, pid: int) -> None:
        tree, descriptors = self._trees[pid]
        code = tree.end()
        del self._trees[pid]
        _tell(descriptors[0], plain.dumps(tree.verdict or code))
        for descriptor in descriptors:
            self._poll.unregister(descriptor)
            del self._handlers[descriptor]
            os.close(descriptor)


def main() -> None:
    """Standard input brings the configuration, and the last argument is the control socket."""
    config = plain.loads(sys.stdin.buffer.read())
    control = _socket.socket(fileno=int(sys.argv.pop()))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it came ignored, exit codes would be lost.
    root = config["root"]
    os.mkdir(root, 0o700)
    try:
        # The owner's thread waits for us until we are ready. After that it may end, and we must not.
        linux.prctl(linux.PR_SET_PDEATHSIG, signal.SIGTERM)
        _prepare(root, config)
        _preload(config["preload"])
        try:
            server = Server(control, root, config)
        except OSError as error:
            control.send(plain.dumps(str(error)))
            return
        linux.prctl(linux.PR_SET_PDEATHSIG, 0)
        gc.collect()
        gc.freeze()  # Otherwise a collection in the child copies every page.
        control.send(plain.dumps(None))
        server.serve()
    finally:
        scratch.remove(root)


def _prepare(root: str, config: dict[str, Any]) -> None:
    home = f"{root}/server"
    os.mkdir(home)
    os.chdir(home)
    os.environ["HOME"] = os.environ["TMPDIR"] = home
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.path[:] = config["sys_path"]
    sys.meta_path.insert(0, imports.Finder(config["packages"]))
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # If the machine runs out of memory first, the kernel should pick a candidate rather than the run.
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    linux.prctl(linux.PR_SET_CHILD_SUBREAPER, 1)
    linux.drop_privileges()


def _preload(targets: list[str]) -> None:
    for target in targets:
        module, _, function = target.partition(":")
        loaded = importlib.import_module(module)
        if function:
            getattr(loaded, function)()
    sys.stdout.flush()
    sys.stderr.flush()
    sys.dont_write_bytecode = True
    if "tempfile" in sys.modules:
        sys.modules["tempfile"].tempdir = None  # type: ignore[attr-defined]


def _tell(leash: int, message: bytes) -> None:
    with suppress(ConnectionError):  # The owner has let go.
        os.write(leash, message)
