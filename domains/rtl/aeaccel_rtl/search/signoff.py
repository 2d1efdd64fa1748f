"""Checks by tools that share nothing with the proof: simulators, the user's bench and synthesis, OpenSTA."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from aeaccel import CandidateError, InputError
from aeaccel_rtl.confined import Tools
from aeaccel_rtl.elaborate import Circuit
from aeaccel_rtl.simulation import Cosimulation, run_bench
from aeaccel_rtl.synthesis import Figures, Flow, retime, run_own_synthesis


@dataclass(frozen=True)
class Signoff:
    flow: Flow
    cosimulation: Cosimulation
    obstacles: Mapping[str, str | None]
    """By simulator, why it cannot run this design; None if it can. Icarus comes first."""
    gates: bool
    """Whether mapped netlists are simulated. They are if the original's passes."""
    bench: Mapping[str, str]
    command: str | None
    sdc: str | None

    @property
    def usable(self) -> list[str]:
        return [name for name, obstacle in self.obstacles.items() if not obstacle]

    def rehearse(self, tools: Tools, original: Circuit, figures: Figures) -> None:
        """Try the user's own parts on the original, so that a fault in one stops the run at its start."""
        if self.bench and not self.usable:
            raise InputError(f"the bench needs a simulator: {'; '.join(map(str, self.obstacles.values()))}")
        try:
            self._run_bench(tools, original)
        except CandidateError as error:
            raise InputError(f"the bench fails on the original: {error}") from None
        if self.command:
            self.own_figures(tools, original, figures)
        if self.sdc is not None:
            self.retime(tools, original, figures)

    def simulate(self, tools: Tools, circuit: Circuit, figures: Figures, thorough: bool) -> str:
        """Says what ran. Raises `CandidateError` on a difference."""
        done = []
        for simulator in self.usable[: None if thorough else 1]:
            self.cosimulation.check(tools, circuit.design, simulator)
            # Gates are slow to compile, so one simulator takes them: the four-state one, if it is there.
            gates = self.gates and simulator == self.usable[0]
            if gates:
                self.cosimulation.check(tools, circuit.design, simulator, figures.netlist)
            done.append(f"{self.cosimulation.simulators.names[simulator]} (source{' and netlist' * gates})")
        if passed := self._run_bench(tools, circuit):
            done.append(f"your bench ({passed} passed)")
        return ", ".join(done)

    def own_figures(self, tools: Tools, circuit: Circuit, like: Figures) -> Figures:
        assert self.command
        found = run_own_synthesis(tools, self.command, circuit.design)
        if self.flow.goal.objective == "power" and "power" not in found:
            raise InputError(f"the objective is power, which {self.command!r} does not print")
        return replace(like, area=found["area"], delay=found["delay"], power=found.get("power", 0.0))

    def retime(self, tools: Tools, circuit: Circuit, figures: Figures) -> dict[str, Any] | None:
        flow = self.flow
        return retime(tools, flow.library, figures, circuit.design, flow.intent, self.sdc, flow.conditions)

    def _run_bench(self, tools: Tools, circuit: Circuit) -> int:
        simulators = self.cosimulation.simulators
        return run_bench(tools, simulators, circuit.design, self.bench, self.usable[0]) if self.bench else 0


def simulates_as_gates(tools: Tools, cosimulation: Cosimulation, original: Circuit, figures: Figures) -> bool:
    """An original that branches on an x differs from its own netlist."""
    usable = [name for name, obstacle in cosimulation.usable(tools).items() if not obstacle]
    if not usable or cosimulation.usable(tools, netlist=True)[usable[0]]:
        return False
    try:
        cosimulation.check(tools, original.design, usable[0], figures.netlist)
    except CandidateError:
        return False
    return True
