"""Summaries of the pods that have already arrived, as tables that the hot loop reads in constant time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aeaccel_scheduling.cluster import Row, compiled
from aeaccel_scheduling.facts import PAST
from aeaccel_scheduling.trace import ANY_MODEL, WHOLE, Rows

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

MAX_TYPICAL = 256


class Typical(NamedTuple):
    """The commonest shapes, against which fragmentation is measured."""

    total: int
    cpu_levels: Integers
    milli_rank: Integers
    """[free thousandths of a device]: how many of the distinct single-GPU requests are at most that."""
    takers: Integers
    """[model, CPU rank, milli rank]: how many single-GPU pods could run there."""
    wide: Rows
    """The shapes that need several devices, and below their counts."""
    wide_counts: Integers


class Summary(NamedTuple):
    facts: Rows
    fit: Floats
    waste: Floats
    """`fit` and `waste` are indexed by the free thousandths of a device."""
    model_demand: Floats
    typical: Typical


def summarise(arrived: Rows, nodes: Rows) -> Summary:
    _, first, counts = np.unique(arrived["shape"], return_index=True, return_counts=True)
    order = np.lexsort((first, -counts))
    shapes, counts = arrived[first[order]], counts[order]
    sharing = (shapes["milli"] > 0) & (shapes["milli"] < WHOLE)
    sizes = np.bincount(shapes["milli"][sharing], counts[sharing], WHOLE + 1).astype(np.float64)
    waste = np.arange(WHOLE + 1.0)
    _expect_waste(np.flatnonzero(sizes), sizes, waste)
    supply = np.bincount(nodes["model"], nodes["gpus"])
    allowed = shapes["models"] >> np.arange(len(supply))[:, None] & 1
    return Summary(
        _facts(shapes, counts, sharing, nodes),
        sizes.cumsum() / max(1, sizes.sum()),
        waste / WHOLE,
        _model_demand(shapes, counts, allowed, supply),
        _typical(shapes, counts, allowed),
    )


def _facts(shapes: Rows, counts: Integers, sharing: NDArray[np.bool_], nodes: Rows) -> Rows:
    # Until a GPU pod has come, the fleet's own proportions stand in for the pods'.
    on_gpu = counts * (shapes["gpus"] > 0)
    rows, weights = (shapes, on_gpu) if on_gpu.any() else (nodes, nodes["gpus"] > 0)
    gpu = (rows["gpus"] * (rows["milli"] if on_gpu.any() else WHOLE)) @ weights / WHOLE
    kinds = (sharing, shapes["gpus"] > 1, shapes["gpus"] == 0)
    ratios = (rows["cpu"] @ weights / 1000 / gpu, rows["memory"] @ weights / 1024 / gpu)
    return np.array([(*ratios, *(counts @ kind / max(1, counts.sum()) for kind in kinds))], PAST)


@compiled
def _expect_waste(sizes: Integers, counts: Floats, waste: Floats) -> None:
    """waste[x] = the mean of waste[x - size] over the past sharing pods that fit in x, or x if none does."""
    for free in range(WHOLE):
        total, weight = 0.0, 0.0
        for size in sizes:
            if size > free:
                break
            total += counts[size] * waste[free - size]
            weight += counts[size]
        if weight:
            waste[free] = total / weight
    waste[WHOLE] = 0.0


def _model_demand(shapes: Rows, counts: Integers, allowed: Integers, supply: Integers) -> Floats:
    """Each picky pod spreads its demand evenly over the GPUs that it allows."""
    demand = counts * shapes["gpus"] * shapes["milli"]
    per_gpu = demand * (shapes["models"] != ANY_MODEL) / np.maximum(1, supply @ allowed)
    return np.asarray(allowed @ per_gpu * supply.sum() / max(1, demand.sum()), np.float64)


def _typical(shapes: Rows, counts: Integers, allowed: Integers) -> Typical:
    shapes, counts, allowed = shapes[:MAX_TYPICAL], counts[:MAX_TYPICAL], allowed[:, :MAX_TYPICAL]
    single, wide = shapes["gpus"] == 1, shapes["gpus"] > 1
    cpu_levels, cpu_rank = np.unique(shapes["cpu"][single], return_inverse=True)
    milli_levels, milli_rank = np.unique(shapes["milli"][single], return_inverse=True)
    takers = np.zeros((len(allowed), len(cpu_levels) + 1, len(milli_levels) + 1), np.int64)
    cells = np.arange(len(allowed))[:, None], cpu_rank + 1, milli_rank + 1
    np.add.at(takers, cells, (allowed * counts)[:, single])
    ranks = np.bincount(milli_levels, minlength=WHOLE + 1).cumsum()
    total = max(1, int(counts.sum()))
    return Typical(total, cpu_levels, ranks, takers.cumsum(1).cumsum(2), shapes[wide], counts[wide])


@compiled
def fragmented_gpu(host: Row, typical: Typical) -> float:
    """FGD's measure: the free GPU on a node that a typical pod, drawn at random, could not use."""
    rank = 0
    for index in range(len(typical.cpu_levels)):
        rank += typical.cpu_levels[index] <= host.cpu
    usable = 0
    for device in range(host.gpus):
        free = host.devices[device]
        usable += free * typical.takers[host.model, rank, typical.milli_rank[free]]
    for index in range(len(typical.wide)):
        pod: Row = typical.wide[index]
        if pod.gpus <= host.idle and pod.cpu <= host.cpu and pod.models >> host.model & 1:
            usable += WHOLE * host.idle * typical.wide_counts[index]
    return float((host.gpu * typical.total - usable) / (WHOLE * typical.total))
