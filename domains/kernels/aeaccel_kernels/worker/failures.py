"""Turns whatever a kernel raises into one cell's outcome."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from aeaccel import CandidateError, Outcome

MAX_CAUSE = 300


def attempt(outcome: Outcome, step: Callable[..., dict[str, Any]], *args: Any) -> dict[str, Any]:
    """The fields that `step` found, or the outcome and cause of its failure."""
    try:
        return step(*args)
    except CandidateError as error:
        return {"outcome": error.outcome.value, "cause": error.message}
    except Exception as error:  # noqa: BLE001 - compilers and users' kernels raise anything
        if "OutOfMemory" in type(error).__name__:
            outcome = Outcome.OUT_OF_MEMORY
        # Triton wraps the cause once for each enclosing call, and puts it under a long excerpt of the source.
        while type(error).__name__ == "CompilationError" and isinstance(error.__cause__, Exception):
            error = error.__cause__
        text = " ".join(str(getattr(error, "error_message", None) or error).split())
        return {"outcome": outcome.value, "cause": f"{type(error).__name__}: {text}"[:MAX_CAUSE]}
