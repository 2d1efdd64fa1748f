"""Telling which vectors keep the user's assumptions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from aeaccel_rtl.aig import FALSE, Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.confined import Tools
from aeaccel_rtl.elaborate import Circuit, elaborate
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.simulation.stimulus import Legal

_PROBE = "aeaccel_probe"


def legality(tools: Tools, reference: Circuit, intent: Intent) -> Legal:
    if not intent.assume:
        return lambda vectors: [True] * len(vectors)
    design, condition = reference.design, " && ".join(f"({text})" for text in intent.assume)
    # Bound into the top module, the expression sees each port with its own sign and range.
    probe = f"(* blackbox, keep *) module {_PROBE}(input holds); endmodule\n"
    probe += f"bind {design.top} {_PROBE} {_PROBE}(.holds(1'b1 && {condition}));\n"
    files = {**design.files, f"{_PROBE}.sv": probe}
    netlist = elaborate(
        tools, replace(design, files=files, sources=(*design.sources, f"{_PROBE}.sv"))
    ).netlist
    aig = Aig()
    blast = Blaster(netlist, aig, lambda net: aig.input(), lambda: FALSE)
    inputs = {name: blast(bits) for name, bits in netlist.inputs.items()}
    (holds,) = blast(next(cell for cell in netlist.cells if cell.type == _PROBE).inputs["holds"])

    def legal(vectors: Sequence[Mapping[str, int]]) -> list[bool]:
        columns = {
            literal: sum((vector[name] >> place & 1) << row for row, vector in enumerate(vectors))
            for name, literals in inputs.items()
            for place, literal in enumerate(literals)
        }
        kept = aig.simulate(columns, len(vectors))[holds]
        return [bool(kept >> row & 1) for row in range(len(vectors))]

    return legal
