"""The evaluator: admit, prove, then map and time. New elites and the winner face more."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from aeaccel import Candidate, CandidateError, Evaluation, Outcome, Program, Task
from aeaccel_rtl.admit import Original, gates
from aeaccel_rtl.confined import Tools
from aeaccel_rtl.elaborate import Circuit
from aeaccel_rtl.proof import Prover
from aeaccel_rtl.search.signoff import Signoff
from aeaccel_rtl.source import Layout
from aeaccel_rtl.sums import ARITHMETIC
from aeaccel_rtl.synthesis import Figures, Flow, Sweep

METRIC = "cost"
"""The objective, negated like every score. For an elite it is at least the mean over three orders."""
NETLIST_PROVED = "proved equal to the source"
SHIPPED = "files"
"""The artifact that holds the drop-in source."""
_NEEDS_A_FRONT_END = ARITHMETIC | {"$lt", "$le", "$gt", "$ge", "$div", "$mod"}
_VERILATOR_STEP = 0.95
"""Verilator is slow to build, so an elite gets it only once it costs this share of the last one that did."""
_FEW_GATES = 400
"""Up to here mapping is cheap, and no script is a safe guess, so each candidate gets several."""
_SEARCH_ORDERS = (101, 102)
"""Apart from those that pick and confirm the winner."""
_RIVALS = 3
_REMEMBERED = 8


@dataclass(frozen=True)
class Orders:
    """A case: seeded reorderings of the same gates, whose figures are averaged. Order 0 is as written."""

    seeds: tuple[int, ...]
    recipes: int = 1
    """Each order takes the best of so many leaders of a sweep of all recipes."""
    own_tool: bool = False
    """The user's synthesis command measures it instead."""
    signoff: bool = False


@dataclass
class Cascade:
    """Each worker has its own copy, and so its own saved counterexamples and its own last elite."""

    original: Original
    layout: Layout
    prover: Prover
    flow: Flow
    baseline: Sweep
    signoff: Signoff
    proof_seconds: float
    _elite: float = math.inf
    _verilated: float = math.inf
    _circuits: dict[bytes, Circuit] = field(default_factory=dict)
    _sweeps: dict[bytes, Sweep] = field(default_factory=dict)

    @staticmethod
    def of(task: Task) -> Cascade:
        cascade = getattr(task.stages[0].evaluate, "__self__", None)
        assert isinstance(cascade, Cascade)
        return cascade

    def circuit(self, tools: Tools, program: Program) -> Circuit:
        """Of the drop-in files, so that what ships is exactly what was proved and measured."""
        if program.key == self.layout.program.key:
            return self.original.circuit
        if program.key not in self._circuits:
            design = self.layout.ship(tools, program)
            self._circuits = dict(list(self._circuits.items())[-_REMEMBERED:])
            self._circuits[program.key] = self.original.admit(tools, design, exempt=self.layout.guard)
        return self._circuits[program.key]

    def prove(self, candidate: Candidate) -> Evaluation:
        circuit = self.circuit(candidate, candidate.program)
        kept = {SHIPPED: dict(circuit.design.files)}
        if circuit is self.original.circuit:
            return Evaluation(artifacts=kept)
        verdict = self.prover.prove(circuit, self.proof_seconds)
        if verdict.status == "proved":
            return Evaluation(insights={"proof": verdict.text}, artifacts=kept)
        outcome = Outcome.INCORRECT if verdict.status == "refuted" else Outcome.TIMED_OUT
        passed = min(verdict.passed, 0.999) if verdict.status == "refuted" else None
        return Evaluation(outcome=outcome, insights={"error": verdict.text}, passed=passed)

    def measure(self, candidate: Candidate, case: Orders) -> Evaluation:
        circuit = self.circuit(candidate, candidate.program)
        if case.own_tool:
            return self._scored([self.signoff.own_figures(candidate, circuit, self.baseline[0])])
        if case.seeds != (0,):
            return self._held_out(candidate, circuit, case)
        if circuit is self.original.circuit:
            self.signoff.rehearse(candidate, circuit, self.baseline[0])
            cost, figures = self.flow.goal.cost(self.baseline[0]), self.baseline[0]
            inherited = {}
        else:
            cost, figures = self._search(candidate, circuit)
            inherited = {"script": figures.recipe.script, "cost": cost}
        cells = ", ".join(f"{count} {name}" for name, count in figures.cells.items())
        return Evaluation(
            {**self._scored([figures]).scores, METRIC: -cost},
            insights={"recipe": figures.recipe.name, "critical path": figures.path, "cells": cells},
            features={"area": figures.area, "delay": figures.delay},
            artifacts=inherited,
        )

    def _search(self, candidate: Candidate, circuit: Circuit) -> tuple[float, Figures]:
        """With its parent's ABC script. A new elite then tries the others, and is simulated."""
        parent, goal, first = candidate.parent_artifacts, self.flow.goal, self.flow.first_recipes()
        scripts = [parent["script"]] if "script" in parent else []
        if not scripts or gates(circuit.netlist) <= _FEW_GATES:
            scripts = list(dict.fromkeys([*scripts, *(recipe.script for recipe in first)]))
        base = self.baseline[0].recipe if _has_operators(circuit) else first[0]
        self._elite = min(self._elite, goal.cost(self.baseline[0]), parent.get("cost", math.inf))

        def best(names: Iterable[str], bar: float) -> tuple[float, Figures]:
            found = (self.flow.measure(candidate, circuit, replace(base, script=name)) for name in names)
            figures = min(found, key=goal.cost)
            cost = goal.cost(figures)
            return self._without_luck(candidate, circuit, figures) if cost < bar else cost, figures

        cost, figures = best(scripts, self._elite)
        if cost < self._elite:
            rivals = dict.fromkeys(r.script for r in (*first, *(f.recipe for f in self.baseline[:8])))
            if others := [name for name in rivals if name not in scripts][:_RIVALS]:
                cost, figures = min((cost, figures), best(others, cost), key=lambda pair: pair[0])
            thorough = cost < _VERILATOR_STEP * self._verilated
            self.signoff.simulate(candidate, circuit, figures, thorough)
            self._elite, self._verilated = cost, cost if thorough else self._verilated
        return cost, figures

    def _without_luck(self, tools: Tools, circuit: Circuit, figures: Figures) -> float:
        """ABC's results move with the order of the gates, and a lucky order is not a better design."""
        on_time = self.flow.goal.met(figures)
        found = [figures, *(self.flow.measure(tools, circuit, figures.recipe, at) for at in _SEARCH_ORDERS)]
        costs = [self._cost(each, on_time) for each in found]
        return max(costs[0], statistics.fmean(costs))

    def _held_out(self, candidate: Candidate, circuit: Circuit, case: Orders) -> Evaluation:
        sweep = self._sweep(candidate, circuit)
        on_time = self.flow.goal.met(sweep[0])
        recipes = [figures.recipe for figures in sweep[: case.recipes]]
        found = [
            min(
                (self.flow.measure(candidate, circuit, recipe, order) for recipe in recipes),
                key=lambda figures: self._cost(figures, on_time),
            )
            for order in case.seeds
        ]
        result = self._scored(found, on_time)
        if case.signoff and circuit is not self.original.circuit:
            result = replace(result, insights=self._sign_off(candidate, circuit, sweep[0]))
        return result

    def _sweep(self, candidate: Candidate, circuit: Circuit) -> Sweep:
        if circuit is self.original.circuit:
            return self.baseline
        if (key := candidate.program.key) not in self._sweeps:
            self._sweeps[key] = self.flow.sweep(candidate, circuit, by_axes=_has_operators(circuit))
        return self._sweeps[key]

    def _sign_off(self, candidate: Candidate, circuit: Circuit, figures: Figures) -> Mapping[str, str]:
        doubt = self.flow.check_netlist(candidate, circuit, figures, self.proof_seconds)
        if doubt and doubt.refuted:
            raise CandidateError(Outcome.INCORRECT, doubt)
        simulated = self.signoff.simulate(candidate, circuit, figures, thorough=True)
        return {"netlist": str(doubt or NETLIST_PROVED), "simulated": simulated}

    def _cost(self, figures: Figures, on_time: bool) -> float:
        """A design that is in time as written pays by degrees for a reordering that is late."""
        goal = self.flow.goal
        if not (goal.max_delay and on_time):
            return goal.cost(figures)
        return replace(goal, max_delay=None).cost(figures) * max(1, figures.delay / goal.max_delay) ** 2

    def _scored(self, found: list[Figures], on_time: bool = False) -> Evaluation:
        rows = [
            {"area": f.area, "delay": f.delay, "power": f.power, "adp": f.area * f.delay}
            | {METRIC: self._cost(f, on_time)}
            for f in found
        ]
        return Evaluation({name: -statistics.fmean(row[name] for row in rows) for name in rows[0]})


def _has_operators(circuit: Circuit) -> bool:
    return any(cell.type in _NEEDS_A_FRONT_END for cell in circuit.netlist.cells)
