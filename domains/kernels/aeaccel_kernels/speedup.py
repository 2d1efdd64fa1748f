"""When a rewrite may be called faster, and what a run says of its winner.

A case is one comparison: rewrite and original take turns in a process of their own. Samples within a process
share its luck, such as where buffers lie, so the interval is taken over cases and never over samples.
"""

from __future__ import annotations

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from aeaccel import mean_interval, write_file

if TYPE_CHECKING:
    from aeaccel import Ending, Evaluation, Exhibit

METRIC = "speedup"
SCALES = (1.0, 8.0, 0.125)
"""Of the inputs in differential checks. A softmax without its stabiliser passes at 1, and overflows at 8."""
LEAST_CHANGE = 1.01
"""An interval must clear 1 by this factor: smaller differences come and go with the layout of memory."""
FASTER, SLOWER, UNCLEAR = "faster", "slower", "unclear"
EVIDENCE = "The result was tested on random inputs against a float64 reference. It was not proved."
DIFF = "changes.diff"


@dataclass(frozen=True)
class Comparison:
    speedup: float
    low: float
    high: float
    """The 95% Student's t interval of the geometric mean."""

    @classmethod
    def of(cls, speedups: Sequence[float]) -> Comparison:
        """From two cases or more."""
        mean, interval = mean_interval([math.log(speedup) for speedup in speedups])
        assert interval
        return cls(*map(math.exp, (mean, *interval)))

    @property
    def verdict(self) -> str:
        return FASTER if self.low > LEAST_CHANGE else SLOWER if self.high < 1 / LEAST_CHANGE else UNCLEAR

    def __str__(self) -> str:
        if self.verdict == UNCLEAR:
            return f"no clear difference from the original (95%: {self.low:.2f}x to {self.high:.2f}x)"
        return f"{self.speedup:.2f}x the original's speed (95%: {self.low:.2f}x to {self.high:.2f}x)"


def is_faster(winner: Evaluation, _seed: Evaluation) -> bool:
    """For `Task.confirm`. Each case is already relative to the original, whose own score is exactly 1."""
    return Comparison.of(winner.cases).verdict == FASTER


def conclude(ending: Ending, untimed: str = "") -> dict[str, Any]:
    """Write the diff, and give the findings. `untimed` says why nothing was timed, if so."""
    changed = ending.best.id != ending.seed.id
    write_file(ending.folder / DIFF, "".join(_diff(ending)))
    timed = {
        name: Comparison.of(result.cases)
        for name, result in ending.tested.items()
        if not untimed and result.ok and name != "seed" and (changed or name != "best")
    }
    lines = [f"{name}: {comparison}" for name, comparison in timed.items()]
    lines += [f"{name}: {result.cause}" for name, result in ending.tested.items() if not result.ok]
    if untimed:
        lines.insert(0, f"{untimed} Nothing was timed, and no speed-up is claimed.")
    elif not changed:
        lines.insert(0, "No speed-up was confirmed, so best/ holds the original.")
    if changed:
        lines.append(f"{EVIDENCE} Review {ending.folder / DIFF} before you ship it.")
    comparisons = {name: {**asdict(found), "verdict": found.verdict} for name, found in timed.items()}
    told = {"evidence": "tested", "timed": not untimed, "comparisons": comparisons, "text": "\n".join(lines)}
    return told | _exhibit(ending, {name: ending.tested[name].cases for name in timed}, untimed).findings()


def _exhibit(ending: Ending, timed: Mapping[str, Sequence[float]], untimed: str) -> Exhibit:
    from aeaccel import Claim, Exhibit, Lead
    from aeaccel_kernels import pictures

    if untimed:
        claim = Claim("tested", "For correctness only, with no GPU.")
        return Exhibit(claims=[claim], caveats=[f"{untimed} Nothing was timed, and no speed-up is claimed."])
    claims = [Claim("measured", "Timed in turns with the original, on the machine of the run alone.")]
    leads = {}
    if ours := timed.get("best"):
        claims.append(Claim("tested", EVIDENCE))
        rivals = {"seed": [1.0] * len(ours)} | {name: own for name, own in timed.items() if name != "best"}
        for name, theirs in rivals.items():
            found = Comparison.of([a / b for a, b in zip(ours, theirs, strict=True)])
            leads[name] = Lead.of_ratio(found.speedup, (found.low, found.high), "speed")
    return Exhibit(
        "Speed-ups",
        [pictures.speedups(timed)] if timed else [],
        claims,
        meaning="It is the speed over the original's, as a geometric mean.",
        cases="comparisons",
        leads=leads,
        files={DIFF: "the change, for review"} if ours else {},
    )


def _diff(ending: Ending) -> list[str]:
    before, after = ending.seed.source.files, ending.best.source.files
    return [
        line
        for name, text in before.items()
        for line in difflib.unified_diff(
            text.splitlines(True), after[name].splitlines(True), f"original/{name}", f"best/{name}"
        )
    ]
