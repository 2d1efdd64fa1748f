"""The owner's handle on a fork server."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

from aeaccel import plain
from aeaccel.errors import CandidateError, RunError
from aeaccel.evaluation.sandbox import access, scratch
from aeaccel.evaluation.sandbox.process import Process
from aeaccel.evaluation.sandbox.settings import Limits, Profile

_START = "import sys; sys.path.insert(0, sys.argv.pop()); from {0}.server import main; main()"
_PRELOAD_SECONDS = 600
_LOG_BYTES = 8000
_DEFAULT_LIMITS = Limits()


class _Unavailable(RunError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"the sandbox cannot be set up: {reason}. To run generated code with full access to your files "
            "and network, pass --unsafe-no-sandbox."
        )
        self.reason = reason


class Sandbox:
    """A warm server that forks one confined process per candidate. Threads may share it."""

    def __init__(self, profile: Profile | None = None) -> None:
        if sys.platform != "linux":
            raise RunError(f"candidates run only on Linux, not {sys.platform}. Use a Linux container or VM.")
        self.profile = profile or Profile()
        self._access = access.resolve(self.profile)
        self._lock = threading.Lock()
        self._server: _Server | None = None

    def __enter__(self) -> Self:
        self._running()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def spawn(self, files: Mapping[str, str | bytes], limits: Limits = _DEFAULT_LIMITS) -> Process:
        """Start a process in a fresh scratch folder that holds `files`."""
        server = self._running()
        try:
            return Process(server.control, server.root, files, limits)
        except ConnectionError:  # It died just now.
            server.process.wait()
            server = self._running()
            return Process(server.control, server.root, files, limits)

    def can_read(self, path: str | os.PathLike[str]) -> bool:
        """Whether a candidate could read `path`, or anything under it. Needs no running server."""
        return self.profile.unsafe or self._access.exposes(path)

    def close(self) -> None:
        """Stop the server and every process, and remove their folders."""
        with self._lock:
            if self._server:
                self._server.stop()
                self._server = None

    def _running(self) -> _Server:
        with self._lock:
            if self._server and self._server.process.poll() is not None:
                self._server.stop()
                self._server = None
            self._server = self._server or _Server(self.profile, self._access)
            return self._server


def probe() -> str | None:
    """Why candidates cannot be confined on this machine, or None if they can."""
    try:
        with Sandbox():
            return None
    except RunError as error:
        return error.reason if isinstance(error, _Unavailable) else str(error)


class _Server:
    def __init__(self, profile: Profile, grants: access.Access) -> None:
        self.root = os.path.realpath(Path(tempfile.gettempdir(), f"aeaccel-sandbox-{os.urandom(6).hex()}"))
        if not profile.unsafe and grants.exposes(self.root):
            raise RunError(
                f"candidates could read each other's folders in {tempfile.gettempdir()}, which is granted "
                "to them. Grant less, or set TMPDIR to another folder."
            )
        config = {name: getattr(grants, name) for name in ("read", "write", "sys_path", "packages")}
        config |= {"root": self.root, "owner": os.getpid(), "preload": list(profile.preload)}
        config |= {"gpu": profile.gpu is not None, "unsafe": profile.unsafe}
        self.control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with theirs, tempfile.TemporaryFile() as settings:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed by stop()
            settings.write(plain.dumps(config))
            settings.seek(0)
            source = str(Path(plain.__file__).parent.parent)
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START.format(__package__), str(theirs.fileno()), source],
                stdin=settings,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env=grants.env,
                start_new_session=True,  # No terminal, and it outlives a kill of our group to clean up.
            )
        try:
            self._await_ready()
            self._try_confinement()
        except BaseException:
            self.process.terminate()
            self.stop()
            raise

    def stop(self) -> None:
        with suppress(OSError):
            self.control.shutdown(socket.SHUT_RDWR)
        self.control.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._log.close()
        scratch.remove(self.root)

    def _await_ready(self) -> None:
        self.control.settimeout(_PRELOAD_SECONDS)
        try:
            message = self.control.recv(_LOG_BYTES)
        except TimeoutError:
            raise RunError(f"the sandbox's preloads did not finish in {_PRELOAD_SECONDS} s.") from None
        self.control.settimeout(None)
        if not message:
            code = self.process.wait()
            self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_BYTES))
            log = self._log.read().decode(errors="replace").strip()
            raise RunError(f"the sandbox's server failed while starting (exit code {code}):\n{log}")
        if reason := plain.loads(message):
            raise _Unavailable(reason)

    def _try_confinement(self) -> None:
        """Only a real fork shows whether the kernel, or a container around us, refuses a step."""
        with Process(self.control, self.root, {}, _DEFAULT_LIMITS) as process:
            try:
                process.call("os:getpid")
            except CandidateError as error:
                raise _Unavailable(process.output.strip() or error.message) from None
