"""What a verdict takes for granted, in plain words."""

from __future__ import annotations

from collections.abc import Iterator

from aeaccel_rtl.intent import Intent
from aeaccel_rtl.netlist import ONE, Netlist, X
from aeaccel_rtl.proof.miter import Miter
from aeaccel_rtl.proof.parts import FLOATING, Parts


def of_inputs(intent: Intent) -> tuple[str, ...]:
    return tuple(f"the inputs always satisfy {expression}" for expression in intent.assume)


def of_sources(reference: Netlist, candidate: Netlist) -> Iterator[str]:
    """Where the proof reads a design otherwise than a simulator does."""
    loose = {name for name, bits in reference.wires.items() if not reference.loose.isdisjoint(bits)}
    if loose := loose | {name for name, bits in reference.outputs.items() if X in bits}:
        yield f"what the reference leaves undriven or x ({_some(loose)}) may be anything"
    cells = (*reference.cells, *candidate.cells)
    if any(cell.type.startswith(("$div", "$mod")) and ONE not in cell.inputs["B"] for cell in cells):
        yield "a division by zero, which simulates as x, gives what Yosys builds for it"


def _some(names: set[str]) -> str:
    return ", ".join(sorted(names)[:4]) + ", ..." * (len(names) > 4)


def of_cut(intent: Intent, reference: Parts, candidate: Parts) -> Iterator[str]:
    if any(bit.start is None for bit in reference.registers):
        yield "matching registers start with equal values, which may be any; no reset is needed"
    yield from _of_parts(intent, reference, candidate)


def of_miter(intent: Intent, miter: Miter, proved: bool) -> Iterator[str]:
    setup = miter.setup
    if setup.resets:
        levels = " and ".join(f"{name} is {level}" for name, level in setup.resets.items())
        span = "cycle" if setup.reset_cycles == 1 else f"{setup.reset_cycles} cycles"
        origin = "" if intent.reset else " (taken to be the reset; name another with --reset)"
        yield f"{levels} for the first {span}{origin}, and outputs count after that"
    if proved and not miter.settled and any(ours.start is None for ours, _ in setup.matches):
        yield "registers with no initial value power up with any values, equal in matching registers"
    elif any(None in side.start for side in setup.sides):
        yield "registers with no initial value power up with any values"
    if setup.timing.edge is None and setup.timing.clocks:
        yield "clocks start low" + (", and all run during the reset" if setup.resets else "")
    yield from _of_parts(intent, *(side.gates.parts for side in setup.sides))


def _of_parts(intent: Intent, *sides: Parts) -> Iterator[str]:
    if intent.start == "zero":
        yield "registers with no initial value power up at 0"
    if any(parts.initialised for parts in sides):
        yield "registers power up at their initial values, where they have them"
    if kept := {box.name for box in sides[0].boxes if box.type not in (FLOATING, "$tribuf")}:
        yield f"each memory or black box ({_some(kept)}) starts and behaves the same in both designs"
    if any(
        _from_logic(parts, net) for parts in sides for bit in parts.registers for net in (bit.clock, bit.load)
    ):
        yield "logic that drives clocks, asynchronous resets and latch enables has no glitches"
    yield from of_inputs(intent)


def _from_logic(parts: Parts, net: int) -> bool:
    cell = parts.logic.logic_driving(net)
    if cell and cell.type in ("$not", "$logic_not") and len(cell.inputs["A"]) == 1:
        cell = parts.logic.logic_driving(cell.inputs["A"][0])
    return cell is not None
