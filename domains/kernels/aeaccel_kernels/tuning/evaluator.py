"""Scores a ranking against a menu's timings, which never leave this process."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from aeaccel import Candidate, Evaluation, Outcome
from aeaccel_kernels.kernel import named
from aeaccel_kernels.menus import Menu
from aeaccel_kernels.tuning.features import Vocabulary
from aeaccel_kernels.tuning.program import count_lines

METRIC = "score"


@dataclass(frozen=True)
class Judge:
    """The tiling task's evaluator. It also carries what the cost-term proposer needs of the table."""

    vocabulary: Vocabulary
    given: frozenset[bytes]
    """The keys of the seed program and the baselines, which may be long, and rank only some configs."""
    max_lines: int
    bands: Sequence[float]
    """Times that divide the shapes, so that the misses that a model is told of are not all alike."""

    def __call__(self, candidate: Candidate, menu: Menu) -> Evaluation:
        evolved = candidate.program.key not in self.given
        if evolved and (lines := count_lines(candidate.program)) > self.max_lines:
            return Evaluation.failure(Outcome.INVALID, f"it has {lines} lines; the limit is {self.max_lines}")
        ranked = candidate.call("rank", menu.problem, menu.configs)
        order = _positions(ranked, menu.configs)
        if not order or (evolved and len(order) < len(menu.configs)):
            cause = (
                f"rank must return a list of the configs that it was given, each once, not {ranked!r:.200}"
            )
            return Evaluation.failure(Outcome.INCORRECT, f"{cause}, for {menu.problem}")
        best, times = min(menu.times), [menu.times[at] for at in order[:3]]
        miss = _miss(menu, order[0])
        # Of the cases that share a label, the worst one's text is kept.
        label = f"worst shape in band {1 + bisect.bisect(self.bands, best)}"
        return Evaluation({METRIC: best / times[0], "top3": best / min(times)}, insights={label: miss})


def _miss(menu: Menu, chosen: int) -> str:
    """The fastest config, and the fastest that differs in one knob alone, which shows that knob's effect."""
    config, time = menu.configs[chosen], menu.times[chosen]
    faster = [
        (other_time, {knob: value for knob, value in other.items() if config.get(knob) != value})
        for other, other_time in zip(menu.configs, menu.times, strict=True)
        if other_time < time
    ]
    faster.sort(key=itemgetter(0))
    shown = faster[:1] + [pair for pair in faster if len(pair[1]) == 1 < len(faster[0][1])][:1]
    rivals = "".join(f"; {time / less:.2f} times as fast with {named(change)}" for less, change in shown)
    return f"for {named(menu.problem)} it chose {named(config)} ({time:.4g} ms){rivals or ', the fastest'}"


def _positions(ranked: Any, configs: list[dict[str, Any]]) -> list[int] | None:
    """Where each ranked config stands in the menu, or None if one is not there or comes twice."""
    if not isinstance(ranked, list | tuple):
        return None
    places = {frozenset(config.items()): at for at, config in enumerate(configs)}
    try:
        return [places.pop(frozenset(config.items())) for config in ranked]
    except (AttributeError, KeyError, TypeError):
        return None
