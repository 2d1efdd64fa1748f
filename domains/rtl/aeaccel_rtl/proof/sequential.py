"""Comparing two state machines from their start: simulation, then induction, then bounded search."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from aeaccel_rtl.proof.checker import Answer, check
from aeaccel_rtl.proof.miter import Miter, Setup
from aeaccel_rtl.proof.runs import LANES, Run, play_frames, stimulus
from aeaccel_rtl.proof.verdict import Trace, Verdict
from aeaccel_rtl.proof.witness import confirm

FROM_START = "from the start"
"""How the methods here end, which sets them apart from register cuts."""
_GATE_STEPS = 1_500_000
_MAX_FRAMES = 1000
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
        verdict = self._simulate(saved) or self._prove() or self._search() or self._undecided()
        return replace(verdict, method=f"{verdict.method} {FROM_START}", passed=self._passed)

    @property
    def _left(self) -> float:
        return self._deadline - time.monotonic()

    def _simulate(self, saved: Sequence[Trace]) -> Verdict | None:
        """It finishes, so that `passed` compares candidates fairly, and then confirms ever longer runs."""
        run, failed, suspects, due = Run(self.miter, LANES + len(saved)), 0, [], 0
        length = max([*map(len, saved), min(64, max(8, _GATE_STEPS // (len(run.cone.gates) + 1)))])
        for at, frame in zip(range(length), stimulus(self.miter, saved), strict=False):
            if at and self._left < 0:
                break
            wrong = run.step(frame)
            failed |= wrong
            if wrong and (at >= due or at == length - 1):
                due = 2 * at + 1
                suspects += [
                    (at, lane) for lane in {(wrong & -wrong).bit_length() - 1, wrong.bit_length() - 1}
                ]
        self._passed, self._can_differ = 1 - failed.bit_count() / (LANES + len(saved)), bool(failed)
        for at, lane in suspects:
            if verdict := self._refute(
                "simulation", run.steps(lane)[: self._setup.reset_steps + at + 1 + _TAIL]
            ):
                return verdict
            if self._left < 0:
                break
        return None

    def _prove(self) -> Verdict | None:
        if not self._can_differ and self._ask(self.miter, "dprove -b -c -T {T}", 0.6).never:
            return Verdict("proved", "induction")
        return None

    def _search(self) -> Verdict | None:
        if not self._can_differ:
            if verdict := self._bounded(self.miter, "", 0.5):
                return verdict
            if not self._can_differ:
                answer = self._ask(self.miter, "pdr -T {T}", 1)
                return Verdict("proved", "pdr") if answer.never else self._follow("pdr", self.miter, answer)
        # That difference came from power-up values. A real one may hide behind it.
        return self._bounded(Miter(self._setup, zero_start=True), f"-S {_WARM_UP} -F {4 * _WARM_UP}", 0.5)

    def _bounded(self, miter: Miter, options: str, share: float) -> Verdict | None:
        answer = self._ask(miter, f"bmc3 -T {{T}} {options or f'-F {_MAX_FRAMES}'}", share)
        self._depth = self._depth if options else answer.depth
        return self._follow("bounded search", miter, answer)

    def _ask(self, miter: Miter, script: str, share: float) -> Answer:
        return check(miter.aig, miter.bad, miter.latches, script, self._left * share)

    def _follow(self, method: str, miter: Miter, answer: Answer) -> Verdict | None:
        if not answer.frames:
            return None
        self._can_differ = True
        self._passed = min(self._passed, 1 - 1 / LANES)
        return self._refute(method, play_frames(miter, answer.frames + answer.frames[-1:] * _TAIL))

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
            cause = "the designs can feed or read a memory or black box differently, and its behaviour is not known"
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
