"""The trusted side: send a workload, replay the placements that come back, and compute the scores."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from aeaccel import CandidateError, Evaluation, Outcome, Program
from aeaccel_scheduling import baselines, fragmentation, harness
from aeaccel_scheduling.allocation import Allocation
from aeaccel_scheduling.machines import Machines
from aeaccel_scheduling.trace import MAX_NODES, Integers
from aeaccel_scheduling.workload import Replay, Workload

if TYPE_CHECKING:
    from aeaccel import Candidate

Experiment = Allocation | Machines
Call = Callable[..., Any]
"""`call(name, *args)` reaches a function of the harness."""

MAX_LINES = 60
BATCH = 1 << 18
SINGLY = 20_000
ONLINE_BATCH = 256
"""A call costs as much as 100 placements, so after `SINGLY` events an online case sends this many at once."""


@dataclass(frozen=True, eq=False)
class Case:
    experiment: Experiment
    online: bool = False
    """Send each pod only once the last is placed, so that the future is not even in the policy's process."""
    steering: bool = False
    """It guides the search, and its `score` is the sterner or steadier one of `_steered`."""

    @cached_property
    def floor(self) -> float:
        """What the reference policy allocates at full load."""
        experiment = self.experiment
        reference = baselines.reference(experiment.trace.resources)
        return simulate(reference, Case(experiment)).scores[f"{experiment.metric}_at_full_load"]


def check_length(candidate: Candidate) -> Evaluation:
    (source,) = candidate.files.values()
    if (lines := len(source.splitlines())) > MAX_LINES:
        cause = f"the file has {lines} lines, blank and fixed ones included; the limit is {MAX_LINES}"
        raise CandidateError(Outcome.INVALID, cause)
    return Evaluation()


def evaluate(candidate: Candidate, case: Case) -> Evaluation:
    """A baseline runs here, where it stays compiled for the findings."""
    program = candidate.program
    return simulate(program, case, in_process if program in baselines.ALL else sandboxed(candidate))


def sandboxed(candidate: Candidate) -> Call:
    return lambda name, *args: candidate.call(f"{harness.__name__}:{name}", *args)


def time_limit(experiment: Experiment) -> int:
    """Seconds for a slow policy on a busy machine. A pod rescores at most about one node for each shape."""
    nodes = experiment.least if isinstance(experiment, Machines) else len(experiment.trace.nodes)
    shapes, arrivals = len(experiment.trace.shapes), experiment.arrivals
    return 10 + round(5e-4 * min(2 * arrivals, SINGLY) + arrivals * (1e-5 + 1e-6 * min(shapes, nodes)))


def in_process(name: str, *args: Any) -> Any:
    """For the baselines, which are our own code."""
    return vars(harness)[name](*args)


def simulate(program: Program, case: Case, call: Call = in_process) -> Evaluation:
    experiment = case.experiment
    # Our own code does not look ahead, so its placements are the same either way.
    online = case.online and program not in baselines.ALL + baselines.SEEDS
    placements = run(program, experiment, call, online)
    while isinstance(experiment, Machines) and experiment.ran_out(placements):
        Replay(experiment.workload, placements).run()
        if len(experiment.workload.nodes) > 2 * MAX_NODES:
            cause = f"it goes through over {2 * MAX_NODES:,} nodes. Do many pods need a very rare kind?"
            raise CandidateError(Outcome.INCORRECT, cause)
        experiment = replace(experiment, supply=2 * experiment.supply)
        placements = run(program, experiment, call, online)
    result = experiment.measure(placements)
    return _steered(result, case) if case.steering else result


def _steered(result: Evaluation, case: Case) -> Evaluation:
    """One count of machines is coarse and lucky, and overload rewards a policy that turns pods away early."""
    scores, insights = dict(result.scores), dict(result.insights)
    if isinstance(case.experiment, Machines):
        scores["score"] = -scores["running_excess_percent"]
    elif case.experiment.load > 1 and (full := scores.get(f"{case.experiment.metric}_at_full_load")):
        scores["score"] -= max(0.0, case.floor - full)
        insights["at 100% load"] = (
            f"{full:.2f}% is allocated; any shortfall from {case.floor:.2f}% is deducted"
        )
    return replace(result, scores=scores, insights=insights)


def run(program: Program, experiment: Experiment, call: Call = in_process, online: bool = False) -> Integers:
    """The placements that a policy asks for, unchecked."""
    trace, workload, (source,) = experiment.trace, experiment.workload, program.files.values()
    foreknown = None
    if program == baselines.FGD:  # As published, it reads the whole list first. No candidate may.
        typical = fragmentation.typical(trace.shapes, trace.counts)
        foreknown = typical.shapes.tobytes(), typical.weights
    resources = [tuple(resource) for resource in trace.resources]
    call("start", source, resources, workload.nodes.tobytes(), workload.grows, foreknown)
    replies, known = bytearray(), 0
    for events in _batches(workload, online):
        new = workload.shapes[known : max(known, events.max() + 1)]
        reply, known = call("place", new.tobytes(), events.tobytes()), known + len(new)
        if not isinstance(reply, bytes) or len(reply) != 8 * np.count_nonzero(events >= 0):
            raise CandidateError(Outcome.INCORRECT, "it did not return one placement for each pod")
        replies += reply
    return np.frombuffer(replies, np.int64)


def _batches(workload: Workload, online: bool) -> Iterator[Integers]:
    events = workload.events
    singly, size = (SINGLY, ONLINE_BATCH) if online else (0, BATCH)
    yield from events[:singly, None]
    yield from (events[start : start + size] for start in range(singly, len(events), size))
