"""The arguments of a policy's `score`, in cores, GiB and GPUs. `description.md` explains each fact."""

from __future__ import annotations

import numpy as np

MAX_DEVICES = 16
MAX_CONSTANTS = 1024


def _floats(names: str) -> list[tuple[str, str]]:
    return [(name, "f8") for name in names.split()]


POD = np.dtype(_floats("cpu memory gpu is_shared is_whole is_cpu_only is_picky"), align=True)
NODE = np.dtype(
    [
        *_floats("total_cpu total_memory total_gpu free_cpu free_memory free_gpu"),
        *_floats("idle_devices pods fragmented_gpu cpu_starved_gpu memory_starved_gpu model_demand"),
        ("devices", "f8", (MAX_DEVICES,)),
    ],
    align=True,
)
DEVICE = np.dtype(_floats("free left fit_before fit_after waste_before waste_after"), align=True)
PAST = np.dtype(_floats("cpu_per_gpu memory_per_gpu shared multi_gpu cpu_only"), align=True)

ARGUMENTS = {"pod": POD, "node": NODE, "after": NODE, "device": DEVICE, "past": PAST}

CONSTANTS = np.dtype(_floats(" ".join(f"c{index}" for index in range(MAX_CONSTANTS))), align=True)
"""A policy's numeric literals, which reach its compiled code as data."""
