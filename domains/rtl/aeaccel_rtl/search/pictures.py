"""An RTL run in the report: what was proved, and area against delay beside the Yosys recipes."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from typing import Any

from aeaccel import Chart, Claim, Exhibit, Lead, Listing, Series, mean_interval
from aeaccel_rtl.search.cascade import NETLIST_PROVED
from aeaccel_rtl.search.wording import AXES, NAMES, Findings

_FILES = {
    "changes.diff": "the change, for review",
    "proof/": "to check the proof again",
    "repeat/best/synthesise.ys": "repeats the figures with plain Yosys",
    "pareto.csv": "other trade-offs",
}


def exhibit(findings: Findings, recipes: Sequence[Findings], library: str) -> Exhibit:
    """`recipes` are the original's figures under each recipe that was tried."""
    objective: str = findings["objective"]
    name, improved = NAMES.get(objective, objective), findings["improved"]
    designs = {"original": findings["original"]} | ({"best": findings["best"]} if improved else {})
    rewrites = [row for row in findings["pareto"] if row["program"]]
    series = [
        _series("original, by Yosys recipe", recipes, "faint"),
        *([_series("rewrites on the front", rewrites, "points")] if rewrites else []),
        *(_series(label, [row], "star") for label, row in designs.items()),
    ]
    rows = [[label, *(row[axis] for axis in AXES), row["recipe"]] for label, row in designs.items()]
    note = f"Better is down and left. The baseline is the best of {findings['baseline']}."
    late = ", or far lower for a design that misses the limit" if findings["max_delay"] else ""
    return Exhibit(
        "Area and delay",
        [
            Chart("Area against delay", "delay, ns", "area, µm²", series, note=note),
            Listing("As written", ["", "area, µm²", "delay, ns", "power, mW", "recipe"], rows),
        ],
        list(_claims(findings, library)),
        list(_caveats(findings)),
        meaning=f"It is minus the {name}{late}. The seed is the original under its best Yosys recipes.",
        cases="reorderings of the gates",
        leads={"seed": _saving(findings, name)} if improved and findings["original"]["in_time"] else {},
        fronts=AXES,
        files=_FILES if improved else {},
    )


def _series(name: str, rows: Sequence[Findings], style: Any) -> Series:
    labels = [(f"#{row['program']}, " if "program" in row else "") + row["recipe"] for row in rows]
    return Series(name, [row["delay"] for row in rows], [row["area"] for row in rows], labels, style)


def _saving(findings: Findings, name: str) -> Lead:
    """The core's paired interval, as a share of the original's mean."""
    ours, theirs = findings["best"]["reordered"], findings["original"]["reordered"]
    whole = statistics.fmean(theirs) / 100
    savings = [(old - new) / whole for new, old in zip(ours, theirs, strict=True)]
    return Lead(*mean_interval(savings), f"% saved in {name}")


def _claims(findings: Findings, library: str) -> Iterator[Claim]:
    proof = findings["proof"]
    if proof and proof["status"] == "proved":
        assuming = "; ".join(proof["assumptions"]) or "nothing"
        yield Claim("proved", f"The rewrite equals the original ({proof['method']}), assuming {assuming}.")
    if findings["netlist"] == NETLIST_PROVED:
        yield Claim("proved", "The mapped netlist equals the rewrite.")
    if findings["simulated"]:
        yield Claim("tested", f"Simulated with {findings['simulated']}.")
    yield Claim("measured", f"After synthesis, before layout, on {library}: {findings['conditions']}.")


def _caveats(findings: Findings) -> Iterator[str]:
    proof = findings["proof"]
    if proof and proof["status"] != "proved":
        yield f"The search's proof did not repeat at the end, so treat it as unproved: {proof['text']}"
    if proof and findings["netlist"] != NETLIST_PROVED:
        yield f"The mapped netlist is not proved equal to the rewrite: {findings['netlist']}"
    if not findings["best"]["in_time"]:
        yield f"The limit of {findings['max_delay']:g} ns is not met. This is the fastest design found."
    if findings["generic_library"]:
        yield "The library is generic. Give your own with --liberty before you trust these figures."
    yield from (f"Not simulated with {name}: {why}" for name, why in findings["simulators_left_out"].items())
