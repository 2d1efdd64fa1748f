"""The errors that aeaccel raises on purpose. Each message names the cause and the next step."""

from __future__ import annotations

import importlib.util
import sys
from enum import StrEnum


class Outcome(StrEnum):
    """How an evaluation ended. Only `OK` programs rank; a failure is never encoded as a score."""

    OK = "ok"
    INVALID = "invalid"
    INCORRECT = "incorrect"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"
    OUT_OF_MEMORY = "out_of_memory"


class InputError(Exception):
    """The user's file, option or installation is at fault. The command exits with 2."""


class RunError(Exception):
    """The run cannot go on (a bad key, no sandbox, a full disk). The command exits with 1."""


class Exhausted(Exception):
    """A proposer has no more to give, as when a replay ends. The run goes on without it."""


class CandidateError(Exception):
    """One candidate failed. The run records the outcome, shows the message to the model, and goes on."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(outcome, message)
        self.outcome = outcome
        self.message = message

    def __str__(self) -> str:
        return self.message


def require_extra(extra: str, *modules: str) -> None:
    """Raise an `InputError` with the install command unless every module can be imported."""
    missing = [name for name in modules if importlib.util.find_spec(name) is None]
    if missing:
        raise InputError(
            f"this needs {', '.join(missing)}, from the '{extra}' extra. "
            f"Install it with: {install_command(extra)}"
        )


def install_command(extra: str) -> str:
    """This Python's pip finds aeaccel installed, wherever it came from, and adds only what the extra needs.

    A bare `pip` may belong to another environment, and would then look for aeaccel itself on an index.
    """
    import shlex

    return shlex.join([sys.executable, "-m", "pip", "install", f"aeaccel[{extra}]"])
