"""One step of induction over guessed invariants, as a combinational proof on word-level cells.

ABC's induction works on gates, and stalls on a multiplier that has moved across a register with a reset or an
enable. Here each setting of the control inputs is a proof of its own, in which the two multipliers are again
one operator on the same words.
"""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import product

from aeaccel_rtl.aig import FALSE
from aeaccel_rtl.blast import Blaster, makes_x
from aeaccel_rtl.netlist import ONE, ZERO, Bits, Netlist
from aeaccel_rtl.proof.care import CARE
from aeaccel_rtl.proof.checker import satisfy
from aeaccel_rtl.proof.combinational import compare
from aeaccel_rtl.proof.invariants import Invariants, idle_inputs
from aeaccel_rtl.proof.machine import Gates, Words
from aeaccel_rtl.proof.miter import Miter, Setup
from aeaccel_rtl.proof.parts import Register
from aeaccel_rtl.proof.wiring import Wiring

State = Mapping[Register, int]
_MAX_CONTROLS = 4


def attempt(miter: Miter, invariants: Invariants, seconds: float) -> bool | Mapping[str, int]:
    """True if the invariants hold at the start, hold again after any step, and make the outputs equal.

    Otherwise False, or inputs that break them in some state, which are worth simulating.
    """
    setup, deadline = miter.setup, time.monotonic() + seconds
    for gates in (side.gates for side in setup.sides):
        # An x that a cell makes cannot be wired to anything, and `compare` would take it for a don't-care.
        if gates.shared or gates.compared or any(map(makes_x, gates.netlist.cells)):
            return False
    controls = _controls(setup) if invariants.derived else []
    for levels in product((ZERO, ONE), repeat=len(controls)):
        fixed = dict(zip(controls, levels, strict=True))
        left, right = _Frames(setup, invariants).step(fixed)
        left, care = (setup.care.attach(left), CARE) if setup.care else (left, None)
        found = compare(left, right, seconds=deadline - time.monotonic(), care=care)
        if found.status != "proved":
            return {**found.inputs, **fixed} if found.inputs else False
    return _hold_at_start(miter, invariants, deadline - time.monotonic())


def _controls(setup: Setup) -> list[str]:
    """Clock edges, and the one-bit inputs that reach the most registers."""
    gates, reach = setup.reference.gates, Counter[str]()
    for literal in {bit.word: x for bit, x in zip(gates.registers, gates.ticked, strict=True)}.values():
        nodes = gates.aig.cone([literal])
        reach.update(name for name, bits in gates.inputs.items() if len(bits) == 1 and bits[0] >> 1 in nodes)
    edges = {_edge(setup, side.gates, bit) for side in setup.sides for bit in side.gates.registers}
    return [*sorted(filter(None, edges)), *(name for name, _ in reach.most_common())][:_MAX_CONTROLS]


def _edge(setup: Setup, gates: Gates, bit: Register) -> str | None:
    """The name of an input that says whether the register's edge comes in a step, unless it always does."""
    return (
        None
        if setup.timing.edge is not None or bit.edge is None
        else f"edge {gates.pin_at(bit.clock, bit.edge)}"
    )


def _hold_at_start(miter: Miter, invariants: Invariants, seconds: float) -> bool:
    frames = _Frames(miter.setup, invariants)
    state = frames.expand(frames.free)
    starts = {frames.free[bit]: literal for bit, literal in miter.starts.items() if bit in frames.free}
    blast = Blaster(frames.netlist({}), miter.aig, starts.__getitem__, lambda: FALSE)
    wrong = map(miter.aig.xor, blast(state[bit] for bit in miter.starts), miter.starts.values())
    return not satisfy(miter.aig, miter.aig.any(wrong), seconds)


class _Frames:
    """Copies of both designs' logic in one netlist."""

    def __init__(self, setup: Setup, invariants: Invariants) -> None:
        self._setup, self._invariants = setup, invariants
        self._sides = [side.gates for side in setup.sides]
        self._wiring = Wiring(Netlist({}, {}, {}, (), {}, {}), ONE + 1)
        self._inputs: dict[str, Bits] = defaultdict(tuple)
        self.free = {
            bit: self._input(f"state {side} {bit.word}")
            for side, gates in enumerate(self._sides)
            for bit in gates.parts.registers
            if invariants.is_free(bit)
        }

    def netlist(self, outputs: Words) -> Netlist:
        return Netlist(dict(self._inputs), outputs, {}, tuple(self._wiring.cells), {}, {})

    def expand(self, free: State) -> State:
        """The whole state that the invariants make of its free part."""
        rules = self._invariants
        state = {**free, **rules.constants, **dict.fromkeys(rules.derived, ZERO)}
        state |= {bit: state[original] for bit, original in rules.copies.items()}
        used = sorted({side for side, _ in rules.derived.values()})
        nets = {
            at: self._copy(self._sides[at], idle_inputs(self._sides[at]), state, lambda: ZERO) for at in used
        }
        state |= {bit: nets[side](net) for bit, (side, net) in rules.derived.items()}
        return state | {bit: state[original] for bit, original in rules.copies.items()}

    def step(self, controls: Mapping[str, int]) -> tuple[Netlist, Netlist]:
        """Two circuits that are equal if a step with these controls keeps the invariants and the outputs."""
        ports = {name: tuple(self._input(name) for _ in bits) for name, bits in self._sides[0].inputs.items()}
        ports |= {name: (level,) for name, level in controls.items()}
        state, following = self.expand(self.free), {}
        outputs: list[dict[str, Bits]] = []
        for gates, unknown in zip(
            self._sides, (lambda: ZERO, lambda: self._input("candidate x")), strict=True
        ):
            net = self._copy(gates, ports, state, unknown)
            outputs.append({name: tuple(map(net, bits)) for name, bits in gates.netlist.outputs.items()})
            for bit, gate in zip(gates.parts.registers, gates.registers, strict=True):
                ticks = ONE if bit.edge is not None else ZERO
                if edge := _edge(self._setup, gates, gate):
                    ticks = (ports.get(edge) or ports.setdefault(edge, (self._input(edge),)))[0]
                taken = self._wiring.mux(ticks, (net(bit.d),), (state[bit],))
                following[bit] = self._wiring.mux(net(bit.load), (net(bit.value),), taken)[0]
        wanted = self.expand({bit: following[bit] for bit in self.free})
        for side, gates in enumerate(self._sides):
            for bit in (bit for bit in gates.parts.registers if bit not in self.free):
                name = f"next {side} {bit.word}"
                for words, value in ((outputs[side], following[bit]), (outputs[1 - side], wanted[bit])):
                    words[name] = (*words.get(name, ()), value)
        return self.netlist(outputs[0]), self.netlist(outputs[1])

    def _input(self, port: str) -> int:
        self._inputs[port] += self._wiring.nets(1)
        return self._inputs[port][-1]

    def _copy(
        self, gates: Gates, ports: Words, state: State, unknown: Callable[[], int]
    ) -> Callable[[int], int]:
        """Add the design's logic on these nets, and return what each of its own nets has become."""
        logic = gates.netlist
        nets = {ZERO: ZERO, ONE: ONE} | dict(
            zip(logic.drivers, self._wiring.nets(len(logic.drivers)), strict=True)
        )
        nets.update(zip(gates.held_nets, (state[bit] for bit in gates.parts.registers), strict=True))
        for name, bits in logic.inputs.items():
            nets.update(zip(bits, ports[name], strict=True))

        def net(old: int) -> int:
            return nets[old] if old in nets else unknown()

        for cell in logic.cells:
            inputs = {pin: tuple(map(net, bits)) for pin, bits in cell.inputs.items()}
            self._wiring.cells.append(replace(cell, inputs=inputs, outputs={"Y": tuple(map(net, cell.y))}))
        return net
