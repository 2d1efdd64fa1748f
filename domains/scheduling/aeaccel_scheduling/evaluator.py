"""The trusted side: send a workload, replay the placements that come back, and compute the scores."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from aeaccel import CandidateError, Evaluation, Outcome, Program
from aeaccel_scheduling.baselines import BASELINES
from aeaccel_scheduling.cluster import DROPPED, empty_hosts, replay
from aeaccel_scheduling.past import Floats
from aeaccel_scheduling.trace import WHOLE, Rows, Trace, as_matrix
from aeaccel_scheduling.workload import draw

if TYPE_CHECKING:
    from aeaccel import Candidate

METRIC = "gpu_allocation_percent"
HARNESS = "aeaccel_scheduling.harness"


@dataclass(frozen=True)
class Case:
    trace: Trace
    load: float
    seed: int
    online: bool = False
    """Send each pod only once the last is placed, so that the future is not even in the policy's process."""

    @cached_property
    def workload(self) -> Trace:
        return draw(self.trace, self.load, self.seed)


def evaluate(candidate: Candidate, case: Case) -> Evaluation:
    return simulate(candidate.program, case, lambda name, *args: candidate.call(f"{HARNESS}:{name}", *args))


def simulate(program: Program, case: Case, call: Callable[..., Any]) -> Evaluation:
    """`call(name, *args)` reaches a function of the harness."""
    workload, (source,) = case.workload, program.files.values()
    call("start", source, as_matrix(workload.nodes))
    # The placements are the same either way, and the baselines are our own code.
    online = case.online and program not in BASELINES.values()
    batches = workload.pods[:, None] if online else [workload.pods]
    placements = np.frombuffer(bytearray().join(_place(call, pods) for pods in batches), np.int64)
    hosts = empty_hosts(workload.nodes)
    fault = replay(workload.pods, placements, hosts, np.zeros(len(case.trace.pods), np.bool_))
    if fault >= 0:
        cause = "dropped though it fitted" if placements[fault] == DROPPED else "put where it does not fit"
        raise CandidateError(Outcome.INCORRECT, f"arrival {fault + 1} was {cause}")
    placed = placements != DROPPED
    offered, allocated = (100 * (workload.demand * mask).cumsum() / workload.capacity for mask in (1, placed))
    scores = {METRIC: allocation_at(round(100 * case.load), offered, allocated)}
    if case.load >= 1:
        scores["gpu_allocation_percent_at_full_load"] = allocation_at(100, offered, allocated)
    return Evaluation(scores, insights=_insights(workload, hosts, workload.pods[~placed], offered[~placed]))


def _place(call: Callable[..., Any], pods: Rows) -> bytes:
    reply = call("place", pods.tobytes())
    if not isinstance(reply, bytes) or len(reply) != 8 * len(pods):
        raise CandidateError(Outcome.INCORRECT, "it did not return one placement for each pod")
    return reply


def allocation_at(percent: int, offered: Floats, allocated: Floats) -> float:
    """The FGD paper's measure: the mean allocation over the arrivals whose offered load rounds to `percent`.

    A small fleet may step over that load. Then it is the allocation just before.
    """
    first, end = np.searchsorted(offered.round(), [percent, percent + 1])
    return float(allocated[min(first, end - 1) : end].mean()) if end else 0.0


def _insights(workload: Trace, hosts: Rows, dropped: Rows, dropped_at: Floats) -> dict[str, str]:
    share = 100 / workload.capacity
    untouched = WHOLE * hosts["idle"]
    slivers = (hosts["devices"] % WHOLE).ravel()
    small, medium, large = np.bincount((slivers >= 200) * 1 + (slivers >= 500), slivers, 3) * share
    on_gpu = workload.pods[workload.pods["milli"] == WHOLE]
    least = {name: on_gpu[name].min() if len(on_gpu) else 0 for name in ("cpu", "memory")}
    no_cpu, no_memory = (untouched[hosts[name] < least[name]].sum() * share for name in least)
    insights = {
        "idle GPU, in % of the fleet": (
            f"{small + medium + large:.2f} on partly used devices ({small:.2f} in leftovers under 0.2, "
            f"{medium:.2f} under 0.5, {large:.2f} larger); {untouched.sum() * share:.2f} on untouched "
            f"devices ({no_cpu:.2f} on nodes out of CPU, {no_memory:.2f} out of memory)"
        )
    }
    if len(dropped):
        cpu_only, whole, several = np.bincount(np.minimum(dropped["gpus"], 2), minlength=3)
        sharing = np.count_nonzero(dropped["milli"] % WHOLE)
        insights["pods that fitted nowhere"] = (
            f"{len(dropped)} of {len(workload.pods)}, the first at {dropped_at[0]:.1f}% load: "
            f"{sharing} sharing, {whole - sharing} of one GPU, {several} of several, {cpu_only} without"
        )
    return insights
