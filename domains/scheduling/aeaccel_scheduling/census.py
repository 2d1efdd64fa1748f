"""The fleet and the pods that a search may see, in words for a model's prompt."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from aeaccel_scheduling.trace import ANY_MODEL, GPU, WHOLE, Integers, Trace, has_gpus, kinds

LISTED = 12
COUNTED = 1000
"""Of each trace's commonest rows."""

Shares = Iterator[tuple[str, float]]


def census(traces: Sequence[Trace]) -> str:
    """Several traces count alike, whatever their lengths."""
    names = ", ".join(resource.name for resource in traces[0].resources)
    parts: dict[str, Callable[[Trace], Shares]] = {f"Nodes, as ({names})": _nodes, "Pods, likewise": _pods}
    if has_gpus(traces[0].resources):
        parts |= {"Pods by their GPU request": _gpu_requests, "Pods by the GPU models they allow": _models}
    lines = [f"- {title}: {_listed(map(part, traces), len(traces))}.\n" for title, part in parts.items()]
    return "The train workloads are drawn from this mix. Held-out ones may differ.\n" + "".join(lines)


def _listed(traces: Iterable[Shares], count: int) -> str:
    totals: dict[str, float] = defaultdict(float)
    for shares in traces:
        for text, share in shares:
            totals[text] += share / count
    top = sorted(totals, key=lambda text: -totals[text])[:LISTED]
    rest = 1 - sum(totals[text] for text in top)
    others = [f"{rest:.1%} others"] if rest > 5e-4 else []
    return "; ".join([*(f"{totals[text]:.1%} {text}" for text in top), *others])


def _commonest(counts: Integers, spelled: Callable[[int], str]) -> Shares:
    total = counts.sum()
    for row in np.argsort(-counts, kind="stable")[: min(COUNTED, np.count_nonzero(counts))]:
        yield spelled(row), counts[row] / total


def _amounts(trace: Trace, steps: Integers) -> str:
    return f"({', '.join(f'{n / r.unit:.4g}' for n, r in zip(steps, trace.resources, strict=False))})"


def _nodes(trace: Trace) -> Shares:
    kind, first = kinds(trace.nodes)

    def spelled(row: int) -> str:
        node = trace.nodes[first[row]]
        return _amounts(trace, node["total"]) + (f" of model {node['model']}" if node["gpus"] else "")

    return _commonest(np.bincount(kind), spelled)


def _pods(trace: Trace) -> Shares:
    return _commonest(trace.counts, lambda shape: _amounts(trace, trace.requests[shape]))


def _gpu_requests(trace: Trace) -> Shares:
    sizes, counts = np.unique(trace.requests[trace.pods, GPU], return_counts=True)
    return _commonest(counts, lambda row: f"({sizes[row] / WHOLE:g})")


def _models(trace: Trace) -> Shares:
    masks, counts = np.unique(trace.shapes["models"][trace.pods], return_counts=True)

    def spelled(row: int) -> str:
        mask = int(masks[row])
        allowed = " or ".join(str(model) for model in range(mask.bit_length()) if mask >> model & 1)
        return "any" if mask == ANY_MODEL else f"({allowed or 'none here'})"

    return _commonest(counts, spelled)
