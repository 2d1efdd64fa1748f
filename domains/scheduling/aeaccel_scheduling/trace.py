"""A fleet and its jobs, in whole numbers. Jobs are called pods, as in Kubernetes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Rows = NDArray[np.void]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

MAX_RESOURCES = 16
MAX_DEVICES = 16
MAX_MODELS = 63
MAX_NODES = 100_000
MAX_PODS = 10_000_000
WHOLE = 1000
"""One device, in thousandths."""
ANY_MODEL = -1
CPU, MEMORY, GPU = range(3)
"""A trace with GPUs starts with these resources."""

MACHINE = np.dtype([("gpus", "i8"), ("model", "i8"), ("total", "i8", (MAX_RESOURCES,))])
SHAPE = np.dtype(
    [*[(name, "i8") for name in ("gpus", "milli", "models", "spec")], ("request", "i8", (MAX_RESOURCES,))]
)
"""`milli` is wanted of each of `gpus` devices, and `models` has a bit for each GPU model allowed.
`spec` ranks the text that names those models, by which FGD orders equally common shapes."""


class Resource(NamedTuple):
    name: str
    unit: float
    """How many of the simulator's steps make the unit that a policy sees."""


Resources = tuple[Resource, ...]
GPU_RESOURCES = (Resource("cpu", 1000), Resource("memory", 1024), Resource("gpu", WHOLE))


def has_gpus(resources: Resources) -> bool:
    return resources[GPU : GPU + 1] == GPU_RESOURCES[GPU:]


@dataclass(frozen=True, eq=False)
class Trace:
    name: str
    resources: Resources
    nodes: Rows
    shapes: Rows
    pods: Integers
    """The shape of each, in the order of the file."""
    times: Floats | None = None
    """[pod]: its start and its end, which may be infinity."""
    notes: tuple[str, ...] = ()
    """How its files were understood."""

    @classmethod
    def build(
        cls,
        name: str,
        resources: Resources,
        totals: ArrayLike,
        requests: ArrayLike,
        *,
        model: ArrayLike = 0,
        models: ArrayLike = ANY_MODEL,
        spec: ArrayLike = 0,
        times: Floats | None = None,
    ) -> Trace:
        """From [node, resource] and [pod, resource]. A request for less than a GPU shares a device."""
        totals, requests, width = np.asarray(totals), np.asarray(requests), len(resources)
        models, spec = np.broadcast_to(models, len(requests)), np.broadcast_to(spec, len(requests))
        pods, first = distinct([*requests.T, models, spec])
        nodes, shapes = np.zeros(len(totals), MACHINE), np.zeros(len(first), SHAPE)
        nodes["total"][:, :width], nodes["model"] = totals, model
        shapes["request"][:, :width] = requests[first]
        shapes["models"], shapes["spec"] = models[first], spec[first]
        if has_gpus(resources):
            wanted = shapes["request"][:, GPU]
            nodes["gpus"] = totals[:, GPU] // WHOLE
            shapes["gpus"], shapes["milli"] = -(-wanted // WHOLE), np.minimum(wanted, WHOLE)
        return cls(name, resources, nodes, shapes, pods, times)

    @property
    def capacity(self) -> Floats:
        """Of the whole fleet, by resource."""
        return np.asarray(self.nodes["total"][:, : len(self.resources)].sum(0, dtype=np.float64))

    @property
    def requests(self) -> Integers:
        """[shape, resource]."""
        return np.asarray(self.shapes["request"][:, : len(self.resources)])

    @property
    def counts(self) -> Integers:
        """How many pods have each shape."""
        return np.bincount(self.pods, minlength=len(self.shapes))

    @cached_property
    def order(self) -> Integers:
        """The pods' places in the list, from the first to arrive."""
        return np.arange(len(self.pods)) if self.times is None else self.times[:, 0].argsort(kind="stable")

    def only(self, pods: slice | Integers | NDArray[np.bool_]) -> Trace:
        return replace(self, pods=self.pods[pods], times=None if self.times is None else self.times[pods])


def distinct(columns: Sequence[Integers]) -> tuple[Integers, Integers]:
    """Number the distinct rows in sorted order. Returns each row's number, and each number's first row."""
    numbers = first = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        values, ranks = np.unique(column, return_inverse=True)
        _, first, numbers = np.unique(numbers * len(values) + ranks, return_index=True, return_inverse=True)
    return numbers, first


def kinds(nodes: Rows) -> tuple[Integers, Integers]:
    """Each node's kind, and each kind's first node."""
    return distinct([nodes["model"], *nodes["total"].T[nodes["total"].any(0)]])
