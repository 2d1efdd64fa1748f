"""What a model is told about the task. The words are in prompt.txt."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from string import Template

from aeaccel_rtl.checks import library_text
from aeaccel_rtl.search.cascade import Cascade
from aeaccel_rtl.search.wording import NAMES
from aeaccel_rtl.synthesis import Library

_PINS = "abcd"
_MOST_GATES = 30


def description(cascade: Cascade, assumptions: Sequence[str]) -> str:
    design, flow = cascade.original.circuit.design, cascade.flow
    overrides = ", ".join(f"{name} = {value}" for name, value in design.parameters.items())
    goal = flow.goal
    return Template(Path(__file__).with_name("prompt.txt").read_text()).substitute(
        top=design.top,
        objective=NAMES.get(goal.objective, goal.objective),
        limit=f", with a delay of at most {goal.max_delay:g} ns" if goal.max_delay else "",
        library=library_text(flow.library),
        parameters=f" (overridden: {overrides})" if overrides else "",
        assumptions="".join(f"\nThe inputs always satisfy: {text}" for text in assumptions),
        seconds=f"{cascade.proof_seconds:g}",
        gates=gate_table(flow.library),
    )


def gate_table(library: Library) -> str:
    """The smallest gate for each function of few inputs, with its slowest arc into two small inverters."""
    inverter, load = library.repeaters(inverting=True)[0], 2 * library.unit_load
    slew = max(arc.slew.at(0, load) for output in inverter.outputs.values() for arc in output.arcs)
    rows: dict[str, str] = {}
    for cell in sorted(library.cells.values(), key=lambda cell: (cell.area, cell.name)):
        if not cell.state and len(cell.inputs) <= len(_PINS):
            (output,) = cell.outputs.values()
            function = output.function.text(_PINS)
            delay = max(arc.delay.at(slew, load) for arc in output.arcs)
            rows.setdefault(function, f"{cell.name}: {function}, area {cell.area:.3g}, delay {delay:.2g}")
    return "\n".join(list(rows.values())[:_MOST_GATES])
