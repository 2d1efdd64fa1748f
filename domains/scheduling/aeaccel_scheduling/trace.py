"""A fleet and a list of pods, read from files in the layout of Alibaba's cluster-trace-gpu-v2023."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aeaccel import InputError, Table, read_table
from aeaccel_scheduling.facts import MAX_DEVICES

Rows = NDArray[np.void]

WHOLE = 1000
"""One device, in thousandths. CPU is in thousandths of a core and memory in MiB."""
ANY_MODEL = -1
MAX_NODES = 100_000
MAX_MODELS = 63
MAX_AMOUNT = 10**10

MACHINE = np.dtype([(name, "i8") for name in ("cpu", "memory", "gpus", "model")])
REQUEST = np.dtype([(name, "i8") for name in ("cpu", "memory", "gpus", "milli", "models", "shape")])
"""`milli` is wanted of each of `gpus` devices, `models` has a bit for each GPU model allowed,
and equal requests have the same `shape`."""


@dataclass(frozen=True, eq=False)
class Trace:
    nodes: Rows
    pods: Rows

    @property
    def capacity(self) -> int:
        """The fleet's GPUs, in thousandths."""
        return WHOLE * int(self.nodes["gpus"].sum())

    @property
    def demand(self) -> NDArray[np.int64]:
        """Each pod's GPUs, in thousandths."""
        return np.asarray(self.pods["gpus"] * self.pods["milli"])

    @classmethod
    def build(cls, nodes: ArrayLike, pods: ArrayLike) -> Trace:
        """From rows of integers in the order of `MACHINE`, and of `REQUEST` without its shape."""
        shapes = np.unique(pods, axis=0, return_inverse=True)[1]
        return cls(as_rows(nodes, MACHINE), as_rows(np.column_stack([np.asarray(pods), shapes]), REQUEST))


def as_rows(matrix: ArrayLike, dtype: np.dtype[np.void]) -> Rows:
    return np.array(matrix, np.int64, order="C").view(dtype).reshape(-1)


def as_matrix(rows: Rows) -> NDArray[np.int64]:
    """The inverse of `as_rows`: plain arrays can cross to the sandbox."""
    return rows.view(np.int64).reshape(len(rows), -1)


def read_trace(nodes: Path, pods: Path) -> Trace:
    machines, models = _read_nodes(nodes)
    return Trace.build(machines, _read_pods(pods, models))


def _read_nodes(path: Path) -> tuple[ArrayLike, list[str]]:
    table = read_table(path, ["cpu_milli", "memory_mib", "gpu"])
    if len(table) > MAX_NODES:
        raise InputError(f"{path}: {len(table):,} nodes; the limit is {MAX_NODES:,}")
    gpus = _amounts(table, "gpu", most=MAX_DEVICES, empty=0)
    if not any(gpus):
        raise InputError(f"{path}: no node has a GPU, and the score is the share of GPUs allocated")
    names = [name.casefold() for name in table.columns.get("model", [""] * len(table))]
    models = sorted(set(names))
    if len(models) > MAX_MODELS:
        raise InputError(f"{path}: {len(models)} GPU models; the limit is {MAX_MODELS}")
    columns = [_amounts(table, "cpu_milli", least=1), _amounts(table, "memory_mib", least=1), gpus]
    return np.column_stack([*columns, [models.index(name) for name in names]]), models


def _read_pods(path: Path, models: Sequence[str]) -> ArrayLike:
    table = read_table(path, ["cpu_milli", "memory_mib", "num_gpu", "gpu_milli"])
    gpus = _amounts(table, "num_gpu", most=100_000, empty=0)
    milli = _amounts(table, "gpu_milli", most=WHOLE, empty=0)
    for row, (count, each) in enumerate(zip(gpus, milli, strict=True)):
        if (count == 0) != (each == 0) or (count > 1 and each < WHOLE):
            raise table.error(
                row,
                f"num_gpu is {count} but gpu_milli is {each}. gpu_milli is 0 for no GPU, "
                f"1 to {WHOLE} for one, and {WHOLE} for several.",
            )
    if not any(gpus):
        raise InputError(f"{path}: no pod asks for a GPU, and the score is the share of GPUs allocated")
    specs = table.columns.get("gpu_spec", [""] * len(table))
    masks = {spec: _mask(spec, models) for spec in set(specs)}
    if any(specs) and not any(masks[spec] for spec in masks if spec):
        row = next(row for row, spec in enumerate(specs) if spec)
        raise table.error(
            row, f"gpu_spec is {specs[row][:40]!r}, but no gpu_spec names a model in the node list"
        )
    columns = [_amounts(table, "cpu_milli"), _amounts(table, "memory_mib"), gpus, milli]
    return np.column_stack([*columns, [masks[spec] for spec in specs]])


def _mask(spec: str, models: Sequence[str]) -> int:
    """A model that the fleet lacks has no bit, so a pod that allows only such models fits nowhere."""
    allowed = {name.strip().casefold() for name in re.split("[|,;]", spec)} - {""}
    return sum(1 << bit for bit, model in enumerate(models) if model in allowed) if allowed else ANY_MODEL


def _amounts(
    table: Table, name: str, least: int = 0, most: int = MAX_AMOUNT, empty: int | None = None
) -> list[int]:
    values = table.integers(name, empty)
    for row, value in enumerate(values):
        if not least <= value <= most:
            raise table.error(row, f"{name} is {value}; it must be from {least} to {most:,}")
    return values
