"""The scheduling task. This module is light, so that `aeaccel tasks` can list it without numba."""

from __future__ import annotations

from pathlib import Path

from aeaccel import InputError, Stage, Task, require_extra
from aeaccel_scheduling.baselines import BASELINES
from aeaccel_scheduling.datasets import alibaba_files

HERE = Path(__file__).parent
SEED_POLICY = "best_fit"

TRAIN = range(1_000_000, 1_000_024)
VALIDATION = range(2_000_000, 2_000_024)
TEST = range(42, 52)
"""The seeds of the FGD paper's runs."""


def scheduling(
    nodes: Path | None = None, pods: Path | None = None, trace: str | None = None, load: float = 1.3
) -> Task:
    """Place pods on a cluster with shared GPUs so that little GPU is stranded, starting from best fit.

    `nodes` and `pods` are CSV files in Alibaba's layout, and `trace` names one of Alibaba's own pod lists.
    With neither, the embedded trace is used. Pods arrive until they ask for `load` times the fleet's GPUs.
    """
    require_extra("scheduling", "numba")
    from aeaccel_scheduling.evaluator import HARNESS, METRIC, Case, evaluate
    from aeaccel_scheduling.synthetic import generate
    from aeaccel_scheduling.trace import read_trace
    from aeaccel_scheduling.workload import expected_arrivals

    files = _files(nodes, pods, trace)
    data = read_trace(*files) if files else generate()
    # Time for a slow policy to score every node for every pod, fed one at a time, on a busy machine.
    timeout = 10 + round(expected_arrivals(data, load) * (5e-4 + 2e-7 * len(data.nodes)))
    return Task(
        program=BASELINES[SEED_POLICY],
        stages=[Stage(evaluate, cases=2, margin=0.5), Stage(evaluate, cases=8, margin=0.15), Stage(evaluate)],
        name="scheduling",
        description=(HERE / "description.md").read_text().replace("`load`", f"{load:g}"),
        metric=METRIC,
        train=[Case(data, load, seed) for seed in TRAIN],
        # Feeding pods one at a time is 100 times slower, so validation does it on one case only.
        validation=[Case(data, load, seed, online=seed == VALIDATION[0]) for seed in VALIDATION],
        test=[Case(data, load, seed, online=True) for seed in TEST],
        baselines=BASELINES,
        terms=(HERE / "terms.txt").read_text().splitlines(),
        imports=["math"],
        preload=[f"{HARNESS}:warm"],
        inputs=[path.resolve() for path in files or ()],
        settings={"timeout": timeout, "size_penalty": 0.0005},
    )


def _files(nodes: Path | None, pods: Path | None, trace: str | None) -> tuple[Path, Path] | None:
    if trace is not None and (nodes or pods):
        raise InputError("give either a trace's name or your own node and pod lists, not both")
    if nodes and pods:
        return Path(nodes), Path(pods)
    if nodes or pods:
        raise InputError("give both a node list and a pod list, or neither for the embedded trace")
    return None if trace is None else alibaba_files(trace)
