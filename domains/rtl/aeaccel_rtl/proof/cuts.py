"""Cutting two designs at their matched registers and boxes, which leaves two combinational circuits.

A matched pair's outputs become one input, and all its pins become outputs. If those agree for every value of
the inputs, the designs are the same elements under the same functions, so they stay alike from any matching
state, under any clocks. Nothing is assumed of a register without a match: it is an input of one side alone.
"""

from __future__ import annotations

from collections import defaultdict

from aeaccel_rtl.netlist import ONE, ZERO, Bits, Netlist
from aeaccel_rtl.proof.boundary import Boundary
from aeaccel_rtl.proof.matching import Matches, representatives
from aeaccel_rtl.proof.parts import Parts, Register
from aeaccel_rtl.proof.wiring import Wiring


def cut(reference: Parts, candidate: Parts, boundary: Boundary, matches: Matches) -> tuple[Netlist, Netlist]:
    """The new ports have a space in their names, which no port of a design has."""
    if reference.is_combinational and candidate.is_combinational:
        return reference.logic, candidate.logic
    leaders = representatives(matches)
    words: dict[str, list[Register]] = defaultdict(list)
    for owner, parts in (("state", reference), ("candidate state", candidate)):
        for bit in parts.registers:
            if leaders.get(bit, bit) is bit:
                words[f"{owner} {bit.word}"].append(bit)
    originals: dict[Register, Register] = {}
    for ours, theirs in matches:
        originals.setdefault(leaders[ours], theirs)
    twins = [(originals[leaders[bit]], bit) for _, bit in matches if originals[leaders[bit]] is not bit]
    pins = {**boundary.compared, **_pins([(a, b) for a, b in matches if originals[leaders[a]] is b])}

    def half(side: int, parts: Parts) -> Netlist:
        wiring = Wiring(parts.logic, parts.unused)
        nets: dict[Register, int] = {}
        for bit in parts.registers:
            first = nets.setdefault(leaders.get(bit, bit), bit.q)
            if first != bit.q:
                wiring.drive((bit.q,), "pos", A=(first,))
        inputs = {
            name: tuple(nets.get(bit) or wiring.nets(1)[0] for bit in bits) for name, bits in words.items()
        }
        inputs |= {name: pair[side] for name, pair in boundary.shared.items()}
        outputs = {**parts.logic.outputs, **{name: pair[side] for name, pair in pins.items()}}
        if twins:
            outputs["twins differ"] = _differ(wiring, twins) if side else (ZERO,)
        return Netlist(
            {**parts.logic.inputs, **inputs}, outputs, {}, tuple(wiring.cells), parts.logic.wires, {}
        )

    return half(0, reference), half(1, candidate)


def _differ(wiring: Wiring, twins: Matches) -> Bits:
    """The candidate's copies are compared with each other: against an x of the reference, 0 and 1 pass."""
    a, b = (
        tuple(net for x in side for net in (x.d, x.clock, x.load, x.value))
        for side in zip(*twins, strict=True)
    )
    return wiring.gate("ne", A=a, B=b)


def _pins(matches: Matches) -> dict[str, tuple[Bits, Bits]]:
    """Whole words in the reference's order, for the algebraic prover. A clock is compared once."""
    ports: dict[str, list[tuple[int, int]]] = defaultdict(list)
    seen = {(ZERO, ZERO), (ONE, ONE)}
    for ours, theirs in sorted(matches, key=lambda pair: pair[0].place):
        ports[f"next {ours.word}"].append((ours.d, theirs.d))
        for pin in ("clock", "load", "value"):
            if (pair := (getattr(ours, pin), getattr(theirs, pin))) not in seen:
                seen.add(pair)
                ports[f"{pin} {ours.word}"].append(pair)
    return {name: (tuple(a for a, _ in pairs), tuple(b for _, b in pairs)) for name, pairs in ports.items()}
