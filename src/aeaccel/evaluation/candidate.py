"""The evaluator's only way to a program: calls into a sandboxed process that return plain data."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from aeaccel.errors import CandidateError, Outcome
from aeaccel.evaluation.sandbox import Completed, Limits, Process, Sandbox
from aeaccel.program.blocks import Program
from aeaccel.task.evaluation import Evaluation

T = TypeVar("T")


class Candidate:
    """A program under evaluation. Its process starts on first use, with its files in the current folder.

    A crash or a timeout raises `CandidateError`. The evaluator need not catch it: it becomes the outcome.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        limits: Limits,
        timeout: float,
        program: Program,
        parent_artifacts: Mapping[str, Any],
    ) -> None:
        self.program = program
        self.parent_artifacts = parent_artifacts
        self.earlier = Evaluation()
        """What the stages before this one found."""
        self._sandbox, self._limits, self._timeout = sandbox, limits, timeout
        self._left = timeout
        self._process: Process | None = None

    @property
    def files(self) -> Mapping[str, str]:
        return self.program.files

    @property
    def output(self) -> str:
        """The end of what the program has printed."""
        return self._process.output if self._process else ""

    def call(self, function: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call `name` in the program's first file, `file.py:name`, or an installed `package.module:name`."""
        target = function if ":" in function else f"{next(iter(self.files))}:{function}"
        return self._timed(lambda process: process.call(target, *args, timeout=self._left, **kwargs))

    def run(self, argv: Sequence[str], stdin: bytes = b"") -> Completed:
        """Run a compiler, a simulator or a built binary beside the program's files, under the same rules."""
        return self._timed(lambda process: process.run(argv, stdin, timeout=self._left))

    def read(self, name: str) -> bytes:
        """Read a file that the program or a tool wrote."""
        return self._timed(lambda process: process.read(name))

    def close(self) -> None:
        """End the process. A later call starts a fresh one."""
        if self._process:
            self._process.close()
            self._process = None

    def begin_case(self) -> None:
        """Give the program its whole time limit again."""
        self._left = self._timeout
        if self._process and not self._process.alive:
            self.close()

    def become(self, program: Program) -> None:
        """Swap in a variant of the program, keeping the process and whatever a harness has compiled in it."""
        self.begin_case()
        if self._process and program is not self.program:
            self._process.reload(program.files)
        self.program = program

    def _timed(self, action: Callable[[Process], T]) -> T:
        late = CandidateError(Outcome.TIMED_OUT, f"it ran past the time limit of {self._timeout:g} s")
        if self._left <= 0:
            raise late
        self._process = self._process or self._sandbox.spawn(self.files, self._limits)
        began = time.monotonic()
        try:
            return action(self._process)
        except CandidateError as error:
            raise late if error.outcome is Outcome.TIMED_OUT else error from None
        finally:
            self._left -= time.monotonic() - began
