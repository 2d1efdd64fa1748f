"""The process behind a seat. It alone unpickles the task, so a Dask worker never imports a user's code."""

from __future__ import annotations

import os
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from aeaccel.errors import CandidateError, InputError, Outcome, RunError
from aeaccel.evaluation.cluster import parcel, places
from aeaccel.records import Ending
from aeaccel.task.evaluation import Evaluation

DYING_SECONDS = 1.0
"""A machine that shuts down kills its processes in any order. A failure that may be the first of those
deaths is held back so long, for the worker to go too and the call to be made again elsewhere."""
_KILLED = re.compile("SIGKILL|SIGTERM|the sandbox's server stopped")


@dataclass(frozen=True)
class Arrival:
    folder: str
    """The client's current one, from which relative paths start."""
    search_path: Sequence[str]
    """The client's `sys.path`, less its installation."""
    tools: bytes
    """The paths that the worker must have of its own, pickled."""
    host: bytes
    """`(make, setup)`, pickled. `make(setup, stack)` gives the object whose methods are called."""


class Guest:
    def __init__(self, root: str, arrival: Arrival, stack: ExitStack) -> None:
        self._root = root
        if root:
            Path(root + arrival.folder).mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # A task with no files needs no folder.
            os.chdir(root + arrival.folder)
        sys.path += [root + entry for entry in arrival.search_path]
        if missing := [path for path in self._loads(arrival.tools) if not path.exists()]:
            raise InputError(f"it lacks {missing[0]}. Tools do not travel: install them as on this machine.")
        make, setup = self._loads(arrival.host)
        self._host = make(setup, stack)

    def call(self, request: bytes) -> bytes:
        """Returns the reply or the error, and the files that were written in the run's folder."""
        method, args = self._loads(request)
        homes = {self._root: ""} if self._root else {}
        match args:
            case (conclude, (Ending() as ending,), artifacts):
                with tempfile.TemporaryDirectory(prefix="aeaccel-ending-") as name:
                    folder = Path(name).resolve()
                    reply = self._answer(method, conclude, (replace(ending, folder=folder),), artifacts)
                    written = parcel.read(map(str, folder.rglob("*")))
                home = str(ending.folder).removeprefix(self._root)
                return places.dumps_homeward((reply, written), {str(folder): home, **homes})
        reply = self._answer(method, *args)
        if isinstance(reply, list) and any(map(_was_killed, reply)):
            time.sleep(DYING_SECONDS)
        return places.dumps_homeward((reply, {}), homes)

    def release(self) -> None:
        self._host.release()

    def _answer(self, method: str, *args: Any) -> Any:
        try:
            return getattr(self._host, method)(*args)
        except (CandidateError, InputError, RunError) as error:
            return error

    def _loads(self, data: bytes) -> Any:
        try:
            return places.loads(data, self._root)
        except ImportError as error:
            raise InputError(
                f"{error}. Install the same extras and packages there, or list your module in `inputs`."
            ) from None


def _was_killed(result: object) -> bool:
    return (
        isinstance(result, Evaluation)
        and result.outcome is Outcome.CRASHED
        and _KILLED.search(result.cause) is not None
    )
