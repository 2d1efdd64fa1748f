"""The built-in task `tiling`. It needs neither Triton nor JAX."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aeaccel import InputError, Task, split_names

if TYPE_CHECKING:
    from aeaccel_kernels.menus import Menus


def tiling(
    table: Path | None = None,
    embedded: str = "gemm",
    dtype: str | None = None,
    heuristic: Path | None = None,
    shapes: Path | None = None,
    problem_columns: str | None = None,
    config_columns: str | None = None,
    time_column: str | None = None,
    family: str | None = None,
    sm_count: int | None = None,
    shared_bytes: int | None = None,
) -> Task:
    """Rank a kernel's configs for any shape, judged on the held-out shapes of a timing table.

    With no `table`, the H100 table that is `embedded` for a built-in kernel is used. The options are those of
    `aeaccel kernels tune`.
    """
    from aeaccel_kernels.findings import Findings
    from aeaccel_kernels.menus import load_menus
    from aeaccel_kernels.readers import Columns
    from aeaccel_kernels.table import embedded_table
    from aeaccel_kernels.tuning.task import make_task

    if not table and not embedded_table(embedded):
        raise InputError(f"no table is embedded for {embedded!r}; choose gemm, attention or pallas-gemm")
    if any(fact is not None and fact < 1 for fact in (sm_count, shared_bytes)):
        raise InputError("--sm-count and --shared-bytes must be above 0.")
    menus = load_menus(
        table or embedded,
        dtype,
        columns=Columns(split_names(problem_columns), split_names(config_columns), time_column),
        family=split_names(family),
        shapes=shapes,
        sm_count=sm_count,
        shared_bytes=shared_bytes,
    )
    task = make_task(menus, heuristic)
    return replace(task, findings=Findings(task.test, [*menus.notes, *_on_names(menus)]))


def _on_names(menus: Menus) -> list[str]:
    """A note for a table that has the sizes to be a GEMM or attention, but not the names."""
    from aeaccel_kernels.tuning.columns import CONFIG_ROLES, NEEDED, PROBLEM_ROLES, find_roles

    for kind, needed in NEEDED.items():
        found = find_roles(PROBLEM_ROLES[kind], menus.problem_columns)
        if needed <= {*found, *find_roles(CONFIG_ROLES[kind], menus.config_columns)}:
            return []
    if sum(type(value) is int for value in menus.menus[0].problem.values()) < 3:
        return []
    return [
        "Waves and occupancy are modelled only under names that the tuner knows, and usually raise the "
        "score. For a GEMM, name the columns M, N, K, BLOCK_M, BLOCK_N, BLOCK_K, num_stages and num_warps; "
        "for attention, heads, seq_len, head_dim, BLOCK_M and BLOCK_N."
    ]
