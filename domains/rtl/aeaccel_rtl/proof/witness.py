"""Whether a run of inputs really tells two designs apart.

The miter chooses power-up values and x bits, so it can find differences that mean nothing, as between two
encodings of a state machine before their reset. Here the run is played with all of those left open.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from aeaccel_rtl.aig import FALSE, TRUE, Aig
from aeaccel_rtl.netlist import Bits, constant
from aeaccel_rtl.proof.checker import satisfy
from aeaccel_rtl.proof.cone import fresh, number
from aeaccel_rtl.proof.machine import Timing, Words
from aeaccel_rtl.proof.miter import Setup
from aeaccel_rtl.proof.verdict import Trace, show


@dataclass(frozen=True)
class Difference:
    trace: Trace
    detail: str


def as_trace(timing: Timing, steps: Trace) -> Trace:
    """A step with explicit clocks becomes two rows, so that no clock changes along with the data."""
    if timing.edge is not None or not timing.clocks:
        return steps
    befores = (dict.fromkeys(steps[0], 0), *steps)
    return tuple(
        row
        for step, before in zip(steps, befores, strict=False)
        for row in (_clocked(timing, step, before), step)
    )


def _clocked(timing: Timing, row: Mapping[str, int], clocks: Mapping[str, int]) -> dict[str, int]:
    mixed = dict(row)
    for name, at in timing.clocks:
        mixed[name] ^= (mixed[name] ^ clocks[name]) & 1 << at
    return mixed


def play(setup: Setup, trace: Trace, aig: Aig, zero_start: bool = False) -> Iterator[tuple[Words, Words]]:
    """Both designs' outputs in each row. Whatever is not known is a new input of `aig`, on each side."""
    states = [
        tuple((FALSE if zero_start else aig.input()) if start is None else start for start in side.start)
        for side in setup.sides
    ]
    for row, following in zip(trace, (*trace[1:], trace[-1]), strict=True):
        values = row if setup.timing.edge is not None else _clocked(setup.timing, row, following)
        inputs = {name: constant(values[name], width) for name, width in setup.ports.items()}
        steps = []
        for side, state in zip(setup.sides, states, strict=True):
            shared = {name: fresh(aig, len(bits)) for name, bits in side.gates.shared.items()}
            steps.append(side.step(aig, inputs, state, shared, fresh(aig, len(side.gates.unknown))))
        states = [step.state for step in steps]
        yield steps[0].outputs, steps[1].outputs


def confirm(setup: Setup, steps: Trace, seconds: float) -> Difference | None:
    """A difference from every start; or, where the start is no excuse, an unknown for a known output."""
    aig, trace = Aig(), as_trace(setup.timing, steps)
    skipped = setup.reset_steps * len(trace) // len(steps)
    unit = "step" if setup.timing.edge is None else "cycle"
    agree = TRUE
    doubts: list[tuple[int, str, int]] = []
    for at, (ours, theirs) in enumerate(play(setup, trace, aig)):
        for name, bits in ours.items() if at >= skipped else ():
            wrong = [aig.xor(*pair) for pair in zip(bits, theirs[name], strict=True)]
            if TRUE in wrong:
                return Difference(trace[: at + 1], f"in {unit} {at}, {_contrast(name, bits, theirs[name])}")
            agree = aig.and_(agree, aig.any(wrong) ^ 1)
            doubts.append((at, name, aig.any(x for x, bit in zip(wrong, bits, strict=True) if bit <= TRUE)))
    if not satisfy(aig, agree, seconds / 2):
        return Difference(
            trace, f"whatever they hold at power-up, the outputs differ by {unit} {len(trace) - 1}"
        )
    if setup.candidate.gates.shared or (not setup.resets and None in setup.candidate.start):
        return None
    values = satisfy(aig, aig.any(doubt for _, _, doubt in doubts), seconds / 2)
    if isinstance(values, bool):
        return None
    at, name = next((at, name) for at, name, doubt in doubts if values[doubt])
    cause = "an x, or on a register that the reset leaves alone" if None in setup.candidate.start else "an x"
    return Difference(trace[: at + 1], f"in {unit} {at}, {name} depends on {cause}, in the candidate alone")


def _contrast(name: str, ours: Bits, theirs: Bits) -> str:
    if max(ours + theirs) <= TRUE:
        return contrast(name, number(ours), number(theirs))
    at = next(at for at, bit in enumerate(ours) if bit ^ theirs[at] == TRUE)
    return contrast(f"bit {at} of {name}", ours[at], theirs[at])


def contrast(name: str, expected: int, got: int) -> str:
    return f"{name} is {show(expected)} in the reference and {show(got)} in the candidate"
