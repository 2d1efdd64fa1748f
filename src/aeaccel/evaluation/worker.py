"""A trusted process that runs the evaluator and owns one sandbox.

It is apart from the controller so that an evaluator that hangs or crashes costs one candidate.
"""

from __future__ import annotations

import atexit
import ctypes
import gc
import pickle
import signal
import socket
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from aeaccel import plain
from aeaccel.errors import CandidateError, InputError, Outcome, RunError
from aeaccel.evaluation import warm
from aeaccel.evaluation.candidate import Candidate
from aeaccel.evaluation.gpu import gpu_lease
from aeaccel.evaluation.sandbox import Limits, Profile, Sandbox
from aeaccel.evaluation.scoring import score_case
from aeaccel.evaluation.screen import Screen
from aeaccel.evaluation.workbench import Workbench
from aeaccel.program.blocks import Program
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.model import Stage, Task

T = TypeVar("T")

HEADER_BYTES = 8
EVALUATOR_SECONDS = 30.0
"""On each case, the evaluator's own code has this long, or the candidate's time limit if that is more."""


@dataclass(frozen=True)
class Setup:
    task: Task
    timeout: float
    memory_mb: int
    read: Sequence[Path]
    hidden: Sequence[Path]
    unsafe: bool


@dataclass(frozen=True)
class Job:
    """Some cases of one stage. None stands for a call with no case."""

    program: Program
    parent_artifacts: bytes | None
    stage: int
    split: str
    cases: Sequence[int | None]
    earlier: Evaluation


class Worker:
    def __init__(self, setup: Setup, stack: ExitStack) -> None:
        task = setup.task
        sources = [text for path, text in task.program.files.items() if path.endswith(".py")]
        sources += [
            path.read_text(errors="replace")
            for path in task.inputs
            if path.suffix == ".py" and path in task.read
        ]
        profile = Profile(
            preload=(
                f"{warm.__name__}:preload",
                *task.preload,
                *(warm.FOR_TRACEBACKS if task.sealed else ()),
            ),
            read=tuple(setup.read),
            env={warm.VARIABLE: " ".join(warm.libraries(sources)), **task.env},
            gpu=stack.enter_context(gpu_lease()) if task.gpu else None,
            sealed=task.sealed,
            unsafe=setup.unsafe,
        )
        self._sandbox = stack.enter_context(Sandbox(profile))
        if exposed := [path for path in setup.hidden if not setup.unsafe and self._sandbox.can_read(path)]:
            raise InputError(
                f"{exposed[0]} lies among the libraries that candidates may read. Move it elsewhere."
            )
        self._setup, self._screen = setup, Screen(task)
        self._candidate: Candidate | None = None
        self._function: object = None
        stack.callback(self.release)

    def score(self, job: Job) -> list[Evaluation]:
        """Stops at the first case on which the program does not even run."""
        if job.stage == 0 and (fault := self._screen.fault(job.program)):
            return [Evaluation.failure(Outcome.INVALID, fault)]
        task = self._setup.task
        stage, cases = task.stages[job.stage], task.cases(job.split)
        if not self._candidate or stage.evaluate != self._function:
            self.release()
            self._candidate, self._function = self._open(job.program, job.parent_artifacts), stage.evaluate
        self._candidate.earlier = job.earlier
        results = []
        for index in job.cases:
            results.append(
                self._score_case(stage, self._candidate, *([] if index is None else [cases[index]]))
            )
            if results[-1].outcome not in (Outcome.OK, Outcome.INCORRECT):
                break
        return results

    def work(self, function: Callable[..., T], args: Sequence[Any], parent_artifacts: bytes | None) -> T:
        self._candidate = self._open(self._setup.task.program, parent_artifacts)
        return function(Workbench(self._setup.task, self._candidate, self._score_case), *args)

    def release(self) -> None:
        """End the candidate's process. The pool calls this between programs, so nothing carries over."""
        if self._candidate:
            self._candidate.close()
        self._candidate = None

    def _open(self, program: Program, parent_artifacts: bytes | None) -> Candidate:
        artifacts: Mapping[str, Any] = plain.loads(parent_artifacts) if parent_artifacts else {}
        # The candidate keeps the time limit itself, case by case.
        limits = Limits(seconds=1e9, memory_mb=self._setup.memory_mb)
        return Candidate(self._sandbox, limits, self._setup.timeout, program, artifacts)

    def _score_case(self, stage: Stage, candidate: Candidate, *case: Any) -> Evaluation:
        # SIGALRM's default action ends this process even inside a C call. The pool then starts another.
        signal.setitimer(
            signal.ITIMER_REAL, self._setup.timeout + max(self._setup.timeout, EVALUATOR_SECONDS)
        )
        try:
            return score_case(self._setup.task, stage, candidate, *case)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


def frame(data: bytes) -> bytes:
    return len(data).to_bytes(HEADER_BYTES) + data


def main() -> None:
    """Serve `(method, args)` requests. Pickle is safe here, since both ends are trusted.

    The first is `(make, args)`, for the object that has those methods.
    """
    ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG: never outlive the controller.
    with ExitStack() as stack:
        channel = stack.enter_context(socket.socket(fileno=int(sys.argv[1])))
        channel.set_inheritable(False)
        incoming, worker = channel.makefile("rb"), None
        while header := incoming.read(HEADER_BYTES):
            reply: Any = None
            try:
                method, args = pickle.loads(incoming.read(int.from_bytes(header)))
                if worker is None:
                    worker = method(*args, stack)
                    gc.freeze()
                    atexit.register(gc.unfreeze)  # Otherwise nanobind reports all its objects as leaks.
                elif method == "release":
                    worker.release()
                    continue
                else:
                    reply = getattr(worker, method)(*args)
            except (CandidateError, InputError, RunError) as error:
                reply = error
            channel.sendall(frame(pickle.dumps(reply)))
