"""The critical path, as a few lines of text."""

from __future__ import annotations

from aeaccel_rtl.synthesis.mapped import Mapped
from aeaccel_rtl.synthesis.timing import Timing


def describe_path(mapped: Mapped, timing: Timing) -> str:
    steps = timing.path()
    if not steps:
        return "no path: every output is constant"
    return " > ".join(f"{mapped.name(step.net) or step.cell}" for step in steps)
