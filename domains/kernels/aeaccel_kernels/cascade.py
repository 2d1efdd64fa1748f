"""The stages that need no GPU: legality, compilation, and correctness in the interpreter."""

from __future__ import annotations

import dataclasses
import importlib.metadata
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from aeaccel import CandidateError, InputError, Limits, Outcome, Process, Profile, Sandbox, cache_folder
from aeaccel_kernels.device import H100, Device
from aeaccel_kernels.kernel import Config
from aeaccel_kernels.loading import BUILTIN, kernel_path, load_kernel, meeting_shapes, source_digest, sources
from aeaccel_kernels.table import Cell

WORKER = "aeaccel_kernels.worker"
CPU_LIMITS = Limits(seconds=600, memory_mb=8192)

T = TypeVar("T")


def compiler_version(spec: str) -> str:
    package = "triton" if load_kernel(spec).backend == "triton" else "jax"
    return f"{package} {importlib.metadata.version(package)}"


def portable(spec: str) -> str:
    """The spec inside a worker, whose folder holds a copy of the kernel's `sources`."""
    return spec if spec in BUILTIN else kernel_path(spec).name


def spawn(sandbox: Sandbox, spec: str, limits: Limits = CPU_LIMITS) -> Process:
    """A worker with the code as it was when first read, so that an edit cannot change a running sweep."""
    return sandbox.spawn({} if spec in BUILTIN else sources(spec), limits)


def toolkit() -> list[Path]:
    """With its CUDA plugin installed, JAX asks the toolkit for its version even to lower."""
    folders = [*Path("/usr/local").glob("cuda*"), *Path("/opt").glob("cuda")]
    return [folder for folder in folders if folder.exists()]


def profile(spec: str, preload: Sequence[str], unsafe: bool, gpu: int | None = None, **env: str) -> Profile:
    """Outside its own folder, a worker may write only this kernel's binaries."""
    binaries = cache_folder("binaries", source_digest(spec))
    compiler = "triton" if load_kernel(spec).backend == "triton" else "jax.experimental.pallas"
    return Profile(
        preload=(compiler, *preload),
        read=toolkit(),
        write=[binaries],
        env={"TRITON_CACHE_DIR": str(binaries), **env},
        gpu=gpu,
        unsafe=unsafe,
    )


def screen(spec: str, cells: Iterable[Cell]) -> list[Cell]:
    """Mark the cells that the kernel itself calls illegal."""
    legal = load_kernel(spec).legal
    with meeting_shapes(spec):
        return [
            cell.updated({"outcome": Outcome.INVALID, "cause": cause})
            if cell.config and (cause := legal(cell.problem, cell.config))
            else cell
            for cell in cells
        ]


def compile_cells(sandbox: Sandbox, spec: str, device: Device, cells: Sequence[Cell]) -> list[Cell]:
    """Compile on every core, one process for each config. Cells that have failed already pass through."""
    abandoned = threading.Event()
    by_config: dict[Any, list[int]] = {}
    for at, cell in enumerate(cells):
        if cell.config and cell.outcome is Outcome.OK:
            by_config.setdefault(frozenset(cell.config.items()), []).append(at)

    def build(places: list[int]) -> list[dict[str, Any]]:
        if abandoned.is_set():  # After Ctrl-C, a retry would start the closed sandbox again.
            return []
        problems, config = [dict(cells[at].problem) for at in places], dict(cells[places[0]].config or {})
        arguments = portable(spec), dataclasses.asdict(device), config, problems
        try:
            with spawn(sandbox, spec) as process:
                return list(process.call(f"{WORKER}.compile:compile_config", *arguments))
        except CandidateError as error:
            if len(places) == 1:
                return [failure(error)]
            return [fields for at in places for fields in build([at])]

    try:
        built = _parallel(build, by_config.values())
    finally:
        abandoned.set()
    compiled = list(cells)
    for places, results in zip(by_config.values(), built, strict=True):
        for at, fields in zip(places, results, strict=True):
            compiled[at] = cells[at].updated(fields)
    return compiled


@contextmanager
def compiler(spec: str, unsafe: bool) -> Iterator[Sandbox]:
    """The sandbox for `compile_cells`. Its server starts when first needed."""
    warm_up = ":warm_triton" if load_kernel(spec).backend == "triton" else ""
    sandbox = Sandbox(profile(spec, [f"{WORKER}.compile{warm_up}"], unsafe))
    try:
        yield sandbox
    finally:
        sandbox.close()


def check(
    spec: str, configs: Sequence[Config] | None = None, device: Device = H100, unsafe: bool = False
) -> list[Cell]:
    """Take a kernel's examples through every stage but timing."""
    kernel = load_kernel(spec)
    cells = screen(
        spec, [Cell(problem, config) for problem in kernel.examples for config in configs or kernel.configs]
    )
    if kernel.backend == "triton" and any(
        a.dtype == "bfloat16" for p in kernel.examples for a in kernel.inputs(p)
    ):
        raise InputError(
            f"{spec}: Triton's interpreter cannot compute in bfloat16. Give the examples float16."
        )
    with compiler(spec, unsafe) as sandbox:
        cells = compile_cells(sandbox, spec, device, cells)

    def interpret(cell: Cell) -> Cell:
        if cell.outcome is not Outcome.OK:
            return cell
        arguments = portable(spec), dict(cell.problem), dict(cell.config or {})
        try:
            with spawn(sandbox, spec) as process:
                return cell.updated(process.call(f"{WORKER}.interpret:interpret", *arguments))
        except CandidateError as error:
            return cell.updated(failure(error))

    with Sandbox(profile(spec, [f"{WORKER}.interpret"], unsafe, TRITON_INTERPRET="1")) as sandbox:
        return _parallel(interpret, cells)


def failure(error: CandidateError) -> dict[str, Any]:
    return {"outcome": error.outcome, "cause": " ".join(error.message.split())[:300]}


def _parallel(job: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        return list(pool.map(job, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for the queue.
