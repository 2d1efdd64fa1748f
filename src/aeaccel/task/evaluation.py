"""What an evaluator says about a program."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from aeaccel.errors import Outcome
from aeaccel.models.secrets import redact


@dataclass(frozen=True)
class Evaluation:
    """An evaluator returns this, a mapping of scores, or one number. Every score is maximised."""

    scores: Mapping[str, float] = field(default_factory=dict)
    outcome: Outcome = Outcome.OK
    insights: Mapping[str, str] = field(default_factory=dict)
    """Short texts by label, which later prompts show. A failure's cause is under `error`."""
    features: Mapping[str, float] = field(default_factory=dict)
    """Descriptions that are neither good nor bad, for MAP-Elites cells."""
    artifacts: Mapping[str, Any] = field(default_factory=dict)
    """Plain data that the evaluation of a child receives as `candidate.parent_artifacts`."""
    passed: float | None = None
    """The share of checks passed. Below 1, the program is incorrect: it may be repaired but never wins."""
    cases: tuple[float, ...] = ()
    """The main metric on each case of the last stage reached. The cascade fills this in."""
    stages: tuple[float | None, ...] = ()
    """The main metric after each stage that ran without failure. The cascade fills this in."""

    @classmethod
    def failure(cls, outcome: Outcome, cause: str) -> Evaluation:
        return cls(outcome=outcome, insights={"error": cause})

    def redacted(self) -> Evaluation:
        """As it may be stored or shown: with no key in its insights."""
        return replace(self, insights={label: redact(text) for label, text in self.insights.items()})

    @property
    def ok(self) -> bool:
        return self.outcome is Outcome.OK

    @property
    def cause(self) -> str:
        """Why it failed, as far as it says."""
        return self.insights.get("error", self.outcome.value)

    @property
    def score(self) -> float | None:
        """The main metric, or None for a failure."""
        return self.stages[-1] if self.ok and self.stages else None


def bounded(value: float) -> float:
    """The nearest finite number. Scores are finite, but a difference or a sum of them may overflow."""
    return max(-sys.float_info.max, min(value, sys.float_info.max))
