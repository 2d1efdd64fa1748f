"""The owner's handle on one candidate's process. All that comes from that process is untrusted."""

from __future__ import annotations

import os
import select
import signal
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from aeaccel import plain
from aeaccel.errors import CandidateError, Outcome, RunError
from aeaccel.evaluation.sandbox import scratch
from aeaccel.evaluation.sandbox.settings import Limits
from aeaccel.evaluation.sandbox.wire import HEADER, PID, SPAWN

_FAILURES = {outcome.value: outcome for outcome in Outcome if outcome is not Outcome.OK}
_MESSAGE_CHARACTERS = 8000
_PIPE_BYTES = 1 << 20
_EXIT_MILLISECONDS = 500


@dataclass(frozen=True)
class Completed:
    """How a tool ended. `returncode` is negative for a signal."""

    returncode: int
    stdout: bytes
    stderr: bytes


class Process:
    """One confined process and its scratch folder, from `Sandbox.spawn`. For one thread at a time."""

    def __init__(
        self, control: socket.socket, root: str, files: Mapping[str, str | bytes], limits: Limits
    ) -> None:
        name = os.urandom(8).hex()
        self._folder, self._limits, self._seconds_left = f"{root}/{name}", limits, limits.seconds
        self._tail = bytearray()
        self._failure: CandidateError | None = None
        self._closed = False
        try:
            os.mkdir(self._folder, 0o700)
            scratch.write(self._folder, files)
        except (OSError, ValueError) as error:
            scratch.remove(self._folder)
            if isinstance(error, ValueError):
                raise
            raise RunError(f"cannot write a candidate's files: {error}. Free space, or set TMPDIR.") from None
        self._channel, channel = socket.socketpair()
        self._leash, leash = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._output, output = os.pipe()
        os.set_blocking(self._output, False)
        self._channel.setblocking(False)
        self._poll = select.poll()
        self._poll.register(self._output, select.POLLIN)
        sizes = int(limits.memory_mb), int(limits.processes), int(limits.file_mb)
        try:
            with channel, leash, open(output, "wb", buffering=0):
                passed = [channel.fileno(), output, leash.fileno()]
                socket.send_fds(control, [SPAWN.pack(name.encode(), *sizes)], passed)
        except OSError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def alive(self) -> bool:
        """Whether it can take another call."""
        if self._failure is None and _hung_up(self._leash, 0):
            self._stop()
        return self._failure is None

    @property
    def output(self) -> str:
        """The end of what it has printed, on both streams."""
        if not self._closed:
            self._drain()
        return self._relative(self._tail.decode(errors="replace"))

    def call(self, target: str, /, *args: Any, timeout: float | None = None, **kwargs: Any) -> Any:
        """Call "file.py:function" or "package.module:function" with plain data, and return plain data."""
        if ":" not in target:
            raise ValueError(f"{target!r} is neither 'file.py:function' nor 'package.module:function'")
        return self._request(("call", target, args, kwargs), timeout)

    def run(
        self, argv: Sequence[str | os.PathLike[str]], stdin: bytes = b"", timeout: float | None = None
    ) -> Completed:
        """Run a tool in the scratch folder. Code already called in this process could forge the result."""
        match self._request(("run", [os.fspath(word) for word in argv], stdin), timeout):
            case (int(code), bytes(stdout), bytes(stderr)):
                return Completed(code, stdout, stderr)
        self._fail(Outcome.CRASHED, "sent a malformed reply")

    def read(self, name: str) -> bytes:
        """A scratch file of at most `reply_mb`, even after the process died. Links are refused."""
        try:
            return scratch.read(self._folder, name, self._limits.reply_mb)
        except OSError as error:
            raise CandidateError(Outcome.INVALID, f"cannot read {name}: {error.strerror}") from None

    def reload(self, files: Mapping[str, str | bytes]) -> None:
        """Rewrite these files, forget the modules loaded from scratch, and reset the time allowance."""
        for name in files:
            scratch.check_name(name)
        self._seconds_left = self._limits.seconds
        self._request(("reload", dict(files)), None)
        self._seconds_left = self._limits.seconds

    def close(self) -> None:
        """Kill the whole tree, wait until it has gone, and remove the scratch folder."""
        if self._closed:
            return
        self._stop(CandidateError(Outcome.CRASHED, "the process was closed"))
        self._drain()
        self._closed = True
        self._channel.close()
        self._leash.close()
        os.close(self._output)
        scratch.remove(self._folder)

    def _request(self, request: tuple[Any, ...], timeout: float | None) -> Any:
        if self._failure:
            raise CandidateError(self._failure.outcome, self._failure.message)
        body, ticket, start = plain.dumps(request), os.urandom(8), time.monotonic()
        own = timeout is not None and timeout < self._seconds_left
        self._deadline = start + (timeout if own and timeout is not None else self._seconds_left)
        self._allowed = timeout if own else self._limits.seconds
        try:
            reply = self._exchange(body, ticket)
        except BaseException:
            # Ctrl-C, for one. The reply would be taken for the next call's.
            self._stop(CandidateError(Outcome.CRASHED, "an earlier call was interrupted"))
            raise
        self._seconds_left -= time.monotonic() - start
        with suppress(ValueError):
            match plain.loads(reply):
                case (None, value):
                    return value
                case (str(outcome), str(message)) if outcome in _FAILURES:
                    message = self._relative(message[:_MESSAGE_CHARACTERS])
                    raise CandidateError(_FAILURES[outcome], message.encode(errors="replace").decode())
        self._fail(Outcome.CRASHED, "sent a malformed reply")

    def _exchange(self, body: bytes, ticket: bytes) -> bytearray:
        try:
            self._send(memoryview(HEADER.pack(len(body), ticket) + body))
            self._wait(select.POLLIN)
            size, echoed = HEADER.unpack(self._receive(HEADER.size))
            if echoed != ticket:
                self._fail(Outcome.CRASHED, "sent a malformed reply")
            if size > self._limits.reply_mb * 2**20:
                self._fail(Outcome.INVALID, f"returned more than {self._limits.reply_mb} MB")
            return self._receive(size)
        except ConnectionError:
            # Descriptors close just before a process ends; killing it now could hide the real cause.
            if not _hung_up(self._leash, _EXIT_MILLISECONDS):
                self._fail(Outcome.CRASHED, "closed its connection to the evaluator")
            raise self._stop() from None

    def _send(self, data: memoryview) -> None:
        while data:
            try:
                data = data[self._channel.send(data, socket.MSG_NOSIGNAL) :]
            except BlockingIOError:
                self._wait(select.POLLOUT)

    def _receive(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            try:
                count = self._channel.recv_into(rest)
            except BlockingIOError:
                self._wait(select.POLLIN)
                continue
            if not count:
                raise ConnectionResetError
            rest = rest[count:]
        return data

    def _wait(self, event: int) -> None:
        """Wait for the channel until the deadline, and collect output meanwhile."""
        self._poll.register(self._channel, event)
        while (left := self._deadline - time.monotonic()) > 0:
            ready = dict(self._poll.poll(min(left, 3600) * 1000))
            if self._output in ready and not self._drain():
                self._poll.unregister(self._output)
            if self._channel.fileno() in ready:
                return
        self._fail(Outcome.TIMED_OUT, f"did not finish in {self._allowed:g} s")

    def _drain(self) -> bool:
        """Keep the end of the waiting output. Returns whether more can come."""
        try:
            chunk = os.read(self._output, _PIPE_BYTES)
        except BlockingIOError:
            return True
        self._tail += chunk
        del self._tail[: -int(self._limits.output_kb * 1024)]
        return bool(chunk)

    def _fail(self, outcome: Outcome, reason: str) -> NoReturn:
        raise self._stop(CandidateError(outcome, f"the program {reason}")) from None

    def _stop(self, failure: CandidateError | None = None) -> CandidateError:
        """End the tree. Returns why it ended: an earlier reason, or `failure`, or the server's."""
        if self._failure is None:
            self._failure = failure or CandidateError(Outcome.CRASHED, "the sandbox's server stopped")
            self._leash.shutdown(socket.SHUT_WR)
            pid, ending = self._leash.recv(PID.size), self._leash.recv(4096)
            if ending:
                self._failure = failure or _explain(plain.loads(ending))
            elif pid:  # The server was killed, and only the leader dies with it.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(PID.unpack(pid)[0], signal.SIGKILL)
        return self._failure

    def _relative(self, text: str) -> str:
        return text.replace(self._folder + "/", "").replace(self._folder, ".")


def _hung_up(leash: socket.socket, milliseconds: int) -> bool:
    poll = select.poll()
    poll.register(leash, select.POLLHUP)
    return bool(poll.poll(milliseconds))


def _explain(ending: int | tuple[str, str]) -> CandidateError:
    if isinstance(ending, tuple):
        return CandidateError(Outcome(ending[0]), f"the program {ending[1]}")
    if ending >= 0:
        return CandidateError(Outcome.CRASHED, f"the program exited with code {ending} instead of returning")
    name = next((known.name for known in signal.Signals if known == -ending), f"signal {-ending}")
    return CandidateError(Outcome.CRASHED, f"the program was killed by {name} ({signal.strsignal(-ending)})")
