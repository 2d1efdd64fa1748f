"""The scheduling task. This module is light, so that `aeaccel tasks` can list it without numba."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from aeaccel import InputError, Program, Stage, Task, require_extra

if TYPE_CHECKING:
    from aeaccel_scheduling.trace import Trace

HERE = Path(__file__).parent
BASELINES = {path.stem: path for path in sorted((HERE / "policies").glob("*.py"))}
SEED_POLICY = "best_fit"

TRAIN = range(1_000_000, 1_000_024)
VALIDATION = range(2_000_000, 2_000_006)
TEST = range(42, 52)
"""The seeds of the FGD paper's runs."""


def scheduling(nodes: Path | None = None, pods: Path | None = None, load: float = 1.3) -> Task:
    """Place pods on a cluster with shared GPUs so that little GPU is stranded, starting from best fit.

    `nodes` and `pods` are CSV files in Alibaba's layout; without them, the embedded trace is used.
    Pods arrive until they have asked for `load` times the fleet's GPUs.
    """
    trace = load_trace(nodes, pods)
    from aeaccel_scheduling.evaluator import HARNESS, METRIC, Case, evaluate
    from aeaccel_scheduling.workload import expected_arrivals

    # Time for a slow policy to score every node for every pod, fed one at a time, on a busy machine.
    timeout = 10 + round(expected_arrivals(trace, load) * (5e-4 + 2e-7 * len(trace.nodes)))
    return Task(
        program=read_policy(BASELINES[SEED_POLICY]),
        stages=[Stage(evaluate, cases=2, margin=0.5), Stage(evaluate, cases=8, margin=0.15), Stage(evaluate)],
        name="scheduling",
        description=(HERE / "description.md").read_text().replace("`load`", f"{load:g}"),
        metric=METRIC,
        train=[Case(trace, load, seed) for seed in TRAIN],
        validation=[Case(trace, load, seed, online=True) for seed in VALIDATION],
        test=[Case(trace, load, seed, online=True) for seed in TEST],
        baselines={name: read_policy(path) for name, path in BASELINES.items()},
        terms=(HERE / "terms.txt").read_text().splitlines(),
        imports=["math"],
        preload=[f"{HARNESS}:warm"],
        inputs=[path.resolve() for path in (nodes, pods) if path],
        settings={"timeout": timeout, "size_penalty": 0.0005},
    )


def load_trace(nodes: Path | None, pods: Path | None) -> Trace:
    require_extra("scheduling", "numba")
    from aeaccel_scheduling.synthetic import generate
    from aeaccel_scheduling.trace import read_trace

    if nodes and pods:
        return read_trace(nodes, pods)
    if nodes or pods:
        raise InputError("give both a node list and a pod list, or neither for the embedded trace")
    return generate()


def read_policy(path: Path) -> Program:
    (source,) = Program.read(path.parent, [path.name], strict=False).files.values()
    return Program.parse({"policy.py": source}, strict=False)
