"""Evolving a function that ranks a kernel's configs, from a timing table."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aeaccel import Context, Proposer

PROPOSERS = ["terms", "model"]
"""The tiling task's default. The generic proposers take time from `terms`, and keep a run from ending."""


def build(context: Context) -> Proposer | None:
    """The cost-term proposer. Every run asks, so another task's run must not pay for its imports."""
    if not type(context.task.stages[-1].evaluate).__module__.startswith(__name__):
        return None
    from aeaccel_kernels.tuning.proposer import TermProposer

    return TermProposer(context)
