"""Two machines side by side on the same inputs, with one output that is 1 when they differ."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from aeaccel_rtl.aig import FALSE, TRUE, Aig
from aeaccel_rtl.netlist import Bits
from aeaccel_rtl.proof.abc import write_aiger
from aeaccel_rtl.proof.care import Care
from aeaccel_rtl.proof.cone import fresh
from aeaccel_rtl.proof.machine import Machine, Step, Timing, Words
from aeaccel_rtl.proof.matching import Matches, representatives
from aeaccel_rtl.proof.parts import Register


@dataclass(frozen=True)
class Setup:
    reference: Machine
    candidate: Machine
    timing: Timing
    matches: Matches = field(default_factory=list)
    """Registers that power up alike, whatever they hold."""
    resets: Mapping[str, int] = field(default_factory=dict)
    reset_cycles: int = 0
    care: Care | None = None

    @property
    def sides(self) -> tuple[Machine, Machine]:
        return self.reference, self.candidate

    @property
    def reset_steps(self) -> int:
        return self.reset_cycles * (1 if self.timing.edge is not None else 2) if self.resets else 0

    @property
    def ports(self) -> dict[str, int]:
        """The widths of the inputs that a step takes. A whole cycle has no need of its clock."""
        implied = self.timing.clocks[0][0] if self.timing.edge is not None else None
        return {name: len(bits) for name, bits in self.reference.gates.inputs.items() if name != implied}


class Miter:
    """Its first step is the one after the reset, which is unrolled into the latches' first values. Most are
    then constants, so that signals which agree after a reset agree in all the miter's states, as ABC needs.

    An x of the candidate is a free input. An x of the reference may be anything, so it is taken as 0, and an
    output that it changes is not compared.
    """

    def __init__(self, setup: Setup, zero_start: bool = False) -> None:
        self.setup, self.aig = setup, Aig()
        self.inputs: dict[int, str] = {}
        """The name of each free input, by literal."""
        self.free: Words = {}
        """The ports' own free inputs after the reset."""
        self.applied: list[Words] = []
        """The ports' values in each step of the reset, and then in every later step."""
        states, early = self._power_up(zero_start), FALSE
        for at in range(setup.reset_steps):
            steps, _, misfed = self._step(states, at)
            states, early = [step.state for step in steps], self.aig.or_(early, misfed)
        self.settled = all(start <= TRUE for state in states for start in state)
        """Whether every register starts the comparison at a known value."""
        # A latch starts at 0. It holds the inverse of what starts at 1, and other starts are chosen over it.
        later = self.aig.input()
        latches = [[(self.aig.input(), start) for start in state] for state in states]
        current = [
            [x ^ start if start <= TRUE else self.aig.mux(later, x, start) for x, start in side]
            for side in latches
        ]
        self.starts, self.current = self._by_register(states), self._by_register(current)
        steps, differs, misfed = self._step(current, None)
        self.latches = [
            (x, following ^ (start == TRUE))
            for side, step in zip(latches, steps, strict=True)
            for (x, start), following in zip(side, step.state, strict=True)
        ]
        if not self.settled or early:
            self.latches.append((later, TRUE))
        self.bad = self.aig.any((differs, misfed, self.aig.and_(later ^ 1, early)))

    def aiger(self) -> bytes:
        names = {"i": [name.replace(" ", ".") for name in self.inputs.values()], "o": ["differ"]}
        return write_aiger(self.aig, list(self.inputs), [self.bad], self.latches, names)

    def _by_register(self, states: Sequence[Sequence[int]]) -> dict[Register, int]:
        sides = zip((side.gates.parts.registers for side in self.setup.sides), states, strict=True)
        return {bit: x for bits, state in sides for bit, x in zip(bits, state, strict=False)}

    def _free(self, name: str, width: int) -> Bits:
        bits = fresh(self.aig, width)
        self.inputs.update((bit, f"{name}[{at}]" if width > 1 else name) for at, bit in enumerate(bits))
        return bits

    def _power_up(self, zero: bool) -> list[Bits]:
        leaders, values = representatives(self.setup.matches), {}
        states = []
        for owner, machine in zip(("reference", "candidate"), self.setup.sides, strict=True):
            registers, state = machine.gates.parts.registers, [start or FALSE for start in machine.start]
            for at, bit in enumerate(registers):
                if bit.start is None and not zero:
                    leader = leaders.get(bit, bit)
                    if leader not in values:
                        values[leader] = self._free(f"{owner} power-up {bit.word}[{bit.place}]", 1)[0]
                    state[at] = values[leader]
            states.append(tuple(state))
        return states

    def _step(self, states: Sequence[Sequence[int]], resetting: int | None) -> tuple[list[Step], int, int]:
        """Each side's step; whether outputs differ; and whether the inputs of boxes do, which counts during
        a reset as well, since a box may remember them."""
        setup, aig = self.setup, self.aig
        prefix = "" if resetting is None else f"reset step {resetting} "
        inputs = self._ports(prefix, resetting)
        shared = {n: self._free(prefix + n, len(bits)) for n, bits in setup.reference.gates.shared.items()}
        count = len(setup.reference.gates.unknown)
        ours = other = setup.reference.step(aig, inputs, states[0], shared, [FALSE] * count)
        if setup.reference.shows_unknowns:
            other = setup.reference.step(aig, inputs, states[0], shared, [TRUE] * count)
        unknown = self._free(f"{prefix}candidate x", len(setup.candidate.gates.unknown))
        theirs = setup.candidate.step(aig, inputs, states[1], shared, unknown)

        def differ(low: Words, high: Words, got: Words) -> int:
            triples = (
                triple for name in low for triple in zip(low[name], high[name], got[name], strict=True)
            )
            return aig.any(aig.and_(aig.xor(a, c), aig.xor(b, c)) for a, b, c in triples)

        return (
            [ours, theirs],
            differ(ours.outputs, other.outputs, theirs.outputs),
            differ(ours.compared, other.compared, theirs.compared),
        )

    def _ports(self, prefix: str, resetting: int | None) -> Words:
        setup = self.setup
        fixed = {} if resetting is None else setup.resets
        free = {
            name: self._free(prefix + name, width) for name, width in setup.ports.items() if name not in fixed
        }
        inputs = {name: (fixed[name],) if name in fixed else free[name] for name in setup.ports}
        if resetting is not None and setup.timing.edge is None:
            for name, at in setup.timing.clocks:
                inputs[name] = (*inputs[name][:at], 1 - resetting % 2, *inputs[name][at + 1 :])
        if setup.care:
            inputs |= setup.care.enforce(self.aig, inputs, fixed)
        self.free = free
        self.applied.append(inputs)
        return inputs
