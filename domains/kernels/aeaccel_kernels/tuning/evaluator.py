"""Scores a ranking against a menu's timings, which never leave this process."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from aeaccel import Candidate, Evaluation, Outcome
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
        miss = f"for {menu.problem} it chose {ranked[0]}, with {best / times[0]:.0%} the speed of {fastest}"
        return Evaluation(
            {METRIC: best / times[0], "top3": best / min(times)}, insights={"worst shape": miss}
        )


def _positions(ranked: Any, configs: list[dict[str, Any]]) -> list[int] | None:
    """Where each ranked config stands in the menu, or None if one is not there or comes twice."""
    if not isinstance(ranked, list | tuple):
        return None
    places = {frozenset(config.items()): at for at, config in enumerate(configs)}
    try:
        return [places.pop(frozenset(config.items())) for config in ranked]
    except (AttributeError, KeyError, TypeError):
        return None
