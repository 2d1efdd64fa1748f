"""Scores a ranking against a menu's timings, which never leave this process."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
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
        fastest = menu.configs[menu.times.index(best)]
        miss = (
            f"for {named(menu.problem)} it chose {named(ranked[0])} ({times[0]:.4g} ms), "
            f"with {best / times[0]:.0%} the speed of {named(fastest)} ({best:.4g} ms)"
        )
        # Of the cases that share a label, the worst one's text is kept.
        label = f"worst shape in band {1 + bisect.bisect(self.bands, best)}"
        return Evaluation({METRIC: best / times[0], "top3": best / min(times)}, insights={label: miss})


def _positions(ranked: Any, configs: list[dict[str, Any]]) -> list[int] | None:
    """Where each ranked config stands in the menu, or None if one is not there or comes twice."""
    if not isinstance(ranked, list | tuple):
        return None
    places = {frozenset(config.items()): at for at, config in enumerate(configs)}
    try:
        return [places.pop(frozenset(config.items())) for config in ranked]
    except (AttributeError, KeyError, TypeError):
        return None
