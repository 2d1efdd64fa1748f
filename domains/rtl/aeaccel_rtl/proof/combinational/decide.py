"""The engines, cheapest first."""

from __future__ import annotations

import time

from aeaccel_rtl.proof.combinational import cec, vectors
from aeaccel_rtl.proof.combinational.miter import Miter, Pattern


class Decider:
    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self.methods: dict[str, None] = {}

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    def decide(self, miter: Miter) -> Pattern | bool:
        if not miter.open_goals:
            return True
        values = vectors.simulate(miter)
        if marks := vectors.failing(miter, values):
            return vectors.pattern_at(miter, values, marks)
        self.methods["cec"] = None
        found = cec.satisfy(miter.aig, miter.open_goals, self.left)
        if isinstance(found, bool):
            return found
        return frozenset(at for at, literal in enumerate(miter.aig.inputs) if literal >> 1 in found)
