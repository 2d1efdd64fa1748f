"""The sandbox's side: compile the candidate and place the pods it is sent. Nothing here is trusted."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from aeaccel import CandidateError, Outcome
from aeaccel_scheduling.compiler import compile_policy
from aeaccel_scheduling.past import Integers
from aeaccel_scheduling.scheduler import Scheduler
from aeaccel_scheduling.trace import MACHINE, REQUEST, as_matrix, as_rows

_place: Callable[..., Integers]


def start(source: str, nodes: Integers) -> None:
    """Begin with an empty cluster."""
    global _place
    _place = Scheduler(as_rows(nodes, MACHINE), compile_policy(source)).place


def place(pods: bytes) -> bytes:
    """Bytes cross the sandbox's wall faster than arrays, which counts when pods come one at a time."""
    try:
        return _place(np.frombuffer(bytearray(pods), REQUEST)).tobytes()
    except ZeroDivisionError:
        cause = "score divided by zero. Any fact can be 0, so guard each divisor, as in x / (y + 0.001)."
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        cause = f"score failed: {error}"
    raise CandidateError(Outcome.CRASHED, cause)


def warm() -> None:
    """Load the simulator and exercise the compiler in the fork server, so that no candidate pays for it."""
    start(Path(__file__).with_name("warm_up.py").read_text(), as_matrix(np.ones(1, MACHINE)))
    place(bytes(REQUEST.itemsize))
