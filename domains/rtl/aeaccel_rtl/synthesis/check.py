"""Checking that synthesis kept a design's function: Yosys and ABC have bugs too."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from aeaccel import CandidateError
from aeaccel_rtl.aig import FALSE, Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.confined import Tools
from aeaccel_rtl.elaborate import Circuit, elaborate
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.netlist import LOGIC, ONE, ZERO, Bits, Cell, Netlist
from aeaccel_rtl.proof import Prover
from aeaccel_rtl.synthesis.figures import Figures
from aeaccel_rtl.synthesis.library import Library
from aeaccel_rtl.synthesis.models import model
from aeaccel_rtl.synthesis.switching import find_resets

_FILE, _TOP = "aeaccel_mapped.v", "aeaccel_mapped"


class Doubt(str):
    """Why a netlist is not known to equal its source."""

    refuted = False
    """Whether it is known to differ."""


def check_netlist(
    tools: Tools, library: Library, intent: Intent, circuit: Circuit, figures: Figures, seconds: float
) -> Doubt | None:
    try:
        mapped = _read_back(tools, library, circuit, figures)
    except CandidateError as error:
        return Doubt(f"the mapped netlist could not be read back: {error}")
    verdict = Prover(tools, circuit, _from_reset(circuit, intent)).prove(mapped, seconds)
    if verdict.status == "proved":
        return None
    if verdict.status == "undecided":
        return Doubt(f"no difference was found between the mapped netlist and its source: {verdict.text}")
    if any(cell.type not in LOGIC for cell in circuit.netlist.cells):
        # Mapping may store a bit inverted, so that equal designs differ until something resets that bit.
        return Doubt(f"the mapped netlist differs from its source if registers power up at 0: {verdict.text}")
    doubt = Doubt(f"the mapped netlist differs from its source: {verdict.text}")
    doubt.refuted = True
    return doubt


def _read_back(tools: Tools, library: Library, circuit: Circuit, figures: Figures) -> Circuit:
    """The netlist's text with the cells' models. The sources come too, as they declare the black boxes."""
    design, source = circuit.design, circuit.netlist
    boxes = {cell.type for cell in source.cells}
    models = [
        model(library.cells[name], one_load=True)
        for name in figures.cells
        if name in library.cells.keys() - boxes
    ]
    text = re.sub(r"(?m)^module [^\s(]+", f"module {_TOP}", figures.netlist, count=1)
    files = {**design.files, _FILE: "\n".join([text, *models])}
    sources = (_FILE, *design.sources)
    mapped = elaborate(tools, replace(design, files=files, sources=sources, top=_TOP, parameters={}))
    # Cells have no initial values, so the registers are given the source's.
    initial = {
        theirs: source.initial[ours]
        for name, bits in source.wires.items()
        for ours, theirs in zip(bits, mapped.netlist.wires.get(name, ()), strict=False)
        if ours in source.initial
    }
    return replace(
        mapped, netlist=replace(mapped.netlist, cells=tuple(_untied(mapped.netlist)), initial=initial)
    )


def _untied(netlist: Netlist) -> Iterator[Cell]:
    """A flip-flop with a set or reset pin tied off, as the plainer one that the prover can pair it with."""
    aig = Aig()
    blast = Blaster(netlist, aig, lambda _: aig.input(), aig.input)
    for cell in netlist.cells:
        if cell.type == "$aldff" and cell.number("WIDTH") == cell.number("ALOAD_POLARITY") == 1:
            load, value = blast((*cell.inputs["ALOAD"], *cell.inputs["AD"]))
            fixed: dict[str, Bits] = {"ALOAD": (ZERO,)} if load == FALSE else {}
            if value in (load, load ^ 1):
                fixed["AD"] = (ONE if value == load else ZERO,)
            cell = replace(cell, inputs={**cell.inputs, **fixed})
        yield cell


def _from_reset(circuit: Circuit, intent: Intent) -> Intent:
    """Synthesis knows nothing of assumptions on inputs, and may give a register with no start any value."""
    levels, inputs = find_resets(circuit.netlist, intent).levels, circuit.netlist.inputs
    found = (port if level else f"!{port}" for (port, _), level in levels.items() if len(inputs[port]) == 1)
    return replace(intent, assume=(), start="zero", reset=intent.reset or next(found, None))
