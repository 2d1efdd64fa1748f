"""Simulating a candidate beside the original, on the same vectors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aeaccel import CandidateError, InputError
from aeaccel_rtl.confined import Tools, confined
from aeaccel_rtl.design import Design
from aeaccel_rtl.elaborate import Circuit
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.netlist import LOGIC, ONE
from aeaccel_rtl.simulation.arrays import Arrays, array_ports
from aeaccel_rtl.simulation.assumptions import Assumptions
from aeaccel_rtl.simulation.drivers import failed
from aeaccel_rtl.simulation.harness import Harness, Trace
from aeaccel_rtl.simulation.roles import find_roles
from aeaccel_rtl.simulation.simulators import ICARUS, Simulators
from aeaccel_rtl.simulation.stimulus import Stimulus

_LEAST_SHARE = 0.1
"""Of the output bits that are sampled, the share that must be compared for a check to count."""
_LEAST_CYCLES = 16
_X = ord("x")


@dataclass(frozen=True)
class _Expected:
    """Traces of the original, with x wherever nothing is compared."""

    source: Trace
    netlist: Trace


class Cosimulation:
    """Wherever the original gives 0 or 1, a candidate must give the same, and never x or z.

    No register starts as x. An x there shows nothing: gates spread it where an `if` picks a branch, so
    equal designs would differ, and a register with no reset would hide its outputs for ever. Instead both
    designs power up with zeros in each register that has no initial value, and on Icarus also with ones,
    unless the intent says zero. Any x that is left comes from the design. Outputs count once the first
    reset is over. Synthesis may invert or drop registers, so a netlist is held only to the bits that are
    the same after either power-up, unless too few are.

    Call `usable` before this is pickled for workers, or sees a candidate: that simulates the original.
    """

    def __init__(
        self,
        simulators: Simulators,
        reference: Circuit,
        intent: Intent,
        cell_models: str,
        seconds: float = 120,
    ) -> None:
        """A simulation that takes more than `seconds` has hung."""
        self.simulators, self._reference, self._intent = simulators, reference, intent
        self._cell_models, self._seconds = cell_models, seconds
        self._roles = find_roles(reference.netlist, intent)
        self._stimulus: Stimulus | None = None
        self._arrays: Arrays = {}
        self._expected: dict[str, _Expected] = {}
        self._left_out = dict(simulators.missing)

    def usable(self, tools: Tools, netlist: bool = False) -> Mapping[str, str | None]:
        """By simulator: None if `check` can use it on this design's source, or netlist; else why not."""
        return {
            s: self._obstacle(tools, s, netlist) for s in sorted({*self.simulators.names, *self._left_out})
        }

    def check(self, tools: Tools, design: Design, simulator: str, netlist: str | None = None) -> None:
        """Raises `CandidateError` if the design's source, or else its mapped `netlist`, differs."""
        if obstacle := self._obstacle(tools, simulator, netlist is not None):
            raise InputError(f"cannot simulate {design.top} with {simulator}: {obstacle}")
        expected, power_up = self._expected[simulator].source, self._power_up(simulator)
        if netlist is not None:
            files = {"cells.v": self._cell_models, "netlist.v": netlist}
            design = Design(files, tuple(files), design.top)
            expected, power_up = self._expected[simulator].netlist, power_up[:1]
        try:
            arrays = self._arrays if netlist is None else {}
            got = self._harness.trace(tools, design, arrays, simulator, power_up, self._seconds)
            self._compare(expected, got, power_up)
        except CandidateError as error:
            what = f"{self.simulators.names[simulator]}, on the {'source' if netlist is None else 'netlist'}"
            raise CandidateError(error.outcome, f"{what}: {error.message}") from None

    @cached_property
    def _harness(self) -> Harness:
        assert self._stimulus
        return Harness(self.simulators, self._reference.netlist, self._stimulus)

    def _power_up(self, simulator: str) -> str:
        if all(cell.type in LOGIC for cell in self._reference.netlist.cells):
            return ""
        return "01" if simulator == ICARUS and self._intent.start == "any" else "0"

    def _obstacle(self, tools: Tools, simulator: str, netlist: bool) -> str | None:
        if simulator not in self._expected and simulator not in self._left_out:
            self.simulators.program(simulator)  # It refuses a name that is no simulator's.
            try:
                self._expected[simulator] = self._simulate_reference(tools, simulator)
            except CandidateError as error:
                self._left_out[simulator] = f"on the original, {error.message}"
        if simulator in self._left_out or not netlist:
            return self._left_out.get(simulator)
        if self._roles.needs_initial_values:
            return "the original relies on initial values, which standard cells do not have"
        divisors = (
            cell.inputs["B"] for cell in self._reference.netlist.cells if cell.type in ("$div", "$mod")
        )
        if ICARUS not in self._expected and any(ONE not in bits for bits in divisors):
            return "the original may divide by zero, and Icarus alone would show where"
        return None

    def _simulate_reference(self, tools: Tools, simulator: str) -> _Expected:
        counts = self._counted_steps(tools)
        # Verilator has no x, and makes each 0 or 1 by the power-up. Icarus knows better where they are.
        guided = simulator != ICARUS and not self._obstacle(tools, ICARUS, False)
        power_up = self._power_up(simulator)
        both = "0" if guided else "01" if power_up or simulator != ICARUS else ""
        trace = self._harness.trace(
            tools, self._reference.design, self._arrays, simulator, both, self._seconds
        )
        known = np.isin(trace, list(b"01")) & counts[:, None]
        settled = known[:1] & (trace[:1] == trace[-1:])
        if guided:
            guide = self._expected[ICARUS]
            known, settled = known & (guide.source[:1] != _X), settled & (guide.netlist != _X)
        elif simulator != ICARUS:
            known = settled
        least = max(1, _LEAST_SHARE * counts.sum() * trace.shape[2])
        if known[0].sum() < least:
            raise failed(
                f"under {_LEAST_SHARE:.0%} of the output bits were 0 or 1, which is too few to compare"
            )
        copies = max(1, len(power_up))
        return _Expected(
            np.where(known[:copies], trace[:copies], _X),
            np.where(settled if settled.sum() >= least else known[:1], trace[:1], _X),
        )

    def _counted_steps(self, tools: Tools) -> NDArray[np.bool_]:
        netlist = self._reference.netlist
        if boxes := sorted({cell.type for cell in netlist.cells if not cell.type.startswith("$")}):
            raise failed(f"there is no model of the black box {boxes[0]}")
        if not self._stimulus:
            self._arrays = confined(tools, array_ports, self._reference.design)
            assume = self._intent.assume
            assumptions = Assumptions(tools, self._reference, assume) if assume else None
            self._stimulus = Stimulus(netlist, self._roles, self._intent.reset_cycles, assumptions)
        if len({step.cycle for step in self._stimulus.steps if step.counts}) < _LEAST_CYCLES:
            raise failed("too few random vectors keep the assumptions")
        return np.array([step.counts for step in self._stimulus.steps])

    def _compare(self, expected: Trace, got: Trace, power_up: str) -> None:
        assert self._stimulus
        wrong = (expected != _X) & (expected != got)
        if not wrong.any():
            return
        row, copy, place = np.argwhere(wrong.swapaxes(0, 1))[0]
        name, at = next((name, at) for name, at in self._harness.outputs.items() if place in at)
        step = self._stimulus.steps[row]
        inputs = self._stimulus.values(step.inputs).items()
        widths = {port: len(bits) for port, bits in self._reference.netlist.inputs.items()}
        given = ", ".join(f"{port} = {_literal(f'{value:0{widths[port]}b}')}" for port, value in inputs)
        should, does = (_literal(t[copy, row, at][::-1].tobytes().decode()) for t in (expected, got))
        start = f" after a power-up with every register {power_up[copy]}," if power_up else ""
        raise failed(f"in cycle {step.cycle},{start} {name} is {does} and should be {should}, with {given}")


def _literal(digits: str) -> str:
    return f"{len(digits)}'b{digits}" if digits.strip("01") else f"{len(digits)}'h{int(digits, 2):x}"
