"""Recognising a reset that the user did not name."""

from __future__ import annotations

import re

from aeaccel_rtl.aig import FALSE, TRUE, Aig
from aeaccel_rtl.netlist import LOGIC, Netlist
from aeaccel_rtl.proof.cone import Cone, pick
from aeaccel_rtl.proof.machine import Gates
from aeaccel_rtl.proof.parts import split
from aeaccel_rtl.proof.wiring import Unsupported

_NAME = re.compile(r"(^|_)[a-z]{0,3}(rst|reset)[nb]?(_|\d|$)", re.IGNORECASE)


def evident_resets(gates: Gates) -> dict[str, int]:
    """By name, the level that asserts each one-bit input that resets registers asynchronously, or that is
    named like a reset and gives more registers a fixed value at that level than at the other."""
    found = {}
    cone = Cone(gates.aig, gates.ticked)
    asynchronous = {gates.pin_at(bit.load, 1) for bit in gates.registers if bit.edge is not None}
    for name, bits in gates.inputs.items():
        direct = any(((name, 0), level) in asynchronous for level in (0, 1))
        if len(bits) == 1 and (direct or _NAME.search(name)):
            low, high = (_fixed(gates, cone, bits[0], level) for level in (FALSE, TRUE))
            if low != high:
                found[name] = int(high > low)
    return found


def evident_resets_of(netlist: Netlist) -> dict[str, int]:
    """Empty for a design with no state, or with state that the provers cannot model."""
    if all(cell.type in LOGIC for cell in netlist.cells):
        return {}
    try:
        return evident_resets(Gates(split(netlist), {}, {}))
    except Unsupported:
        return {}


def _fixed(gates: Gates, cone: Cone, pin: int, level: int) -> int:
    aig = Aig()
    leaves = {literal: aig.input() for literal in cone.inputs} | {pin: level}
    return sum(literal <= TRUE for literal in pick(cone.copy(aig, leaves), gates.ticked))
