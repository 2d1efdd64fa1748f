"""The task of evolving one kernel, put together from its file, its shapes and the judge."""

from __future__ import annotations

import statistics
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aeaccel import InputError, Stage, Task, Workbench
from aeaccel_kernels import speedup
from aeaccel_kernels.bodies.cases import Case, make_cases
from aeaccel_kernels.bodies.judge import CORRECT, GPU, PACKAGE, Judge, size_cap
from aeaccel_kernels.bodies.seed import read_seed
from aeaccel_kernels.cascade import WORKER, toolkit
from aeaccel_kernels.loading import BUILTIN, kernel_path, load_kernel, meeting_shapes

if TYPE_CHECKING:
    from aeaccel import Ending

HERE = Path(__file__).parent
MARGIN = 0.15
"""A candidate this far behind its parent on the first shape is not timed on the rest."""
UNTIMED = "No GPU is visible, so candidates were only compiled and interpreted, and best/ holds the original."


def make_task(
    spec: str,
    shapes: Path | None = None,
    dtype: str | None = None,
    sample: int = 8,
    kernel_config: str | None = None,
    rig: str | None = None,
) -> Task:
    """`rig` is the module that drives the device in a launcher. With none, nothing is timed."""
    kernel = load_kernel(spec)
    if kernel.backend == "pallas-tpu":
        raise InputError(f"{spec} is a TPU kernel, and only kernels for NVIDIA GPUs can be evolved.")
    seed = read_seed(spec)
    with meeting_shapes(spec):
        examples, train, test = make_cases(spec, shapes, dtype, sample, kernel_config, timed=bool(rig))
    judge = Judge(spec, seed, examples, rig)
    compiler = f"{WORKER}.compile:warm_triton" if kernel.backend == "triton" else f"{PACKAGE}.exported"
    return Task(
        program=seed,
        stages=[
            Stage(judge.check_examples, cases=0),
            Stage(judge.score, cases=1, margin=MARGIN),
            Stage(judge.score),
        ],
        name=f"kernel-{kernel.name}",
        description=_description(kernel.backend, size_cap(seed), train),
        metric=speedup.METRIC if rig else CORRECT,
        train=train,
        test=test,
        aggregate=statistics.geometric_mean,
        confirm=speedup.is_faster,
        conclude=_conclude if rig else _conclude_untimed,
        preload=[compiler, f"{PACKAGE}.builder", f"{PACKAGE}.launcher", *([rig] if rig else [])],
        tools=toolkit(),
        inputs=[] if spec in BUILTIN else [kernel_path(spec).parent / name for name in seed.files],
        gpu=rig == GPU,
        settings={"timeout": 120, "memory_mb": 16384},
    )


def _description(backend: str, cap: int, train: list[Case]) -> str:
    texts = [(HERE / f"{name}.md").read_text() for name in ("description", backend)]
    shapes = [f"- {case.shape.problem} with the config {case.shape.config}" for case in train]
    return "\n".join([texts[0].format(cap=cap), texts[1], "The train shapes:", *shapes, ""])


def _conclude(_: Workbench, ending: Ending) -> dict[str, Any]:
    return speedup.conclude(ending)


def _conclude_untimed(_: Workbench, ending: Ending) -> dict[str, Any]:
    return speedup.conclude(ending, UNTIMED)
