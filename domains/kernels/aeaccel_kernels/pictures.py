"""The kernel tasks in the report: regret by shape, and speed-ups by comparison."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from aeaccel import Chart, Claim, Exhibit, Lead, Listing, Series
from aeaccel_kernels.kernel import named

if TYPE_CHECKING:
    from aeaccel import Evaluation
    from aeaccel_kernels.menus import Menu

MAX_SHAPES = 1500


def of_tiling(test: Sequence[Menu], tested: Mapping[str, Evaluation], found: Mapping[str, Any]) -> Exhibit:
    """`found` are the findings. Their intervals resample families, as related shapes move together."""
    others = found["baselines"]
    strongest = sorted((name for name in others if name != "seed"), key=lambda name: -others[name]["score"])
    drawn = [name for name in ("best", *strongest[:1], "seed") if tested[name].ok]
    leads = {name: _lead(each) for name, each in others.items()}
    timed = f"From the table's timings of {found['shapes']:,} shapes in {found['families']:,} families"
    claims = [Claim("measured", f"{timed} that the search never saw. Intervals resample whole families.")]
    if library := found["library"]:
        bounds = " (95%: {:.3f} to {:.3f})".format(*span) if (span := library["speedup_interval"]) else ""
        text = f"Its configs run at {library['speedup']:.3f} of the library's speed{bounds}"
        claims.append(Claim("measured", f"{text}, on {library['shapes']:,} of those shapes."))
    worst = [
        [f"{1 - miss['score']:.1%}", named(miss["problem"]), named(miss["fastest"])]
        for miss in found["worst"]
    ]
    return Exhibit(
        "Regret",
        [
            _regret(test, {name: tested[name].cases for name in drawn}),
            *(
                [Listing("The worst shapes", ["regret", "shape", "its fastest config"], worst)]
                if worst
                else []
            ),
        ],
        claims,
        found["notes"],
        meaning="It is the share of the fastest config's speed, as a geometric mean.",
        cases="shapes",
        leads=leads,
    )


def _lead(standing: Mapping[str, Any]) -> Lead:
    return Lead.of_ratio(standing["speedup"], standing["speedup_interval"], "speed")


def _regret(test: Sequence[Menu], speeds: Mapping[str, Sequence[float]]) -> Chart:
    stride = math.ceil(len(test) / MAX_SHAPES)
    series = []
    for name, own in speeds.items():
        order = sorted(range(len(test)), key=own.__getitem__)[::stride]
        regrets = [round(100 * (1 - own[at]), 2) for at in order]
        labels = [named(test[at].problem) for at in order]
        series.append(Series(name, list(range(1, len(test) + 1, stride)), regrets, labels, "line"))
    note = (
        "The speed lost against each held-out shape's fastest config; lower is better. Hover for the shape."
    )
    return Chart("Regret by shape", "shapes, each heuristic's worst first", "regret, %", series, note=note)


def speedups(cases: Mapping[str, Sequence[float]]) -> Chart:
    count = max(map(len, cases.values()))
    series = [Series(name, list(range(1, len(own) + 1)), list(own)) for name, own in cases.items()]
    original = Series("original", [1, count], [1, 1], (), "steps")
    note = "In each, a rewrite and the original took turns in a process of their own."
    return Chart("Speed-up by comparison", "held-out comparison", "speed-up", [*series, original], note=note)
