"""What compiles and times a sweep's cells: one GPU here, or every GPU of a cluster. Neither keeps results."""

from __future__ import annotations

import itertools
import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial

import aeaccel
from aeaccel import InputError, Sandbox, gpu_lease, require_extra
from aeaccel_kernels import cascade
from aeaccel_kernels.device import Device
from aeaccel_kernels.loading import BUILTIN, kernel_path, load_kernel, source_digest, sources
from aeaccel_kernels.table import Cell
from aeaccel_kernels.timer import BENCH, Timer

# Problems compiled at a time. A Triton binary serves many problems, but Pallas lowers anew for each.
BATCH = {"triton": 64, "pallas": 8}
SHARE = 8
"""The most problems in one job of a cluster, and so the most that a lost worker costs."""

Problems = Sequence[list[Cell]]
Identity = tuple[str, Device, str]
"""What timings depend on: the kernel's code, the device and the compiler."""


class Rig:
    def __init__(self, spec: str, timer: Timer, unsafe: bool) -> None:
        self._spec, self._timer, stack = spec, timer, ExitStack()
        self._compiler = stack.enter_context(cascade.compiler(spec, unsafe))
        self.close = stack.close

    @cached_property
    def identity(self) -> Identity:
        return source_digest(self._spec), self._timer.device(), cascade.compiler_version(self._spec)

    def measure(self, problems: Problems, deadline: float) -> Iterator[list[Cell]]:
        """Each problem's cells, until `time.monotonic()` passes the deadline."""
        batch = BATCH[load_kernel(self._spec).backend]
        for start in range(0, len(problems), batch):
            if time.monotonic() >= deadline:
                return
            for cells in self._compile(problems[start : start + batch]):
                if time.monotonic() >= deadline:
                    return
                yield self._timer.measure(cells)

    def _compile(self, batch: Problems) -> list[list[Cell]]:
        screened = cascade.screen(self._spec, itertools.chain(*batch))
        compiled = iter(cascade.compile_cells(self._compiler, self._spec, self.identity[1], screened))
        return [list(itertools.islice(compiled, len(cells))) for cells in batch]


@contextmanager
def gpu_timer(
    spec: str, gpu: int | None, timeout: float, unsafe: bool, bench: str = BENCH
) -> Iterator[Timer]:
    """Lease a GPU, waiting for one if need be. `bench` is the module that drives it."""
    preload = []
    if bench == BENCH:
        require_extra("gpu", "torch", *(["jax_plugins"] if load_kernel(spec).backend == "pallas" else []))
        preload = [BENCH]
    with (
        gpu_lease(gpu) as index,
        Sandbox(cascade.profile(spec, preload, unsafe, index)) as sandbox,
        closing(Timer(sandbox, spec, timeout, bench)) as timer,
    ):
        yield timer


class ClusterRig:
    """A `Rig` on each of a cluster's GPUs. All cells of a problem are timed on one of them."""

    def __init__(self, address: str, spec: str, timeout: float, unsafe: bool, bench: str = BENCH) -> None:
        files = [] if spec in BUILTIN else [kernel_path(spec).parent / name for name in sources(spec)]
        equipment = partial(_rig, str(files[0]) if files else spec, timeout, unsafe, bench)
        self._cluster = aeaccel.Cluster(address, gpu=True, files=files, equipment=equipment)
        self.close = self._cluster.shutdown

    @cached_property
    def identity(self) -> Identity:
        return self._cluster.submit(_identity).result()

    def measure(self, problems: Problems, deadline: float) -> Iterator[list[Cell]]:
        queue = deque(problems)
        running: set[Future[list[list[Cell]]]] = set()
        while True:
            while queue and len(running) < self._cluster.size and (left := deadline - time.monotonic()) > 0:
                count = min(SHARE, math.ceil(len(queue) / (2 * self._cluster.size)))
                share = [queue.popleft() for _ in range(count)]
                running.add(self._cluster.submit(_measure, self.identity, share, left))
            if not running:
                return
            done, running = wait(running, 1, FIRST_COMPLETED)  # The time limit lets new workers in.
            for job in sorted(done, key=lambda job: job.exception() is not None):
                yield from job.result()


@contextmanager
def _rig(spec: str, timeout: float, unsafe: bool, bench: str) -> Iterator[Rig]:
    with gpu_timer(spec, None, timeout, unsafe, bench) as timer, closing(Rig(spec, timer, unsafe)) as rig:
        yield rig


def _identity(rig: Rig) -> Identity:
    return rig.identity


def _measure(rig: Rig, identity: Identity, problems: Problems, seconds: float) -> list[list[Cell]]:
    for ours, theirs in zip(rig.identity, identity, strict=True):
        if ours != theirs:
            raise InputError(
                f"the workers differ, so their times cannot share a table: {ours}, and {theirs}."
            )
    return list(rig.measure(problems, time.monotonic() + seconds))
