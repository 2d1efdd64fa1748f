"""The order in which proofs are tried."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace

from aeaccel import InputError
from aeaccel_rtl.confined import Tools, rejected
from aeaccel_rtl.elaborate import Circuit
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.netlist import Netlist
from aeaccel_rtl.proof import assumptions
from aeaccel_rtl.proof.care import CARE, Care
from aeaccel_rtl.proof.combinational import Comparison, compare
from aeaccel_rtl.proof.machine import Gates, Machine, find_timing
from aeaccel_rtl.proof.miter import Setup
from aeaccel_rtl.proof.pairing import Pairing
from aeaccel_rtl.proof.parts import Parts, split
from aeaccel_rtl.proof.probes import probes
from aeaccel_rtl.proof.resets import evident_resets
from aeaccel_rtl.proof.sequential import FROM_START, Sequential
from aeaccel_rtl.proof.verdict import Trace, Verdict
from aeaccel_rtl.proof.wiring import Unsupported
from aeaccel_rtl.proof.witness import contrast

_SAVED = 32
_CUT_SHARE = 0.85
"""Logic that is too hard for a cut is too hard from the start too, where only simulation may still help."""


class Prover:
    """Proves that a candidate does only what the reference may do.

    Register cuts come first, as they cost no more than a combinational proof. They cannot refute, since the
    state that fails them may be unreachable. A comparison from the start then decides, if it can.
    """

    def __init__(self, tools: Tools, reference: Circuit, intent: Intent) -> None:
        self._reference, self._intent = reference.netlist, intent
        self._care = Care(tools, reference.design, intent.assume) if intent.assume else None
        _check_intent(reference, intent, self._care)
        self._parts: dict[bool, Parts] = {}
        self._vectors: deque[Mapping[str, int]] = deque(maxlen=_SAVED)
        self._runs: deque[Trace] = deque(maxlen=_SAVED)

    def prove(self, candidate: Circuit, seconds: float) -> Verdict:
        verdict = self._decide(candidate, seconds)
        taken = assumptions.of_sources(self._reference, candidate.netlist)
        return replace(verdict, assumptions=(*verdict.assumptions, *taken))

    def _decide(self, candidate: Circuit, seconds: float) -> Verdict:
        deadline, hints = time.monotonic() + seconds, list[Trace]()
        _check_ports(self._reference, candidate.netlist)
        given, cut_verdict = assumptions.of_inputs(self._intent), ""
        try:
            for pairing in self._pairings(candidate):
                if _stateless(pairing):
                    found = self._compare(pairing.reference.logic, pairing.candidate.logic, seconds)
                    return _verdict(found, given)
                for method, halves in pairing.cuts():
                    found = self._compare(*halves, (deadline - time.monotonic()) * _CUT_SHARE)
                    if found.status == "proved":
                        taken = tuple(assumptions.of_cut(self._intent, *pairing.sides))
                        return Verdict("proved", f"{method}: {found.method}", taken)
                    cut_verdict = cut_verdict or _cut_failure(found)
                    hints += [(found.inputs,)] if found.inputs else []
                    if found.status == "undecided":
                        break
            verdict = self._from_start(pairing, deadline, hints)
        except Unsupported as error:
            verdict = Verdict("undecided", "register cuts" if cut_verdict else "structure", given, str(error))
        if verdict.status == "undecided" and cut_verdict:
            return replace(verdict, detail=f"{verdict.detail}. {cut_verdict}")
        return verdict

    def export(self, candidate: Circuit, verdict: Verdict) -> dict[str, bytes]:
        """By file name: the miter that carried the verdict, how to recheck it, and any counterexample."""
        from aeaccel_rtl.proof import export

        try:
            files = export.miter_files(self._carrier(candidate, verdict), verdict)
        except Unsupported:
            return {}
        if verdict.counterexample:
            files |= export.counterexample_files(self._setup([*self._pairings(candidate)][-1]), verdict)
        return files

    def _carrier(self, candidate: Circuit, verdict: Verdict) -> Setup:
        for pairing in self._pairings(candidate):
            if not verdict.method.endswith(FROM_START):
                for method, halves in pairing.cuts():
                    if (
                        verdict.status != "proved"
                        or method == verdict.method.partition(":")[0]
                        or _stateless(pairing)
                    ):
                        return self._setup(Pairing(split(halves[0]), split(halves[1])))
        return self._setup(pairing)

    def _pairings(self, candidate: Circuit) -> Iterator[Pairing]:
        """At least one. With memories as boxes, and then, if that is another thing, as registers."""
        zero = self._intent.start == "zero"
        for opened in (False, True):
            if opened not in self._parts:
                self._parts[opened] = split(self._reference, zero, opened)
            sides = self._parts[opened], split(candidate.netlist, zero, opened)
            last = opened or not any(box.type == "$mem_v2" for parts in sides for box in parts.boxes)
            try:
                yield Pairing(*sides, " through memories" * opened)
            except Unsupported:
                if last:
                    raise
            if last:
                return

    def _compare(self, reference: Netlist, candidate: Netlist, seconds: float) -> Comparison:
        if self._care:
            reference = self._care.attach(reference)
        care = CARE if self._care else None
        vectors = [*self._vectors, *probes(candidate)]
        found = compare(reference, candidate, seconds=seconds, care=care, vectors=vectors)
        if found.inputs and found.inputs not in self._vectors:
            self._vectors.appendleft(found.inputs)
        return found

    def _from_start(self, pairing: Pairing, deadline: float, hints: list[Trace]) -> Verdict:
        sequential = Sequential(self._setup(pairing), deadline)
        verdict = sequential.decide([*self._runs, *hints])
        if sequential.steps and sequential.steps not in self._runs:
            self._runs.appendleft(sequential.steps)
        taken = assumptions.of_miter(self._intent, sequential.miter, verdict.status == "proved")
        return replace(verdict, assumptions=tuple(taken))

    def _setup(self, pairing: Pairing) -> Setup:
        timing = find_timing(*pairing.gates)
        resets = {} if _stateless(pairing) else self._intent.resets or self._evident(pairing.gates[0])
        for name, _ in timing.clocks:
            if name in resets or (self._care and name in self._care.reads):
                raise Unsupported(f"{name} is a clock, and also a reset or in an assumption")
        reference, candidate = (Machine(gates, timing) for gates in pairing.gates)
        return Setup(
            reference, candidate, timing, pairing.matches, resets, self._intent.reset_cycles, self._care
        )

    def _evident(self, reference: Gates) -> dict[str, int]:
        """A reference whose start is known may be used with no reset, so none is assumed of it."""
        if all(bit.start is not None for bit in reference.registers):
            return {}
        resets = evident_resets(reference)
        return {} if self._care and self._care.example(resets) is None else resets


def _stateless(pairing: Pairing) -> bool:
    return all(parts.is_combinational for parts in pairing.sides)


def _verdict(found: Comparison, taken: tuple[str, ...]) -> Verdict:
    if found.status == "undecided":
        return Verdict("undecided", "combinational", taken, found.method, passed=found.passed)
    if found.inputs is None or found.output is None:
        return Verdict(found.status, found.method, taken)
    detail = contrast(found.output, found.expected or 0, found.got or 0)
    return Verdict(found.status, found.method, taken, detail, (found.inputs,), found.passed)


def _cut_failure(found: Comparison) -> str:
    if found.output is None:
        return f"With the registers cut: {found.method}"
    return f"With the registers cut, '{found.output}' can differ, though perhaps only in unreachable states"


def _check_ports(reference: Netlist, candidate: Netlist) -> None:
    def widths(netlist: Netlist) -> list[dict[str, int]]:
        return [
            {name: len(bits) for name, bits in side.items()} for side in (netlist.inputs, netlist.outputs)
        ]

    if widths(reference) != widths(candidate):
        raise rejected("the two designs have different ports")


def _check_intent(reference: Circuit, intent: Intent, care: Care | None) -> None:
    netlist = reference.netlist
    pins = [name for name, bits in netlist.inputs.items() if len(bits) == 1]
    for role, name in (("clock", intent.clock), *(("reset", name) for name in intent.resets)):
        if name is not None and name not in pins:
            raise InputError(
                f"the {role} {name!r} is not a one-bit input of {reference.design.top}, "
                f"which has: {', '.join(pins) or 'none'}"
            )
    nets = {net for cell in netlist.cells for pin in ("CLK", "WR_CLK") for net in cell.inputs.get(pin, ())}
    for name in (name for name in pins if name == intent.clock or netlist.inputs[name][0] in nets):
        if name in intent.resets or (care and name in care.reads):
            raise InputError(f"{name} is a clock, so it cannot be the reset or be in an assumption")
    if care and care.example(intent.resets) is None:
        raise InputError(
            f"the assumptions cannot hold while the reset is asserted, and they must hold in every cycle. "
            f"Write each as `{intent.reset} || (...)`."
        )
