"""An evolved search program in the report: how it did on each test shape, and the schemes that it found."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from aeaccel import Chart, Claim, Ending, Evaluation, Exhibit, Series, Workbench
from aeaccel_tensor import formats, pictures
from aeaccel_tensor.evolution import keeping
from aeaccel_tensor.evolution.findings import Shapes
from aeaccel_tensor.verify import is_exact

Findings = Callable[[Mapping[str, Evaluation]], Mapping[str, Any]]

_FIGURES = {
    "exact": ("seeds that end in an exact scheme", "It is the share of seeds that end in an exact scheme."),
    "seconds": ("seconds to an exact scheme", "It is minus log2 of the seconds to an exact scheme."),
}


def conclude(findings: Findings, workbench: Workbench, ending: Ending) -> Mapping[str, Any]:
    """`keeping.conclude`, with the exhibit."""
    kept = keeping.conclude(workbench, ending)
    schemes = [(formats.read(ending.folder / path), path) for path in kept["schemes"]]
    found = sorted((pair for pair in schemes if is_exact(pair[0])), key=lambda p: (p[0].shape, p[0].rank))
    shapes: Shapes = findings(ending.tested)["shapes"] if ending.tested else {}
    charts, claims, meaning = [], [], ""
    if shapes:
        programs = next(iter(shapes.values()))
        figure = next(name for name in _FIGURES if name in programs["best"])
        title, meaning = _FIGURES[figure]
        bars = [
            Series(name, list(shapes), [row[name][figure] for row in shapes.values()], (), "bars")
            for name in reversed(programs)
        ]
        charts = [Chart("On the test shapes", "shape and rank", title, bars)]
        claims = [Claim("measured", "The program's success, on cases that the search never saw.")]
    if found:
        claims.append(Claim("exact", f"Each of the {len(found)} schemes listed below was {pictures.EXACT}."))
    exhibit = Exhibit(
        "Ranks and factors",
        [*charts, *([pictures.rank_table(found)] if found else []), *pictures.factors(found)],
        claims,
        meaning=meaning,
        files={"schemes/": "the exact schemes that were found"},
    )
    return {**kept, **exhibit.findings()}
