"""The bin-packing experiment: pods come and go in order, and none is refused. How many machines does it take?

Machines open one after another, in a random order of the fleet's list, repeated as often as needed. Those
that ever hold a pod are counted. The volume bound is how many of them, in order of first use, would hold the
peak demand for each resource.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from aeaccel import Evaluation, InputError
from aeaccel_scheduling.cluster import NONE
from aeaccel_scheduling.trace import MAX_DEVICES, MAX_NODES, Floats, Integers, Rows, Trace
from aeaccel_scheduling.workload import Replay, Workload, placeable

CHECKPOINTS = 32


class Demand(NamedTuple):
    events: Integers
    checkpoints: Integers
    """Arrivals spread over the later half, ending with the last."""
    peaks: Floats
    """[checkpoint, resource]: the highest demand so far."""
    busiest: int
    """The count of events up to the peak of the scarcest resource."""
    left_out: int


_demands: WeakKeyDictionary[Trace, Demand] = WeakKeyDictionary()
"""A seed only orders the fleet, so the runs on a trace share its demand."""


@dataclass(frozen=True, eq=False)
class Machines:
    trace: Trace
    seed: int
    supply: float = 1.5
    """Machines in stock, over the bound. They run out only for a poor policy, which is then run with more."""

    metric = "excess_machines_percent"

    @property
    def arrivals(self) -> int:
        return len(self.trace.pods)

    @cached_property
    def _demand(self) -> Demand:
        if self.trace not in _demands:
            _demands[self.trace] = _demand_of(self.trace)
        return _demands[self.trace]

    def _fleet(self, count: int) -> Rows:
        """A longer fleet starts with a shorter one."""
        nodes, random = self.trace.nodes, np.random.default_rng(self.seed)
        rounds = np.tile(np.arange(len(nodes)), (math.ceil(count / len(nodes)), 1))
        return nodes.take(random.permuted(rounds, axis=1).ravel()[:count])

    @cached_property
    def least(self) -> int:
        """About the volume bound, before any policy has run."""
        trace = self.trace
        count: int = math.ceil(
            len(trace.nodes) * (self._demand.peaks[-1] / np.maximum(1, trace.capacity)).max()
        )
        if count > MAX_NODES:
            hint = "" if trace.times is not None else " Without start and end times, no pod ever leaves."
            raise InputError(f"{trace.name} needs about {count:,} nodes; the limit is {MAX_NODES:,}.{hint}")
        return count

    @cached_property
    def workload(self) -> Workload:
        stock = round(self.supply * (self.least + 16))
        return Workload.of(self.trace, self._fleet(stock), self._demand.events, grows=True)

    def ran_out(self, placements: Integers) -> bool:
        return bool(
            placements.min() == NONE or placements.max() // MAX_DEVICES == len(self.workload.nodes) - 1
        )

    def measure(self, placements: Integers) -> Evaluation:
        demand, nodes = self._demand, self.workload.nodes
        replay = Replay(self.workload, placements).run(demand.busiest)
        at_peak, arrived = replay.hosts["free"].copy(), replay.arrived
        replay.run()
        first_use = np.full(len(nodes), len(placements))
        np.minimum.at(first_use, placements // MAX_DEVICES, np.arange(len(placements)))
        used = np.argsort(first_use)[: np.count_nonzero(first_use < len(placements))]
        counts = np.searchsorted(first_use[used], demand.checkpoints, "right")
        pairs = zip(nodes["total"][used].cumsum(0).T, demand.peaks.T, strict=False)
        bounds = 1 + np.max([np.searchsorted(capacity, peaks) for capacity, peaks in pairs], 0)
        excess = 100 * float(len(used) / bounds[-1] - 1)
        scores = {
            "score": -excess,
            self.metric: excess,
            "machines": len(used),
            "volume_bound": int(bounds[-1]),
        }
        scores["running_excess_percent"] = 100 * float(counts.sum() / bounds.sum() - 1)
        stranded = self.workload.stranded(at_peak, first_use < arrived)
        shares = zip(self.trace.resources, stranded.values(), strict=True)
        insights = {"stranded at the peak, in %": ", ".join(f"{r.name} {share:.2f}" for r, share in shares)}
        if demand.left_out:
            scores["pods_left_out"] = demand.left_out
            insights["left out"] = f"{demand.left_out} of {self.arrivals} pods fit no empty node"
        return Evaluation(scores | stranded, insights=insights)


def _demand_of(whole: Trace) -> Demand:
    trace = whole.only(placeable(whole)[whole.pods])
    if not trace.requests[trace.counts > 0].any():
        raise InputError(f"{trace.name}: no pod that asks for anything fits on an empty node")
    pods, events = _timeline(trace)
    arrives, shapes = events >= 0, np.where(events >= 0, events, pods[~np.minimum(events, -1)])
    checkpoints = np.linspace(len(pods) // 2, len(pods) - 1, CHECKPOINTS).astype(np.int64)
    peaks, moments, at = [], [], np.flatnonzero(arrives)[checkpoints]
    for requests in trace.requests.T:
        demand = np.where(arrives, requests[shapes], -requests[shapes]).cumsum()
        peaks.append(np.maximum.accumulate(demand)[at])
        moments.append(int(demand.argmax()) + 1)
    scarcest = np.argmax([peak[-1] for peak in peaks] / np.maximum(1, trace.capacity))
    return Demand(events, checkpoints, np.array(peaks).T, moments[scarcest], len(whole.pods) - len(pods))


def _timeline(trace: Trace) -> tuple[Integers, Integers]:
    """The pods in order of arrival, and the events.

    At one moment, earlier pods leave, new ones come in the list's order, and those of no duration leave.
    """
    if trace.times is None:
        return trace.pods, trace.pods
    order = trace.order
    pods, starts, ends = trace.pods[order], *trace.times[order].T
    before = np.where(ends > starts, np.searchsorted(starts, ends), np.searchsorted(starts, ends, "right"))
    leaving = np.flatnonzero(before < len(pods))
    return pods, np.insert(pods, before[leaving], ~leaving)
