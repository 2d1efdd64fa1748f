"""An evolved search program in the report: how it did on each test shape, and the schemes that it found."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from aeaccel import Claim, Ending, Evaluation, Exhibit, Listing, Workbench
from aeaccel_tensor import formats, pictures
from aeaccel_tensor.evolution import keeping
from aeaccel_tensor.evolution.findings import Shapes
from aeaccel_tensor.verify import is_exact

Findings = Callable[[Mapping[str, Evaluation]], Mapping[str, Any]]

_FIGURES = {
    "exact": ("Seeds that end in an exact scheme", "It is the share of seeds that end in an exact scheme."),
    "seconds": ("Seconds to an exact scheme", "It is minus log2 of the seconds to an exact scheme."),
}


def conclude(findings: Findings, workbench: Workbench, ending: Ending) -> Mapping[str, Any]:
    """`keeping.conclude`, with the exhibit."""
    kept = keeping.conclude(workbench, ending)
    schemes = [(formats.read(ending.folder / path), path) for path in kept["schemes"] + kept["other_schemes"]]
    found = sorted((pair for pair in schemes if is_exact(pair[0])), key=lambda p: (p[0].shape, p[0].rank))
    found.sort(key=lambda pair: pair[1] in kept["other_schemes"])
    shapes: Shapes = findings(ending.tested)["shapes"] if ending.tested else {}
    tables, claims, meaning = [], [], ""
    if shapes:
        programs = next(iter(shapes.values()))
        figure = next(name for name in _FIGURES if name in programs["best"])
        title, meaning = _FIGURES[figure]
        rows: list[list[float | str]] = [
            [target, *(row[name][figure] for name in programs), row["best"]["seeds"]]
            for target, row in shapes.items()
        ]
        tables = [Listing(title, ["test shape and rank", *programs, "seeds tried"], rows)]
        claims = [Claim("measured", "The program's success, on cases that the search never saw.")]
    if found:
        claims.append(Claim("exact", f"Each scheme in the rank table was {pictures.EXACT}."))
    exhibit = Exhibit(
        "Ranks and factors",
        [*tables, *([pictures.rank_table(found)] if found else []), *pictures.factors(found)],
        claims,
        meaning=meaning,
        files={"schemes/": "the winner's exact schemes; others/ has other programs' and runs'"},
    )
    return {**kept, **exhibit.findings()}
