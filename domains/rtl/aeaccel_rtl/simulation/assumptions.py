"""Telling which vectors keep the user's assumptions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from aeaccel_rtl.aig import Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.confined import Tools
from aeaccel_rtl.elaborate import Circuit
from aeaccel_rtl.proof.care import CARE, Care


class Assumptions:
    def __init__(self, tools: Tools, reference: Circuit, expressions: tuple[str, ...]) -> None:
        care, self._aig = Care(tools, reference.design, expressions), Aig()
        netlist = care.attach(reference.netlist)
        blast = Blaster(netlist, self._aig, lambda _: self._aig.input(), self._aig.input)
        self._inputs = {name: blast(netlist.inputs[name]) for name in care.reads}
        (self._holds,) = blast(netlist.outputs[CARE])
        words = care.example({}) or {}
        self.example = {name: sum(bit << at for at, bit in enumerate(bits)) for name, bits in words.items()}
        """Values that keep them, for the ports that they read."""

    def kept_by(self, vectors: Sequence[Mapping[str, int]]) -> list[bool]:
        columns = {
            literal: sum((vector[name] >> place & 1) << row for row, vector in enumerate(vectors))
            for name, literals in self._inputs.items()
            for place, literal in enumerate(literals)
        }
        kept = self._aig.simulate(columns, len(vectors))[self._holds]
        return [bool(kept >> row & 1) for row in range(len(vectors))]
