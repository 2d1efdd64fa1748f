"""What a design measures, and what is wanted of it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from aeaccel import InputError
from aeaccel_rtl.rewrite.site import Objective
from aeaccel_rtl.synthesis.recipes import Recipe

OBJECTIVES: tuple[Objective, ...] = get_args(Objective)
_FLOOR = 1e-9
"""Keeps costs above zero, so that they have ratios and logarithms."""
_LATE = 1e15
"""Above the cost of any design that is in time."""


@dataclass(frozen=True)
class Figures:
    area: float
    """In the library's unit, which by custom is square micrometres."""
    delay: float
    """In nanoseconds."""
    power: float
    """In milliwatts."""
    recipe: Recipe
    order: int
    path: str
    """The critical path, for people and models to read."""
    cells: Mapping[str, int]
    """Counts by type, the largest share of the area first."""
    netlist: str = field(repr=False)
    """Structural Verilog, with the source's top module and ports."""
    black_boxes: tuple[str, ...] = ()
    """What stays as it is: modules with no body, and tri-state drivers as `$_TBUF_`. Paths end at them, and
    only the library's own cells have an area."""
    clocks: tuple[str, ...] = ()
    """The inputs that clock its registers."""

    @classmethod
    def of(cls, result: Mapping[str, Any], recipe: Recipe, order: int = 0) -> Figures:
        """From the plain data that the sandbox returns."""
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in result.items()}
        return cls(recipe=recipe, order=order, **fields)


@dataclass(frozen=True)
class Goal:
    objective: Objective
    max_delay: float | None = None
    """In nanoseconds."""

    def __post_init__(self) -> None:
        if self.objective not in OBJECTIVES:
            raise InputError(f"no objective is named {self.objective!r}; choose from {', '.join(OBJECTIVES)}")
        if self.max_delay is not None and not 0 < self.max_delay < math.inf:
            raise InputError(f"the greatest delay must be a time above 0 ns, not {self.max_delay}")

    def met(self, figures: Figures) -> bool:
        return self.max_delay is None or figures.delay <= self.max_delay

    def cost(self, figures: Figures) -> float:
        """Positive and finite; lower is better. Late designs cost more than all others, by their delay."""
        if self.max_delay and not self.met(figures):
            return _LATE * figures.delay / self.max_delay
        area, delay = figures.area, figures.delay
        costs = {"area": area, "delay": delay, "adp": area * delay, "power": figures.power}
        return max(costs[self.objective], _FLOOR)
