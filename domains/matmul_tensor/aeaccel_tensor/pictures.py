"""Schemes in the report: the rank table and the factor matrices, for a campaign's folder or for a run."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aeaccel import Claim, Exhibit, Heatmap, Listing
from aeaccel_tensor.archive import RECORD, read_library
from aeaccel_tensor.known import ALPHAEVOLVE, BEST_KNOWN
from aeaccel_tensor.scheme import Ring, Scheme, name, ordered

MAX_ENTRIES = 700_000
"""In all the matrices of one report. The paper's 54 shapes fit, even at their naive ranks."""
EXACT = "checked against every Brent equation in exact arithmetic"

Found = tuple[Scheme, str]
"""A scheme, and where it came from."""


def of_campaign(folder: Path) -> Exhibit | None:
    """The entry point for `aeaccel report`. It reads what the campaign found, and verifies it again."""
    if not (folder / RECORD).is_file():
        return None
    library = read_library(folder)
    ring, shapes = library.ring, dict.fromkeys([*ALPHAEVOLVE, *library.finds])
    found = [(library.scheme(shape), library.method(shape)) for shape in shapes]
    gaps = [library.rank(shape) - rank for shape, rank in ALPHAEVOLVE.items()]
    known = sum(library.rank(shape) <= BEST_KNOWN[ring][shape] for shape in ALPHAEVOLVE)
    files = {"best/": "a scheme for each shape", "found/": "those that the search found itself"}
    return Exhibit(
        "Ranks and factors",
        [rank_table(found, ring), *factors(found)],
        [Claim("exact", f"Each scheme was {EXACT} over {ring} when this report was made.")],
        ["A rank mod 2 does not carry over to real numbers."] if ring is Ring.Z2 else [],
        meaning=f"a tensor campaign over {ring} · {library.seconds:,.0f} s",
        files={path: use for path, use in files.items() if (folder / path).is_dir()},
        headline=f"AlphaEvolve's rank or lower on {sum(gap <= 0 for gap in gaps)} of {len(gaps)} shapes "
        f"(lower on {sum(gap < 0 for gap in gaps)}), and the best known on {known}.",
    )


def rank_table(found: Sequence[Found], ring: Ring | None = None) -> Listing:
    """The best known ranks are those over `ring`, or by default over each scheme's own."""
    rows: list[list[int | str | None]] = []
    for scheme, source in found:
        key = ordered(scheme.shape)
        theirs, known = ALPHAEVOLVE.get(key), BEST_KNOWN[ring or scheme.ring].get(key)
        gap = "" if known is None else f"{scheme.rank - known:+}" if scheme.rank != known else "equal"
        rows.append([name(scheme.shape), scheme.rank, theirs, known, gap, str(scheme.ring), source])
    header = ["shape", "ours", "AlphaEvolve", "best known", "gap to it", "ring", "from"]
    return Listing("Ranks", header, rows, note="Scalar multiplications; fewer is better.")


def factors(found: Sequence[Found]) -> list[Heatmap]:
    maps: list[Heatmap] = []
    room = MAX_ENTRIES
    for scheme, _ in found:
        if (size := sum(factor.size for factor in scheme.factors)) <= room:
            room -= size
            maps.append(_factors(scheme, folded=bool(maps)))
    return maps


def _factors(scheme: Scheme, folded: bool) -> Heatmap:
    """U, V and W, one under the other. W is turned so that its rows are the entries of C."""
    parts = {"A": scheme.u, "B": scheme.v, "C": scheme.w.transpose(0, 2, 1)}
    rows = [f"{at}{i + 1},{j + 1}" for at, part in parts.items() for i, j in np.ndindex(part.shape[1:])]
    entries = [row for part in parts.values() for row in part.reshape(scheme.rank, -1).T.tolist()]
    whole = scheme.ring in (Ring.Z, Ring.Z2)
    return Heatmap(
        f"Factors of {name(scheme.shape)} in {scheme.rank} products, over {scheme.ring}",
        "product",
        "entry",
        [str(product + 1) for product in range(scheme.rank)],
        rows,
        entries if whole else [[round(float(x.real or x.imag), 3) for x in row] for row in entries],
        () if whole else [list(map(str, row)) for row in entries],
        signed=True,
        folded=folded,
        note="A column is one product: its sums of A and of B, and where it goes in C. Blue is positive.",
    )
