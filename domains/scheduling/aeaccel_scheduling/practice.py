"""Small, varied parts of a long trace, on which a search can afford thousands of trials."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from aeaccel_scheduling.machines import Machines
from aeaccel_scheduling.trace import Trace, kinds

NODES = 150
BURST = 16
MOST_KEPT = 0.8
FEWEST_PODS, MOST_PODS = 5_000, 30_000
RESCORINGS = 2_000_000
"""A pod rescores about one node for each shape in the trace."""


def is_remixed(seed: int, turn: int, traces: int) -> bool:
    """One in three of each trace's cases. With 3, 6, ... traces, the seed alone would pick whole traces."""
    return (seed + (0 if traces % 3 else turn)) % 3 == 0


def practice_part(trace: Trace, seed: int, remixed: bool = False) -> Trace:
    """If `remixed`, the fleet's kinds come in other proportions, so that a policy does not lean on them."""
    random = np.random.default_rng([seed, 1])
    most = int(np.clip(RESCORINGS / len(trace.shapes), FEWEST_PODS, MOST_PODS))
    if trace.times is None:
        part = trace.only(random.permutation(len(trace.pods))[:most])
    else:
        part = _window(_thinned(trace, random), most, random)
    if not remixed:
        return part
    kind, first = kinds(trace.nodes)
    odds = random.exponential(size=len(first))[kind]
    return replace(
        part, nodes=np.append(random.choice(trace.nodes, len(kind), p=odds / odds.sum()), trace.nodes[first])
    )


def _thinned(trace: Trace, random: np.random.Generator) -> Trace:
    """Keep enough pods for about `NODES` nodes. They go in runs, since tenants submit in bursts."""
    count, share = len(trace.pods), min(MOST_KEPT, NODES / Machines(trace, 0).least)
    burst = min(BURST, 1 + count // 1000)
    kept = random.permutation(-(-count // burst)) * burst <= share * count
    return trace.only(trace.order[np.repeat(kept, burst)[:count]])


def _window(trace: Trace, most: int, random: np.random.Generator) -> Trace:
    """So many pods in a row, and the earlier ones that are still there when they start."""
    assert trace.times is not None
    first, index = random.integers(max(1, len(trace.pods) - most)), np.arange(len(trace.pods))
    return trace.only(
        (index < first + most) & ((index >= first) | (trace.times[:, 1] > trace.times[first, 0]))
    )
