"""The order in which proofs are tried."""

from __future__ import annotations

from aeaccel_rtl.confined import Tools
from aeaccel_rtl.elaborate import Circuit
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.netlist import LOGIC
from aeaccel_rtl.proof.combinational import compare
from aeaccel_rtl.proof.verdict import Verdict


class Prover:
    def __init__(self, tools: Tools, reference: Circuit, intent: Intent) -> None:
        self._reference = reference.netlist

    def prove(self, candidate: Circuit, seconds: float) -> Verdict:
        if any(cell.type not in LOGIC for cell in (*self._reference.cells, *candidate.netlist.cells)):
            return Verdict("undecided", "none", detail="the design holds state")
        found = compare(self._reference, candidate.netlist, seconds=seconds)
        rows = None if found.inputs is None else (found.inputs,)
        return Verdict(found.status, found.method, counterexample=rows, passed=found.passed)

    def export(self, candidate: Circuit, verdict: Verdict) -> dict[str, bytes]:
        return {"verdict.txt": verdict.text.encode()}
