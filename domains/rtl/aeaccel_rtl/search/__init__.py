"""The search: its cascade, its proposer, and what it leaves behind."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aeaccel import Context, Proposer


def build(context: Context) -> Proposer | None:
    """The structure proposer. Every run asks, so another task's run must not pay for its imports."""
    if not getattr(context.task.stages[0].evaluate, "__module__", "").startswith(__name__):
        return None
    from aeaccel_rtl.search.proposer import StructureProposer

    return StructureProposer(context)
