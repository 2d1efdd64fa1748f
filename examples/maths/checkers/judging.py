"""What all the evaluators share: run the search from its parent's construction, check it, and keep it."""

import json
import secrets
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field
from reading import Refused

from aeaccel import Candidate, Evaluation, Outcome

FILE = "construction.json"

Seconds = Annotated[float, Field(gt=0)]
Case = dict[str, Any]
Checked = tuple[float, Any]
"""A construction's value, and the construction as it was scored, in JSON's types."""


def one_case(split: str, seconds: float, **problem: Any) -> list[Case]:
    """A construction proves its own value, so nothing is held out."""
    return [{"seconds": seconds, "problem": problem}] if split == "train" else []


def evaluator(check: Callable[..., Checked], *, minimise: bool) -> Callable[[Candidate, Case], Evaluation]:
    """`check(construction, **problem)` gives the value. Scores are maximised, so a cost is negated."""

    def evaluate(candidate: Candidate, case: Case) -> Evaluation:
        inherited = candidate.parent_artifacts.get("files")
        best = json.loads(inherited[FILE])["construction"] if inherited else None
        # A timed search cannot repeat anyway, and this way no two runs share their luck.
        seed = secrets.randbits(32)
        found = candidate.call("search", best, case["seconds"], seed, **case["problem"])
        try:
            value, construction = check(found, **case["problem"])
        except Refused as cause:
            return Evaluation.failure(Outcome.INCORRECT, str(cause))
        kept = json.dumps({"problem": case["problem"], "value": value, "construction": construction})
        news = "is its parent's: the search found nothing better" if construction == best else "is new"
        keywords = ", ".join(f"{name}={given}" for name, given in case["problem"].items())
        return Evaluation(
            {"score": -value if minimise else value},
            insights={
                "construction": f"Its value is {value!r}, and it {news}.",
                "call": f"search had {case['seconds']:g} seconds, and the keywords: {keywords or 'none'}",
            },
            artifacts={"files": {**candidate.files, FILE: kept + "\n"}},
        )

    return evaluate
