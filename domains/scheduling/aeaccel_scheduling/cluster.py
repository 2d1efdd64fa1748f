"""What fits where. These rules belong to the simulator: a policy only ranks the placements they allow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from aeaccel_scheduling.facts import MAX_DEVICES
from aeaccel_scheduling.trace import WHOLE, Rows

F = TypeVar("F", bound=Callable[..., Any])
Row = Any
"""One element of a structured array. Compiled code reads and writes its fields as attributes."""

DROPPED = -1
HOST = np.dtype(
    [
        *[(name, "i8") for name in ("cpu", "memory", "gpu", "idle", "gpus", "model")],
        ("devices", "i4", (MAX_DEVICES,)),
    ],
    align=True,
)
"""What is free on a node. `idle` counts the untouched among its `gpus` devices."""


def compiled(function: F) -> F:
    """Compile once for all runs. These loops allocate nothing, so they do without reference counts."""
    return cast(F, numba.njit(cache=True, _nrt=False, error_model="numpy", forceinline=True)(function))


def empty_hosts(nodes: Rows) -> Rows:
    hosts = np.zeros(len(nodes), HOST)
    for name in ("cpu", "memory", "gpus", "model"):
        hosts[name] = nodes[name]
    hosts["gpu"], hosts["idle"] = WHOLE * nodes["gpus"], nodes["gpus"]
    hosts["devices"] = WHOLE * (np.arange(MAX_DEVICES) < nodes["gpus"][:, None])
    return hosts


@compiled
def shares(pod: Row) -> bool:
    return bool(0 < pod.milli < WHOLE)


@compiled
def fits(pod: Row, host: Row) -> bool:
    if pod.gpus * pod.milli > host.gpu or pod.cpu > host.cpu or pod.memory > host.memory:
        return False
    if not pod.models >> host.model & 1:
        return False
    if host.idle >= pod.gpus:
        return True
    if shares(pod):
        for device in range(host.gpus):
            if host.devices[device] >= pod.milli:
                return True
    return False


@compiled
def take(pod: Row, host: Row, device: int) -> None:
    """A sharing pod goes on `device`. Any other takes the lowest-numbered untouched devices."""
    host.cpu -= pod.cpu
    host.memory -= pod.memory
    host.gpu -= pod.gpus * pod.milli
    if shares(pod):
        host.idle -= host.devices[device] == WHOLE
        host.devices[device] -= pod.milli
        return
    idle_after = host.idle - pod.gpus
    for index in range(host.gpus):
        if host.idle > idle_after and host.devices[index] == WHOLE:
            host.devices[index] = 0
            host.idle -= 1


@compiled
def replay(pods: Rows, placements: NDArray[np.int64], hosts: Rows, hopeless: NDArray[np.bool_]) -> int:
    """Apply untrusted placements, each `node * MAX_DEVICES + device` or `DROPPED`, to `hosts`.

    Returns the index of the first that breaks a rule, or -1. Pods never leave, so a shape that once
    fitted nowhere is marked in `hopeless` and not searched for again.
    """
    for index in range(len(pods)):
        pod: Row = pods[index]
        node, device = divmod(placements[index], MAX_DEVICES)
        if placements[index] == DROPPED:
            if not hopeless[pod.shape]:
                for other in range(len(hosts)):
                    if fits(pod, hosts[other]):
                        return index
                hopeless[pod.shape] = True
        elif not 0 <= node < len(hosts) or not fits(pod, hosts[node]):  # noqa: SIM114 - the bounds come first
            return index
        elif shares(pod) and hosts[node]["devices"][device] < pod.milli:
            return index
        else:
            take(pod, hosts[node], device)
    return -1
