"""What surrounds a design while it is measured."""

from __future__ import annotations

import math
from dataclasses import dataclass

from aeaccel import InputError
from aeaccel_rtl.synthesis.cells import StandardCell
from aeaccel_rtl.synthesis.library import Library

MEGAHERTZ = 100
"""The rate of the clock, or of new inputs, at which power is given."""


@dataclass(frozen=True)
class Conditions:
    driver: StandardCell
    """Drives each input."""
    load: float
    """On each output, in picofarads."""

    @property
    def text(self) -> str:
        return (
            f"inputs driven by {self.driver.name}, {self.load * 1000:g} fF on each output, no wire load, "
            f"ideal clocks and resets; power at {MEGAHERTZ} MHz on random inputs, without glitches"
        )

    @property
    def for_abc(self) -> str:
        return f"set_driving_cell {self.driver.name}\nset_load {self.load * 1000:g}\n"


def choose_conditions(library: Library, driver: str | None, load: float | None) -> Conditions:
    """By default, a load of two small inverters, and the buffer that drives eight at least area x delay."""
    inverters, buffers = library.repeaters(True), library.repeaters(False)
    unit = library.unit_load

    def effort(cell: StandardCell) -> float:
        return cell.area * max(arc.delay.at(0, 8 * unit) for out in cell.outputs.values() for arc in out.arcs)

    choices = {cell.name: cell for cell in buffers + inverters}
    if driver and driver not in choices:
        raise InputError(f"{driver} is no buffer or inverter of {library.name}; it has {', '.join(choices)}")
    if load is not None and not 0 <= load < math.inf:
        raise InputError(f"the load on an output must be 0 pF or more, not {load}")
    cell = choices[driver] if driver else min(buffers, key=effort)
    return Conditions(cell, float(f"{2 * unit:.2g}") if load is None else load)
