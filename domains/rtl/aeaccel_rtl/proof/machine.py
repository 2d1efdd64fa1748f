"""A design as a state machine of gates, and the model of time that two of them are compared under."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from aeaccel import CandidateError
from aeaccel_rtl.aig import FALSE, TRUE, Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.netlist import ZERO, Bits
from aeaccel_rtl.proof.cone import Cone, fresh, pick
from aeaccel_rtl.proof.parts import Parts, Register
from aeaccel_rtl.proof.wiring import Unsupported, Wiring

Pin = tuple[str, int]
"""A bit of an input port."""
Words = Mapping[str, Bits]


class Gates:
    """The design's logic. The inputs of its graph are the ports, what registers hold, the outputs of boxes
    (`shared`), and each x or undriven wire (`unknown`)."""

    def __init__(self, parts: Parts, shared: Words, compared: Words) -> None:
        self.parts, self.aig = parts, Aig()
        self.unknown: list[int] = []
        wiring, held = Wiring(parts.logic, parts.unused), []
        for bit in parts.registers:
            held.append(bit.q if bit.load == ZERO else wiring.nets(1)[0])
            if bit.load != ZERO:
                wiring.drive((bit.q,), "mux", A=(held[-1],), B=(bit.value,), S=(bit.load,))
        netlist = replace(parts.logic, cells=tuple(wiring.cells))
        blast = Blaster(netlist, self.aig, lambda _: self._unknown(), self._unknown)
        self.netlist, self.held_nets, self.literals = netlist, held, blast.literals
        for nets in (*netlist.inputs.values(), *shared.values(), held):
            blast.literals.update(zip(nets, fresh(self.aig, len(nets)), strict=True))

        def words(ports: Words) -> dict[str, Bits]:
            return {name: blast(nets) for name, nets in ports.items()}

        try:
            self.inputs, self.shared, self.held = words(netlist.inputs), words(shared), blast(held)
            self.outputs, self.compared = words(netlist.outputs), words(compared)
            self.registers = [_in_gates(bit, blast) for bit in parts.registers]
        except CandidateError as error:
            raise Unsupported(f"with its latches open, {error}") from error
        self.pins = {x: (name, at) for name, bits in self.inputs.items() for at, x in enumerate(bits)}
        self.ticked = [self.aig.mux(bit.load, bit.value, bit.d) for bit in self.registers]
        """What each register holds after an edge of its clock."""

    def _unknown(self) -> int:
        self.unknown.append(self.aig.input())
        return self.unknown[-1]

    @property
    def visible(self) -> list[int]:
        return [x for ports in (self.outputs, self.compared) for bits in ports.values() for x in bits]

    def pin_at(self, literal: int, level: int) -> tuple[Pin, int] | None:
        """The input, and its level, that puts the literal at `level`, if it is no more than that input."""
        pin = self.pins.get(literal & ~1)
        return (pin, level ^ literal & 1) if pin else None


def _in_gates(bit: Register, blast: Blaster) -> Register:
    q, clock, d, load, value = blast((bit.q, bit.clock, bit.d, bit.load, bit.value))
    return replace(bit, q=q, clock=clock, d=q if bit.edge is None else d, load=load, value=value)


@dataclass(frozen=True)
class Timing:
    """With an `edge`, a step is a cycle of the one clock. Without, a clock is an input like any other, whose
    value is the level that it goes to at the step's end. That covers every order of edges, and resets and
    latch enables that come and go between them."""

    clocks: tuple[Pin, ...] = ()
    edge: int | None = None

    @property
    def label(self) -> str | None:
        return None if self.edge is None else f"{'pos' if self.edge else 'neg'}edge {self.clocks[0][0]}"


def find_timing(*sides: Gates) -> Timing:
    """Whole cycles, if nothing can happen within one that a whole cycle would not do as well."""
    edges, loads = set(), set()
    for gates in sides:
        for bit in gates.registers:
            if bit.edge is not None:
                if not (edge := gates.pin_at(bit.clock, bit.edge)):
                    raise Unsupported(f"the clock of {bit.word} is gated or derived")
                edges.add(edge)
            load = gates.pin_at(bit.load, 1) if bit.load != FALSE else "never"
            loads.add(load if bit.edge is not None else None)
    clocks = tuple(sorted({pin for pin, _ in edges}))
    if len(edges) != 1 or len(loads) != 1 or None in loads:
        return Timing(clocks)
    (name, _), level = edges.pop()
    for gates in sides:
        read = Cone(gates.aig, [*gates.visible, *gates.ticked]).inputs
        if len(gates.inputs[name]) > 1 or gates.inputs[name][0] in read:
            return Timing(clocks)
    return Timing(clocks, level)


@dataclass(frozen=True)
class Step:
    outputs: Words
    compared: Words
    state: Bits


class Machine:
    """Its state is what the registers hold and then, unless steps are whole cycles, the clocks' levels."""

    def __init__(self, gates: Gates, timing: Timing) -> None:
        self.gates, aig = gates, gates.aig
        self._inputs, self._state, self._next = dict(gates.inputs), list(gates.held), list(gates.ticked)
        self.start = [bit.start for bit in gates.registers]
        if timing.edge is None:
            coming = {}
            for name, at in timing.clocks:
                bits = self._inputs[name]
                coming[bits[at]] = aig.input()
                self._inputs[name] = (*bits[:at], coming[bits[at]], *bits[at + 1 :])
            self._next = [aig.mux(_ticks(aig, bit, coming), bit.d, bit.q) for bit in gates.registers]
            self._state += coming
            self._next += coming.values()
            self.start += [0] * len(coming)
        self._cone = Cone(aig, [*gates.visible, *self._next])
        self.shows_unknowns = not set(gates.unknown).isdisjoint(Cone(aig, gates.visible).inputs)

    def step(
        self, aig: Aig, inputs: Words, state: Sequence[int], shared: Words, unknown: Sequence[int]
    ) -> Step:
        """Build one step in `aig`. Inputs that are left out are 0."""
        leaves = dict(zip(self._state, state, strict=True))
        leaves.update(zip(self.gates.unknown, unknown, strict=True))
        for ours, given in ((self._inputs, inputs), (self.gates.shared, shared)):
            for name, bits in given.items():
                leaves.update(zip(ours[name], bits, strict=True))
        found = self._cone.copy(aig, leaves)
        outputs, compared = (
            {name: pick(found, bits) for name, bits in ports.items()}
            for ports in (self.gates.outputs, self.gates.compared)
        )
        return Step(outputs, compared, pick(found, self._next))


def _ticks(aig: Aig, bit: Register, coming: Mapping[int, int]) -> int:
    if bit.edge is None:
        return FALSE
    now, then = bit.clock ^ bit.edge, coming[bit.clock & ~1] ^ bit.clock & 1 ^ bit.edge ^ TRUE
    return aig.all((now, then, bit.load ^ 1))
