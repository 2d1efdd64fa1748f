"""Measuring designs on one library, for one goal."""

from __future__ import annotations

from aeaccel_rtl.confined import Tools, confined
from aeaccel_rtl.elaborate import Circuit
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.netlist import LOGIC
from aeaccel_rtl.synthesis.conditions import choose_conditions
from aeaccel_rtl.synthesis.figures import Figures, Goal
from aeaccel_rtl.synthesis.library import Library
from aeaccel_rtl.synthesis.mapping import Job, measure_one
from aeaccel_rtl.synthesis.recipes import ADDERS, DIRECT, FRONTS, Recipe
from aeaccel_rtl.synthesis.switching import Resets


class Flow:
    def __init__(
        self,
        library: Library,
        goal: Goal,
        intent: Intent,
        driver: str | None = None,
        load: float | None = None,
    ) -> None:
        self.library, self.goal, self.intent = library, goal, intent
        self.conditions = choose_conditions(library, driver, load)

    def measure(self, tools: Tools, circuit: Circuit, recipe: Recipe, order: int = 0) -> Figures:
        clocked = any(cell.type not in LOGIC for cell in circuit.netlist.cells)
        job = Job(circuit.rtlil, circuit.design.top, clocked, self.library, self.conditions, Resets({}, 1))
        fields = confined(tools, measure_one, job, recipe.front, recipe.adder, recipe.script, order)
        return Figures(recipe=recipe, order=order, **fields)

    def first_recipes(self) -> list[Recipe]:
        script = {"delay": "delay", "adp": "balanced"}.get(self.goal.objective, "area")
        return [Recipe(DIRECT, "brent-kung", f"{script}-light"), Recipe(DIRECT, "brent-kung", script)]

    def sweep(self, tools: Tools, circuit: Circuit, jobs: int = 1) -> list[Figures]:
        script = self.first_recipes()[1].script
        recipes = [Recipe(front, adder, script) for front in FRONTS for adder in ADDERS]
        return sorted((self.measure(tools, circuit, recipe) for recipe in recipes), key=self.goal.cost)
