"""The owner's side of the process that holds the GPU. A config that faults or hangs costs its cell alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from aeaccel import CandidateError, Limits, Outcome, Process, RunError, Sandbox
from aeaccel_kernels.cascade import WORKER, failure, portable, spawn
from aeaccel_kernels.device import Device
from aeaccel_kernels.loading import load_kernel
from aeaccel_kernels.table import Cell

BENCH = f"{WORKER}.bench"
LIMITS = Limits(seconds=math.inf, memory_mb=65536, file_mb=4096)
# For what does not depend on a config: starting CUDA, allocating, and computing the reference.
SETUP_SECONDS = 300


class Timer:
    """`timeout` bounds one config's warm-up and check, in seconds."""

    def __init__(self, sandbox: Sandbox, spec: str, timeout: float, bench: str = BENCH) -> None:
        self._sandbox, self._spec, self._timeout, self._bench = sandbox, spec, timeout, bench
        self._pallas = load_kernel(spec).backend == "pallas"
        self._process: Process | None = None

    def close(self) -> None:
        if self._process:
            self._process.close()
            self._process = None

    def device(self) -> Device:
        try:
            return Device(**self._call("device", timeout=SETUP_SECONDS))
        except CandidateError as error:
            raise RunError(f"cannot start CUDA in the measuring process: {error}") from None

    def measure(self, cells: Sequence[Cell]) -> list[Cell]:
        """Check and time cells of one problem. Cells that have failed already pass through."""
        done = list(cells)
        while not self._prepare(done):
            pass
        if not (ready := _passing(done)):
            return done
        try:
            timed = self._call("time", timeout=self._timeout * (len(ready) + 4))
        except CandidateError as error:
            if len(ready) == 1:
                timed = [(ready[0], failure(error))]
            else:  # Each passed its check, so the culprit is unknown. Halve until it stands alone.
                for half in (ready[::2], ready[1::2]):
                    for at, cell in zip(half, self.measure([done[at] for at in half]), strict=True):
                        done[at] = cell
                return done
        for at, fields in timed:
            done[at] = done[at].updated(fields)
        return done

    def _prepare(self, cells: list[Cell]) -> bool:
        """Check each passing cell, in place. False if one took the process, and all graphs, with it."""
        if not self._begin(cells):
            return True
        for at in _passing(cells):
            config = cells[at].config
            try:
                fields = self._call("prepare", at, config and dict(config), timeout=self._timeout)
            except CandidateError as error:
                cells[at] = cells[at].updated(failure(error))
                return False
            cells[at] = cells[at].updated(fields)
        return True

    def _begin(self, cells: list[Cell]) -> bool:
        if not (passing := _passing(cells)):
            return False
        problem = dict(cells[0].problem)
        try:
            self._call("begin", portable(self._spec), problem, timeout=SETUP_SECONDS)
            if self._pallas:
                with suppress(CandidateError):  # `prepare` will meet the same fault, and know whose it is.
                    self._call(
                        "precompile",
                        [dict(c) for at in passing if (c := cells[at].config)],
                        timeout=SETUP_SECONDS,
                    )
                if not self._process:
                    self._call("begin", portable(self._spec), problem, timeout=SETUP_SECONDS)
        except CandidateError as error:
            if error.outcome is not Outcome.OUT_OF_MEMORY:
                raise RunError(f"cannot make the inputs and the reference for {problem}: {error}") from None
            for at in passing:
                cells[at] = cells[at].updated(failure(error))
            return False
        return True

    def _call(self, function: str, *args: Any, timeout: float) -> Any:
        self._process = self._process or spawn(self._sandbox, self._spec, LIMITS)
        try:
            return self._process.call(f"{self._bench}:{function}", *args, timeout=timeout)
        except CandidateError:
            self.close()
            raise


def _passing(cells: Sequence[Cell]) -> list[int]:
    return [at for at, cell in enumerate(cells) if cell.outcome is Outcome.OK]
