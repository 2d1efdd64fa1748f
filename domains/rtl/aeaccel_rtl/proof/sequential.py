"""Comparing two state machines from their start: simulation, then induction, then bounded search."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from aeaccel_rtl.proof import induction
from aeaccel_rtl.proof.checker import check
from aeaccel_rtl.proof.invariants import guess
from aeaccel_rtl.proof.miter import Miter, Setup
from aeaccel_rtl.proof.runs import LANES, Run, stimulus
from aeaccel_rtl.proof.verdict import Trace, Verdict
from aeaccel_rtl.proof.witness import confirm

FROM_START = "from the start"
"""How the methods here end, which sets them apart from register cuts."""
_ENGINES = (
    ("bounded search", "bmc3 -T {T} -F 16 -C 20000", 0.15),
    ("dprove", "dprove -b -c -T {T}", 0.5),
    ("bounded search", "bmc3 -T {T} -F 100", 0.3),
    ("bounded search", "bmc3 -T {T} -F 2000", 0.4),
    ("pdr", "pdr -T {T}", 1.0),
)
"""A name, ABC's command, and its share of the time that is left."""
_GATE_STEPS = 1_500_000
_WARM_UP = 8
_TAIL = 3
"""Steps added to a counterexample, for a wrong value to reach outputs that power-up does not cloud."""


class Sequential:
    def __init__(self, setup: Setup, deadline: float) -> None:
        self._setup, self._deadline = setup, deadline
        self.miter = Miter(setup)
        self._passed, self._depth, self._can_differ = 1.0, 0, False
        self.steps: Trace = ()
        """Once refuted, the steps after the reset, to try on the next candidate."""

    def decide(self, saved: Sequence[Trace]) -> Verdict:
        run = Run(self.miter, LANES + len(saved))
        verdict = self._simulate(run, saved)
        if not (verdict or self._can_differ):
            verdict = self._induct(run)
        for engine in _ENGINES:
            if not (verdict or self._can_differ):
                verdict = self._ask(*engine)
        if not verdict and self._can_differ:
            # That difference came from power-up values. A real one may hide behind it.
            script = f"bmc3 -T {{T}} -S {_WARM_UP} -F {4 * _WARM_UP}"
            verdict = self._ask("bounded search", script, 0.5, Miter(self._setup, zero_start=True))
        verdict = verdict or self._undecided()
        return replace(verdict, method=f"{verdict.method} {FROM_START}", passed=self._passed)

    @property
    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def _simulate(self, run: Run, saved: Sequence[Trace]) -> Verdict | None:
        """It finishes, so that `passed` compares candidates fairly, and then confirms ever longer runs."""
        failed, due, suspects = 0, 0, []
        length = max([*map(len, saved), min(64, max(8, _GATE_STEPS // (len(run.cone.gates) + 1)))])
        for at, frame in zip(range(length), stimulus(self.miter, saved), strict=False):
            if at and self._left < 0:
                break
            failed |= (wrong := run.step(frame))
            if wrong and (at >= due or at == length - 1):
                due, end = 2 * at + 1, self._setup.reset_steps + at + 1 + _TAIL
                suspects += [(end, marks.bit_length() - 1) for marks in sorted({wrong & -wrong, wrong})]
        self._passed, self._can_differ = 1 - failed.bit_count() / (LANES + len(saved)), bool(failed)
        for end, lane in suspects:
            if (verdict := self._refute("simulation", run.steps(lane)[:end])) or self._left < 0:
                return verdict
        return None

    def _induct(self, run: Run) -> Verdict | None:
        found = induction.attempt(self.miter, guess(self._setup, *run.states()), self._left * 0.4)
        if isinstance(found, bool):
            return Verdict("proved", "induction") if found else None
        return self._simulate(Run(self.miter, LANES + 1), [(found,)])

    def _ask(self, method: str, script: str, share: float, narrowed: Miter | None = None) -> Verdict | None:
        """A `narrowed` miter leaves out some starts, so it can only refute."""
        miter = narrowed or self.miter
        answer = check(miter.aig, miter.bad, miter.latches, script, self._left * share)
        if not narrowed:
            self._depth = max(self._depth, answer.depth)
            if answer.never:
                return Verdict("proved", method)
        run, frames = Run(miter, 1), answer.frames or []
        if not sum(map(run.step, frames + frames[-1:] * _TAIL)):
            return None
        self._can_differ, self._passed = True, min(self._passed, 1 - 1 / LANES)
        return self._refute(method, run.steps(0))

    def _refute(self, method: str, steps: Trace) -> Verdict | None:
        if not (found := confirm(self._setup, steps, max(self._left / 4, 1))):
            return None
        self.steps = steps[self._setup.reset_steps :]
        clock = self._setup.timing.label
        return Verdict("refuted", method, detail=found.detail, counterexample=found.trace, clock=clock)

    def _undecided(self) -> Verdict:
        setup, unit = self._setup, "steps" if self._setup.timing.edge is None else "cycles"
        if not self._can_differ:
            bound = f"no difference in the first {self._depth} {unit}, which is not a proof"
            return Verdict("undecided", "bounded search", detail=bound if self._depth else "time ran out")
        if setup.reference.gates.shared or setup.reference.gates.compared:
            cause = "the designs can differ around a memory, black box or z, whose behaviour is not known"
        elif self.miter.settled:
            cause = "the only differences found are where the reference gives x"
        elif setup.resets:
            cause = (
                "the only differences found come from what registers that the reset leaves alone hold at "
                "power-up. Hold --reset for more cycles, or use --start zero if registers power up at 0"
            )
        else:
            cause = (
                "the only differences found come from what registers hold at power-up. Name the reset input "
                "with --reset, or use --start zero if registers power up at 0"
            )
        return Verdict("undecided", "simulation", detail=cause)
