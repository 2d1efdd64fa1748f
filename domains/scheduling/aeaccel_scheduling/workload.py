"""Arrivals, as in the FGD paper (Weng et al., USENIX ATC 2023): shuffle the pods, and resample to a load."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from aeaccel import InputError
from aeaccel_scheduling import gorand
from aeaccel_scheduling.cluster import compiled
from aeaccel_scheduling.past import Integers
from aeaccel_scheduling.trace import Trace

MAX_ARRIVALS = 2_000_000
MAX_LOAD = 10


def expected_arrivals(trace: Trace, load: float) -> int:
    if not 0.01 <= load <= MAX_LOAD:
        raise InputError(f"load is {load:g}; it must be from 0.01 to {MAX_LOAD}, where 1.3 means 130%")
    count = int(load * trace.capacity / trace.demand.mean())
    if count > MAX_ARRIVALS:
        raise InputError(
            f"a load of {load:g} takes about {count:,} pods; the limit is {MAX_ARRIVALS:,}. Use fewer nodes."
        )
    return count


def draw(trace: Trace, load: float, seed: int) -> Trace:
    """The pods in order of arrival, asking for `load` times the fleet's GPUs, and the nodes in tie order."""
    if not 0 <= seed <= gorand.MAX_SEED:
        raise InputError(f"the seed is {seed}; it must be from 0 to {gorand.MAX_SEED}")
    count, demand, target = len(trace.pods), trace.demand, load * trace.capacity
    order = np.arange(count + 4 * expected_arrivals(trace, load) + int(50 * count / np.count_nonzero(demand)))
    # The paper's simulator spends one draw before the pods and ten before the nodes.
    generator = gorand.seeded(seed)
    gorand.step(generator)
    gorand.shuffle(generator, order[:count])
    if demand.sum() < target:
        order = order[: _inflate(generator, order, demand, trace.pods["milli"].copy(), target)]
    else:
        order, index = order[:count], np.arange(count + 1)
        kept = np.ones(count, np.bool_)
        _thin(generator, demand[order], target, index & -index, kept)
        order = order[kept]
    if not len(order):
        raise InputError(f"a load of {load:g} is less than one pod on this fleet. Raise the load.")
    for _ in range(10):
        gorand.step(generator)
    ranks = np.zeros(len(trace.nodes), np.int64)
    gorand.permute(generator, ranks)
    return Trace(trace.nodes[np.argsort(ranks)], trace.pods[order])


@compiled
def _inflate(
    generator: gorand.Generator, order: Integers, demand: Integers, milli: Integers, target: float
) -> int:
    """Append random pods, and return the count. As in the paper, the last is judged by one of its devices."""
    total = demand.sum()
    for count in range(len(demand), len(order)):
        pod = gorand.below(generator, len(demand))
        if total + milli[pod] > target:
            return count
        order[count] = pod
        total += demand[pod]
    return len(order)


@compiled
def _thin(
    generator: gorand.Generator, demand: Integers, target: float, tree: Integers, kept: NDArray[np.bool_]
) -> None:
    """Drop random pods. `tree` is a Fenwick tree over `kept`, in which one descent finds and drops a pod."""
    total, left = demand.sum(), len(demand)
    while total > target:
        rank, position, stride = gorand.below(generator, left), 0, 1 << 30
        while stride:
            if position + stride < len(tree):
                if tree[position + stride] <= rank:
                    position += stride
                    rank -= tree[position]
                else:
                    tree[position + stride] -= 1
            stride >>= 1
        kept[position] = False
        total, left = total - demand[position], left - 1
