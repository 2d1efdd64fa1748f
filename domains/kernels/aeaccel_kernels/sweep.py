"""Live measurement. The table is the cache: a cell that it holds is never measured again."""

from __future__ import annotations

import dataclasses
import hashlib
import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from aeaccel import InputError, Outcome, cache_folder, gpus, hold_folder
from aeaccel_kernels.kernel import Config, Problem
from aeaccel_kernels.loading import load_kernel
from aeaccel_kernels.rigs import ClusterRig, Rig, gpu_timer
from aeaccel_kernels.shapes import Shape, column_types, family_columns, split_of
from aeaccel_kernels.table import LIBRARY, Cell, Header, Timings, append_cells, read_timings, write_timings
from aeaccel_kernels.timer import Timer


class Sweep:
    """Measures one kernel into one table, which by default lies in the user's cache."""

    def __init__(
        self, spec: str, timer: Timer | ClusterRig, path: Path | None = None, unsafe: bool = False
    ) -> None:
        self.kernel = kernel = load_kernel(spec)
        columns = column_types(kernel, kernel.examples), column_types(kernel, kernel.configs)
        with ExitStack() as stack:
            self._rig: Rig | ClusterRig = (
                timer
                if isinstance(timer, ClusterRig)
                else stack.enter_context(closing(Rig(spec, timer, unsafe)))
            )
            self.header = Header(kernel.name, *self._rig.identity, *columns, family_columns(kernel))
            self.path = path or _cached_table(self.header)
            stack.enter_context(_locked(self.path))
            self._cells = {cell.key: cell for cell in _earlier(self.path, self.header)}
            self._splits = {frozenset(cell.problem.items()): cell.split for cell in self._cells.values()}
            self._save()  # Drops the half-written end that a killed sweep may have left.
            stack.callback(self._save)
            self.close = stack.pop_all().close

    @property
    def timings(self) -> Timings:
        return Timings(self.header, list(self._cells.values()))

    def cells(self, shape: Shape, configs: Sequence[Config] | None = None) -> list[Cell]:
        """The cells to ask for: those configs or, by default, all of the kernel's and the library call."""
        if self._splits.setdefault(frozenset(shape.problem.items()), shape.split) != shape.split:
            raise InputError(
                f"{self.path} has {shape.problem} on the other side of the split. Name a new file."
            )
        cells = [Cell(shape.problem, config, split=shape.split) for config in configs or self.kernel.configs]
        if self.kernel.library and not configs:
            cells.append(Cell(shape.problem, None, LIBRARY, shape.split))
        return cells

    def split(self, problem: Problem) -> str:
        """The side that the table has a problem on or, for a new one, that of its family."""
        return self._splits.get(frozenset(problem.items())) or split_of(self.kernel, problem)

    def measure(self, problem: Problem, configs: Sequence[Config] | None = None) -> list[Cell]:
        """One problem's cells, measured now unless the table has them."""
        if problem.keys() != self.header.problem.keys():
            raise InputError(
                f"a problem of {self.kernel.name} needs exactly: {', '.join(self.header.problem)}."
            )
        if any(config.keys() != self.header.config.keys() for config in configs or ()):
            raise InputError(
                f"a config of {self.kernel.name} needs exactly: {', '.join(self.header.config)}."
            )
        wanted = self.cells(Shape(problem, self.split(problem)), configs)
        self.run([wanted])
        return [self._cells[cell.key] for cell in wanted]

    def forget_failures(self) -> None:
        """Have failed cells tried again, as after mending a machine."""
        self._cells = {key: cell for key, cell in self._cells.items() if cell.outcome is Outcome.OK}
        self._save()

    def run(
        self,
        problems: Sequence[Sequence[Cell]],
        deadline: float = math.inf,
        advance: Callable[[], None] = lambda: None,
    ) -> int:
        """Measure each problem's missing cells. Returns how many problems the deadline left undone.

        The deadline is on `time.monotonic()`. The problem or compilation in hand is finished first.
        """
        pending = []
        for wanted in problems:
            if missing := self._missing(wanted):
                pending.append(missing)
            else:
                advance()
        left = len(pending)
        for measured in self._rig.measure(pending, deadline):
            append_cells(self.path, self.header, measured)
            self._cells.update((cell.key, cell) for cell in measured)
            left -= 1
            advance()
        return left

    def _missing(self, wanted: Sequence[Cell]) -> list[Cell]:
        return [cell for key, cell in {cell.key: cell for cell in wanted}.items() if key not in self._cells]

    def _save(self) -> None:
        write_timings(self.path, self.timings)


@contextmanager
def live(
    spec: str,
    path: Path | None = None,
    gpu: int | None = None,
    timeout: float = 30.0,
    unsafe: bool = False,
    cluster: str | None = None,
) -> Iterator[Sweep]:
    """Lease a GPU, waiting for one if need be, and measure a kernel on it; or on all GPUs of a `cluster`."""
    if load_kernel(spec).backend == "pallas-tpu":
        raise InputError(
            f"{spec} is a TPU kernel, and only NVIDIA GPUs can be timed. Try `aeaccel kernels check`."
        )
    if cluster and gpu is not None:
        raise InputError("a cluster's workers have their own GPUs. Leave out --gpu.")
    if not cluster and not gpus():
        raise InputError(
            "timing needs an NVIDIA GPU, and none is visible. Without one, `aeaccel kernels check KERNEL` "
            "runs every other stage, and `aeaccel kernels tune --table FILE` tunes on recorded timings, "
            "such as the embedded H100 tables: gemm, attention or pallas-gemm."
        )
    opened = (
        closing(ClusterRig(cluster, spec, timeout, unsafe))
        if cluster
        else gpu_timer(spec, gpu, timeout, unsafe)
    )
    with opened as timer, closing(Sweep(spec, timer, path, unsafe)) as sweep:
        yield sweep


def run_with_progress(sweep: Sweep, problems: Sequence[Sequence[Cell]], deadline: float) -> int:
    """`Sweep.run`, with a bar on standard error or, where that is a log, a line for each tenth."""
    console, done = Console(stderr=True), itertools.count(1)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=2) as bar:
        task = bar.add_task("Compiling and timing", total=len(problems))

        def advance() -> None:
            bar.advance(task)
            if not console.is_terminal and (count := next(done)) % math.ceil(len(problems) / 10) == 0:
                console.print(f"{count} of {len(problems)} problems")

        return sweep.run(problems, deadline, advance)


def _cached_table(header: Header) -> Path:
    digest = hashlib.sha256(repr(header).encode()).hexdigest()[:12]
    return cache_folder("timings") / f"{re.sub(r'[^A-Za-z0-9]+', '-', header.kernel)}-{digest}.csv.gz"


def _earlier(path: Path, header: Header) -> list[Cell]:
    if not path.exists():
        return []
    timings = read_timings(path)
    for field in dataclasses.fields(header):
        then, now = getattr(timings.header, field.name), getattr(header, field.name)
        if then != now:
            raise InputError(
                f"{path} was measured with another {field.name}: {then}, not {now}. Name a new file."
            )
    return timings.cells


def _locked(path: Path) -> AbstractContextManager[None]:
    """Sweeps on two GPUs must not write one table."""
    name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]
    refusal = f"{path} is being written by another sweep. Wait, or name another file."
    return hold_folder(cache_folder("locks") / f"{name}.d", refusal)
