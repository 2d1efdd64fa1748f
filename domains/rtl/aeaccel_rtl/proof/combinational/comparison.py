"""The verdict on two circuits, and what x bits mean for it.

An x in the candidate may be 0 or 1, and both must be right. An output bit of the reference is a don't-care
on an input where its x bits can make it both 0 and 1. So each bit of the candidate must equal the reference's
under some setting of those bits. A proof names a few settings that always suffice, and a refutation shows
that none does.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from aeaccel_rtl.aig import FALSE, TRUE
from aeaccel_rtl.netlist import Netlist
from aeaccel_rtl.proof.combinational.decide import Decider
from aeaccel_rtl.proof.combinational.miter import Miter, Pattern, Unknowns, build_miter
from aeaccel_rtl.proof.combinational.vectors import simulate
from aeaccel_rtl.proof.cone import number, pick

MAX_SETTINGS = 16
_DONT_CARES = ", with the reference's x bits, its own or those that Yosys adds, as don't-cares"


@dataclass(frozen=True)
class Comparison:
    status: Literal["proved", "refuted", "undecided"]
    method: str
    """The engines that decided, or why none did."""
    inputs: Mapping[str, int] | None = None
    output: str | None = None
    """A port that is wrong on those inputs. Its values follow, unsigned."""
    expected: int | None = None
    got: int | None = None
    passed: float = 1.0
    """The share of the test vectors that the candidate got right. It is under 1 if it is refuted."""


def compare(
    reference: Netlist,
    candidate: Netlist,
    *,
    seconds: float,
    care: str | None = None,
    vectors: Sequence[Mapping[str, int]] = (),
) -> Comparison:
    """Both have the same ports and only logic on the way to their outputs. `care` names one more output of
    the reference: only inputs that make it 1 count. `vectors` are tried first."""
    decider = Decider(seconds)
    plain, unknowns = build_miter(reference, candidate, care)
    miter, relaxed = plain, bool(unknowns.reference and unknowns.candidate)
    for attempt in range(MAX_SETTINGS):
        values = simulate(miter.aig, miter.ports, vectors) if vectors else miter.values
        first, failures = miter.first_failure(values)
        decider.methods.clear()
        found = decider.decide(miter) if first is None else first
        method = ", ".join(decider.methods) or ("structural hashing" if found is True else "simulation")
        if found is True:
            return Comparison("proved", method + _DONT_CARES * relaxed)
        if found is False:
            return Comparison("undecided", f"no proof within {seconds:.3g} s")
        # Only the plain gates of both sides may say that an engine's counterexample is one.
        replayed = plain.evaluate(found)
        wrong = [at for at, goal in enumerate(plain.goals) if replayed[goal]]
        if not wrong:
            return Comparison("undecided", f"a counterexample from {method} did not replay")
        bit, settings = _excuses(plain, unknowns, found, wrong, decider)
        if bit is not None:
            counted = values[miter.care].bit_count()
            passed = 1 - failures / counted if failures else 1 - 1 / (counted + 2)
            return replace(_refutation(plain, care, replayed, bit), method=method, passed=passed)
        if not settings:
            break
        extremes = [] if attempt else [frozenset(), frozenset(unknowns.reference)]
        miter, relaxed = _allowing(miter, unknowns, {*settings, *extremes}), True
    return Comparison("undecided", "the circuits may differ only where the reference gives x")


def _excuses(
    miter: Miter, unknowns: Unknowns, pattern: Pattern, wrong: list[int], decider: Decider
) -> tuple[int | None, list[Pattern]]:
    """A wrong bit that no setting of the reference's x bits makes right, or else settings that do."""
    if not unknowns.reference:
        return wrong[0], []
    free, values = set(unknowns.reference), miter.evaluate(pattern)
    fixed = {literal >> 1: values[literal] for at, literal in enumerate(miter.aig.inputs) if at not in free}
    held = miter.rewritten(fixed)
    agrees = {at: held.reference.outputs[at] ^ values[miter.candidate.outputs[at]] ^ 1 for at in wrong}
    settings: list[Pattern] = []
    for at in sorted(wrong, key=agrees.__getitem__):
        found = agrees[at] != FALSE and decider.decide(held.only(agrees[at]))
        if found is True or agrees[at] == FALSE:
            return at, []
        if found is not False:
            settings.append(found & free)
    return None, settings[:2]


def _allowing(miter: Miter, unknowns: Unknowns, settings: set[Pattern]) -> Miter:
    """An output bit is now also right if it is the reference's under one of these settings."""
    aig, goals = miter.aig, miter.goals
    for ones in settings:
        constants = {aig.inputs[at] >> 1: TRUE if at in ones else FALSE for at in unknowns.reference}
        image = aig.copy(aig, constants, max(miter.reference.outputs) >> 1)
        pairs = zip(goals, miter.reference.outputs, miter.candidate.outputs, strict=True)
        goals = tuple(aig.and_(goal, aig.xor(image[theirs], ours)) for goal, theirs, ours in pairs)
    return miter.only(*goals)


def _refutation(miter: Miter, care: str | None, values: list[int], bit: int) -> Comparison:
    ports = miter.reference.netlist.outputs
    owners = [name for name, bits in ports.items() if name != care for _ in bits]
    name = owners[bit]
    span = slice(owners.index(name), owners.index(name) + len(ports[name]))
    levels = pick(values, miter.aig.inputs)
    inputs = {port: number(levels[at] for at in places) for port, places in miter.ports.items()}
    expected, got = (number(pick(values, side.outputs[span])) for side in (miter.reference, miter.candidate))
    return Comparison("refuted", "", inputs, name, expected, got)
