"""A scheduling run in the report: allocation against load, and each workload beside a baseline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aeaccel import Chart, Claim, Exhibit, Listing, Series
from aeaccel_scheduling.allocation import Allocation
from aeaccel_scheduling.evaluator import Experiment
from aeaccel_scheduling.trace import Integers

POINTS = 300

_APART = "made of pods that the search never saw"
_SHUFFLED = "that are new shuffles of the pods that the search used. With --hold-out the pods are new too"
_INVENTED = "The embedded trace is invented. Run on your own with --nodes and --pods before you ship."


def load_curve(experiment: Allocation, placements: Mapping[str, Integers]) -> Chart:
    """`placements` are by policy. They agree until the fleet is nearly full, so the view starts there."""
    series, ends = [], []
    for name, placed in placements.items():
        offered, allocated = experiment.curve(placed)
        at = np.unique(np.linspace(0, len(offered) - 1, POINTS).astype(np.int64))
        series.append(
            Series(name, offered[at].round(2).tolist(), allocated[at].round(2).tolist(), (), "line")
        )
        ends.append(float(allocated[-1]))
    start = 0.9 * min(ends)
    return Chart(
        f"Allocation against load: {experiment.trace.name}",
        "load offered, % of the fleet",
        experiment.metric.replace("_percent", ", %"),
        series,
        x_range=(start, 100 * experiment.load),
        y_range=(start, max(ends) + 1),
        note="The first held-out workload. Double-click for the whole curve.",
    )


def exhibit(
    test: Sequence[Sequence[Experiment]],
    rows: Sequence[Mapping[str, Any]],
    curves: Sequence[Chart],
    notes: Sequence[str],
    apart: bool,
) -> Exhibit:
    """`apart` says that the test workloads share no pod with those of the search."""
    metric, count = test[0][0].metric, sum(map(len, test))
    full = f"{metric}_at_full_load"
    shown = [metric, *([full] if full in rows[0]["best"] else [])]
    header = ["workload", "best", "strongest baseline", "which is", "best at 100% load", "baseline at 100%"]
    lines = []
    for row in rows:
        ours, theirs, *more = (round(row[who][name], 2) for name in shown for who in ("best", "baseline"))
        lines.append([row["workload"], ours, theirs, row["strongest_baseline"], *more])
    names, sides = [row["workload"] for row in rows], {"best": "best", "strongest baseline": "baseline"}
    bars = [Series(name, names, [r[who][metric] for r in rows], (), "bars") for name, who in sides.items()]
    behind = [
        f"On {row['workload']}, the best is behind {row['strongest_baseline']}: {line[1]} against {line[2]}."
        for row, line in zip(rows, lines, strict=True)
        if row["best"]["score"] < row["baseline"]["score"]
    ]
    allocating = isinstance(test[0][0], Allocation)
    return Exhibit(
        "Allocation" if allocating else "Machines",
        [
            *(curves or [Chart("Machines over the volume bound; lower is better", "", "excess, %", bars)]),
            Listing(f"{metric} by workload", header[: len(lines[0])], lines),
        ],
        claims=[
            Claim("measured", f"In a simulator, on {count} workloads {_APART if apart else _SHUFFLED}."),
            Claim("tested", "Every placement was replayed outside the policy, and checked to fit."),
        ],
        caveats=[*behind, *([_INVENTED] if rows[0]["workload"] == "embedded" else []), *notes],
        fronts=shown[1:] if allocating else [],
        meaning="It is the percentage of the fleet allocated."
        if allocating
        else "It is minus the percentage of machines over the volume bound.",
        cases="workloads",
    )
