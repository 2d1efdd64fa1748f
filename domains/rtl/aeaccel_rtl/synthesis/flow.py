"""Measuring designs on one library, for one goal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from aeaccel import InputError
from aeaccel_rtl.confined import Tools, confined
from aeaccel_rtl.design import Design
from aeaccel_rtl.elaborate import Circuit
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.kept import kept
from aeaccel_rtl.netlist import LOGIC
from aeaccel_rtl.synthesis.conditions import choose_conditions
from aeaccel_rtl.synthesis.figures import Figures, Goal
from aeaccel_rtl.synthesis.library import Library
from aeaccel_rtl.synthesis.mapping import Job, measure_one
from aeaccel_rtl.synthesis.path import read_signatures
from aeaccel_rtl.synthesis.recipes import BRENT_KUNG, DIRECT, Recipe
from aeaccel_rtl.synthesis.script import script_files
from aeaccel_rtl.synthesis.sweep import Sweep, Sweeper
from aeaccel_rtl.synthesis.switching import Resets, find_resets

if TYPE_CHECKING:
    from aeaccel_rtl.synthesis.check import Doubt

_FIRST = {
    "area": ("area-light", "area", "area-flow"),
    "power": ("area-light", "area", "area-flow"),
    "adp": ("balanced-light", "balanced-map"),
    "delay": ("delay-deep", "delay-map"),
}


class Flow:
    def __init__(
        self,
        library: Library,
        goal: Goal,
        intent: Intent,
        driver: str | None = None,
        load: float | None = None,
    ) -> None:
        """`driver` is the cell that drives each input, and `load` is on each output, in picofarads."""
        if goal.objective in ("area", "adp") and not any(cell.area for cell in library.cells.values()):
            raise InputError(f"the cells of {library.file_name} have no area, which {goal.objective} needs")
        self.library, self.goal, self.intent = library, goal, intent
        self.conditions = choose_conditions(library, driver, load)
        self._resets: dict[tuple[str, ...], Resets] = {}

    def measure(self, tools: Tools, circuit: Circuit, recipe: Recipe, order: int = 0) -> Figures:
        """An `order` above 0 seeds a shuffle of the gates before ABC, whose results depend on their order."""
        return Figures.of(confined(tools, measure_one, self._job(circuit), recipe, order), recipe, order)

    def first_recipes(self) -> list[Recipe]:
        """The best few for logic whose structure is written out, the likeliest first."""
        scripts = _FIRST[self.goal.objective]
        if self.goal.max_delay and self.goal.objective != "delay":
            scripts = ("balanced", "delay-deep")
        return [Recipe(DIRECT, BRENT_KUNG, script) for script in scripts]

    def sweep(self, tools: Tools, circuit: Circuit, jobs: int = 1, by_axes: bool = False) -> Sweep:
        """Figures by recipe, the best first. `by_axes` is the quick way that large designs always take."""
        return Sweeper(tools, self._job(circuit), self.goal, jobs, {}).run(circuit.netlist, by_axes)

    def baseline(self, tools: Tools, circuit: Circuit, jobs: int) -> Sweep:
        """The same as `sweep`, but it maps only what no earlier baseline of this circuit has."""
        from importlib.metadata import version

        job = self._job(circuit)
        facts = job.rtlil, job.top, vars(job.library), job.conditions, job.resets, version("pyosys")
        with kept("recipes", *facts) as known:
            return Sweeper(tools, job, self.goal, jobs, known).run(circuit.netlist, by_axes=False)

    def script(self, design: Design, recipe: Recipe, order: int = 0) -> dict[str, str]:
        """Files, by name, with which plain Yosys repeats a measurement."""
        return script_files(design, self.library, self.conditions, recipe, order)

    def check_netlist(
        self, tools: Tools, circuit: Circuit, figures: Figures, seconds: float = 20
    ) -> Doubt | None:
        """None if the mapped netlist is proved equal to the circuit, or else how far the proof got."""
        from aeaccel_rtl.synthesis.check import check_netlist

        return check_netlist(tools, self.library, self.intent, circuit, figures, seconds)

    def _job(self, circuit: Circuit) -> Job:
        source = circuit.netlist
        # A design and its rewrites must see the same vectors, so the first of them settles the resets.
        if (ports := (circuit.design.top, *sorted(source.inputs))) not in self._resets:
            self._resets[ports] = find_resets(source, self.intent)
        return Job(
            rtlil=circuit.rtlil,
            top=circuit.design.top,
            clocked=any(cell.type not in LOGIC for cell in source.cells),
            library=self.library,
            conditions=self.conditions,
            resets=self._resets[ports],
            signatures=read_signatures(source),
        )
