"""Guessing, from simulation, which registers are functions of the others."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from aeaccel_rtl.netlist import ONE, ZERO, Bits
from aeaccel_rtl.proof.machine import Gates
from aeaccel_rtl.proof.miter import Setup
from aeaccel_rtl.proof.parts import Register


@dataclass
class Invariants:
    """Each register is free, or is in one of these. A register is only ever said to follow free ones."""

    constants: dict[Register, int] = field(default_factory=dict)
    copies: dict[Register, Register] = field(default_factory=dict)
    """The original is free or derived."""
    derived: dict[Register, tuple[int, int]] = field(default_factory=dict)
    """A side, and the net that holds the same there while its inputs are idle. Retiming makes these."""

    def is_free(self, bit: Register) -> bool:
        return bit not in self.constants and bit not in self.copies and bit not in self.derived


def idle_inputs(gates: Gates) -> dict[str, Bits]:
    """Zeros, but with asynchronous resets released."""
    levels = dict(filter(None, (gates.pin_at(bit.load, 0) for bit in gates.registers)))
    return {
        name: tuple(levels.get((name, at), 0) for at in range(len(bits)))
        for name, bits in gates.inputs.items()
    }


def guess(setup: Setup, seen: Mapping[Register, int], lanes: int) -> Invariants:
    """`seen` holds each register's values in some reachable states."""
    found = Invariants()
    for ours, theirs in setup.matches:
        if seen[ours] == seen[theirs] and theirs not in found.copies:
            found.copies[theirs] = ours
    # A matched pair is enough. Its high bits may only look constant or alike, because the runs are short.
    paired = set(found.copies.values())
    originals = {seen[bit]: bit for bit in seen if bit in paired}
    for bit, values in seen.items():
        if bit in paired or bit in found.copies:
            continue
        if values in (0, (1 << lanes) - 1):
            found.constants[bit] = ONE if values else ZERO
        elif originals.setdefault(values, bit) is not bit:
            found.copies[bit] = originals[values]
    needed: set[Register] = set()
    for side in (0, 1):
        loose = [
            bit
            for bit in setup.sides[1 - side].gates.parts.registers
            if found.is_free(bit) and bit not in paired
        ]
        gates = setup.sides[side].gates
        for bit, net in _like_nets(gates, loose, seen, lanes).items():
            support = _support(gates, net, found)
            if bit not in needed and bit not in support and support.isdisjoint(found.derived):
                found.derived[bit] = side, net
                needed |= support
    return found


def _like_nets(
    gates: Gates, loose: Sequence[Register], seen: Mapping[Register, int], lanes: int
) -> dict[Register, int]:
    """For each register, a net with its values. The cell that explains most of its word comes first."""
    if not loose:
        return {}
    leaves = dict(zip(gates.held, (seen[bit] for bit in gates.parts.registers), strict=True))
    for name, levels in idle_inputs(gates).items():
        leaves.update(
            (x, (level << lanes) - level) for x, level in zip(gates.inputs[name], levels, strict=True)
        )
    values, drivers = gates.aig.simulate(leaves, lanes), gates.netlist.drivers
    nets = defaultdict(list)
    for net, literal in gates.literals.items():
        if net in drivers:
            nets[values[literal]].append(net)
    votes = Counter((bit.word, drivers[net][0]) for bit in loose for net in nets[seen[bit]])
    return {
        bit: max(nets[seen[bit]], key=lambda net: votes[bit.word, drivers[net][0]])
        for bit in loose
        if nets[seen[bit]]
    }


def _support(gates: Gates, net: int, found: Invariants) -> set[Register]:
    nodes = gates.aig.cone([gates.literals[net]])
    held = zip(gates.parts.registers, gates.held, strict=True)
    return {found.copies.get(bit, bit) for bit, literal in held if literal >> 1 in nodes}
