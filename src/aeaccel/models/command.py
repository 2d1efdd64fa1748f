"""A command as a model: the prompt on its standard input, the reply on its standard output."""

from __future__ import annotations

import asyncio
import ctypes
import os
import shlex
import signal
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from shutil import which

from aeaccel.errors import InputError
from aeaccel.models.protocol import MAX_REPLY, Fatal, Reply, Unreachable
from aeaccel.models.secrets import redact
from aeaccel.models.settings import ModelSettings

_PR_SET_PDEATHSIG = 1


class Command:
    def __init__(self, settings: ModelSettings) -> None:
        self._argv = [os.path.expanduser(word) for word in shlex.split(settings.target)]  # noqa: PTH111
        self._cwd = settings.cwd or "."
        program = self._argv[0]
        if not which(Path(self._cwd, program).absolute() if "/" in program else program):
            raise InputError(
                f"{settings.spec}: {program} is not found, or is not executable. "
                "No shell runs the command; for pipes or variables, use sh -c '...'."
            )
        self._die_with_parent = partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGKILL))

    async def complete(self, prompt: str, purpose: str) -> Reply:
        loop = asyncio.get_running_loop()
        with tempfile.TemporaryFile() as stdin:
            stdin.write(prompt.encode())
            stdin.seek(0)
            try:
                transport, output = await loop.subprocess_exec(
                    _Output,
                    *self._argv,
                    stdin=stdin,
                    cwd=self._cwd,
                    start_new_session=True,
                    preexec_fn=self._die_with_parent,
                )
            except OSError as error:
                raise Fatal(f"the command cannot start: {error}") from None
        try:
            await output.finished.wait()
        finally:
            output.kill()
            # Closing first would reap the process behind the back of asyncio's watcher.
            await output.exited.wait()
            transport.close()
        text, code = output.stdout.decode(errors="replace"), transport.get_returncode()
        if len(output.stdout) > MAX_REPLY:
            return Reply(text, "cut_off", "too long")
        if code:
            said = redact(output.stderr.decode(errors="replace") or text).strip()[-400:]
            raise (Fatal if code in (126, 127) else Unreachable)(f"the command exited with {code}: {said}")
        return Reply(text)

    async def aclose(self) -> None:
        """No process outlives its call."""


class _Output(asyncio.SubprocessProtocol):
    """Collects bounded output, and ends the whole process group once the command itself has ended."""

    def __init__(self) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self.exited, self.finished = asyncio.Event(), asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._group = transport.get_extra_info("subprocess").pid

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-MAX_REPLY:]
        elif len(self.stdout) <= MAX_REPLY:
            self.stdout += data
        else:
            self.finished.set()

    def process_exited(self) -> None:
        self.kill()
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.finished.set()

    def kill(self) -> None:
        if not self.exited.is_set():
            with suppress(ProcessLookupError):
                os.killpg(self._group, signal.SIGKILL)
