"""Finding the best recipe for a design.

There are some 850 recipes. Those that give the same gates are tried once. Where that still leaves too many,
every structure is tried with the scripts that suit the goal, and the leaders with all the rest. A large
design goes one axis at a time. Choices depend on counts of gates and never on time, so a sweep repeats.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from aeaccel_rtl.confined import Tools, confined, rejected
from aeaccel_rtl.netlist import Netlist
from aeaccel_rtl.synthesis.figures import OBJECTIVES, Figures, Goal
from aeaccel_rtl.synthesis.mapping import Job, Result, measure_many, survey
from aeaccel_rtl.synthesis.recipes import (
    ADDERS,
    BRENT_KUNG,
    DEFAULT,
    DIRECT,
    FRONTS,
    SCRIPTS,
    STOCK,
    Recipe,
    Structure,
)

LARGE_GATES = 6000
"""Above this many generic gates, in its smallest structure, a design is large."""
_BUDGET, _LEADERS = 40_000, 5
"""Leaders get every script: this many, or up to double while gates x scripts stay within the budget."""
_FRONT_SECONDS = 300
_ADDING = {f"${name}" for name in "add sub neg mul lt le gt ge div mod divfloor modfloor pow".split()}  # noqa: SIM905

_SUITED = {
    "area": ("area", "area-deep", "area-light", "area-flow", "compact"),
    "power": ("area", "area-deep", "area-light", "area-flow", "compact"),
    "adp": ("balanced", "delay", "compact", "balanced-map", "balanced-light"),
    "delay": ("delay-deep", "delay-map", "delay-flat", "delay"),
}
"""The scripts that tend to win under each objective, the likeliest first."""


class Sweep(list[Figures]):
    """The figures of each recipe that was tried, the best first."""

    scope: str
    """A sentence on which recipes those were."""
    skipped: dict[str, str]
    """Why recipes failed, by name."""


class Sweeper:
    def __init__(self, tools: Tools, job: Job, goal: Goal, jobs: int, known: dict[str, Result]) -> None:
        """`known` holds earlier results on this job, and gains the new ones. A failure is tried again, since
        it may have been the machine's fault, and a baseline without that recipe would flatter a rewrite."""
        self._tools, self._job, self._goal, self._jobs, self._known = tools, job, goal, jobs, known
        self._found: list[Figures] = []
        self._tried: set[Recipe] = set()
        self._skipped: dict[str, str] = {}
        self._digests: set[str] = set()
        self._gates: dict[Structure, int] = {}
        self._suited = _SUITED[goal.objective]
        self._screen: tuple[str, ...] = self._suited[:1]
        if goal.max_delay:
            self._screen = tuple(dict.fromkeys((*self._screen, "balanced", "delay-map")))

    def run(self, source: Netlist, by_axes: bool) -> Sweep:
        types = {cell.type for cell in source.cells}
        adders = [adder for adder in ADDERS if adder != BRENT_KUNG and types & _ADDING]
        fronts = self._distinct((front, BRENT_KUNG) for front in _fronts(types))
        if by_axes or min(self._gates.values(), default=0) > LARGE_GATES:
            scope = self._by_axes(fronts, adders)
        else:
            others = self._distinct((front, adder) for front, _ in fronts for adder in adders)
            scope = self._by_leaders(fronts + others)
        if not self._found:
            raise rejected(f"no recipe could map the design: {next(iter(self._skipped.values()))}")
        result = Sweep(self._ranked())
        failed = f"; {len(self._skipped)} more failed or took too long" if self._skipped else ""
        result.scope, result.skipped = f"{len(result)} recipes: {scope}{failed}", self._skipped
        return result

    def _by_leaders(self, structures: list[Structure]) -> str:
        count = max(_LEADERS, _BUDGET // (len(SCRIPTS) * max(1, min(self._gates.values(), default=0))))
        count = min(count, 2 * _LEADERS)
        if len(structures) <= count:
            self._measure(structures, SCRIPTS)
            return "every one that differs"
        self._measure(structures, self._screen)
        corners = [self._leaders(1, Goal(objective)) for objective in OBJECTIVES[:2]]
        leaders = dict.fromkeys([*self._leaders(count, self._goal), *corners[0], *corners[1]])
        self._measure(leaders, SCRIPTS)
        self._measure(structures[:1], [STOCK])
        return (
            f"all {len(structures)} structures that differ, then every ABC script on the best {len(leaders)}"
        )

    def _by_axes(self, fronts: list[Structure], adders: list[str]) -> str:
        self._measure(fronts, self._screen[:1])
        for front, _ in self._leaders(1, self._goal):
            self._measure(self._distinct((front, adder) for adder in adders), self._screen)
        self._measure(self._leaders(1, self._goal) or fronts[:1], (*self._screen, *self._suited, STOCK))
        return "as the design is large, one axis at a time (front end, then adder, then ABC script)"

    def _ranked(self, goal: Goal | None = None) -> list[Figures]:
        cost = (goal or self._goal).cost
        return sorted(self._found, key=lambda figures: (cost(figures), figures.area, figures.delay))

    def _leaders(self, count: int, goal: Goal) -> list[Structure]:
        return list(dict.fromkeys(figures.recipe.structure for figures in self._ranked(goal)))[:count]

    def _distinct(self, candidates: Iterable[Structure]) -> list[Structure]:
        """Those whose gates have not been seen before."""
        structures, new = list(candidates), []
        unknown = [structure for structure in structures if not self._knows("/".join(structure))]
        results = confined(self._tools, survey, self._job, unknown, self._jobs, _FRONT_SECONDS)
        self._known.update(zip(map("/".join, unknown), results, strict=True))
        for structure in structures:
            if "error" in (result := self._known["/".join(structure)]):
                self._skipped["/".join(structure)] = result["error"]
            elif result["digest"] not in self._digests:
                self._digests.add(result["digest"])
                self._gates[structure] = result["gates"]
                new.append(structure)
        return new

    def _measure(self, structures: Iterable[Structure], scripts: Iterable[str]) -> None:
        structures, scripts = list(structures), list(dict.fromkeys(scripts))
        recipes = (Recipe(*structure, script) for structure in structures for script in scripts)
        untried = [recipe for recipe in recipes if recipe not in self._tried]
        shares = -(-self._jobs // max(1, len(structures)))
        work: list[tuple[Structure, Sequence[str]]] = []
        for structure in structures:
            new = [r.script for r in untried if r.structure == structure and not self._knows(r.name)]
            work += [(structure, new[start::shares]) for start in range(min(shares, len(new)))]
        seconds = 30 + max(self._gates.values(), default=0) // 200
        results = confined(self._tools, measure_many, self._job, work, self._jobs, seconds)
        self._known |= {
            Recipe(*structure, script).name: result
            for (structure, new), row in zip(work, results, strict=True)
            for script, result in zip(new, row, strict=True)
        }
        self._tried.update(untried)
        for recipe in untried:
            if "error" in (result := self._known[recipe.name]):
                self._skipped[recipe.name] = result["error"]
            else:
                self._found.append(Figures.of(result, recipe))

    def _knows(self, name: str) -> bool:
        return name in self._known and "error" not in self._known[name]


def _fronts(types: set[str]) -> list[str]:
    """The front ends that can make a difference, Yosys's own first."""
    others = [front for front in FRONTS if front not in (DEFAULT, DIRECT) and types & _ADDING]
    usable = [front for front in others if "$mul" in types or "booth" not in " ".join(FRONTS[front])]
    return [DEFAULT, *usable, DIRECT]
