"""Running the pack's own functions in the sandbox, as all that reads a design's text must be."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeVar

from aeaccel import CandidateError, InputError, Limits, Outcome, Profile, Sandbox

P = ParamSpec("P")
T = TypeVar("T")

PRELOAD = ("pyosys.libyosys", "pyslang", __name__)


class Tools(Protocol):
    """A sandboxed process: a run's `Candidate`, or one from `open_tools`."""

    def call(self, function: str, /, *args: Any) -> Any: ...


@contextmanager
def open_tools(
    unsafe: bool = False, read: Sequence[Path] = (), env: Mapping[str, str] | None = None
) -> Iterator[Tools]:
    profile = Profile(preload=PRELOAD, read=read, env=env or {}, unsafe=unsafe)
    with Sandbox(profile) as sandbox, sandbox.spawn({}, Limits(seconds=86400, memory_mb=16384)) as process:
        yield process


def confined(tools: Tools, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call `function` in the sandbox, in an empty folder. It may take anything, and returns plain data."""
    result: T = tools.call(f"{__name__}:enter", pickle.dumps((function, args, kwargs)))
    return result


def enter(request: bytes) -> Any:
    function, args, kwargs = pickle.loads(request)  # Pickles go into the sandbox, and never come out.
    with tempfile.TemporaryDirectory(dir=os.curdir) as folder, chdir(folder):
        return function(*args, **kwargs)


def rejected(cause: str) -> CandidateError:
    """The design is at fault. Commands turn this into an `InputError`, and a run records it."""
    return CandidateError(Outcome.INVALID, cause)


@contextmanager
def as_input_error() -> Iterator[None]:
    """For the user's own files: what fails there is bad input, and no candidate's outcome."""
    try:
        yield
    except CandidateError as error:
        raise InputError(error.message) from None


def write_files(files: Mapping[str, str]) -> None:
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8", newline="")
