"""The findings of a run, in words."""

from __future__ import annotations

import shlex
import statistics
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

Findings = Mapping[str, Any]

AXES = ("area", "delay", "power")
NAMES = {"adp": "area x delay"}


def summary_text(findings: Findings, library: str, folder: Path) -> str:
    original, best = findings["original"], findings["best"]
    lines = [
        f"On {library}: {findings['conditions']}.",
        f"The baseline is the best of {findings['baseline']}.",
        "",
    ]
    for name in ("original", "best") if findings["improved"] else ("original",):
        lines.append(f"{name:<9}{figures_line(findings[name])}, by recipe {findings[name]['recipe']}")
    lines.append("")
    if findings["improved"]:
        lines += _evidence(findings)
    else:
        lines.append("No proved rewrite was confirmed to beat the original, so best/ holds the original.")
        lines.append(f"Simulators at hand: {', '.join(findings['simulators_used']) or 'none'}")
    if not best["in_time"]:
        lines.append(
            f"The limit of {findings['max_delay']:g} ns is NOT met. This is the fastest design found."
        )
    lines += [f"Not simulated with {name}: {why}" for name, why in findings["simulators_left_out"].items()]
    lines += _second_opinions(original if findings["improved"] else None, best)
    front = f"pareto.csv ({len(findings['pareto'])} points)"
    return "\n".join(
        [
            *lines,
            f"Repeat with plain Yosys: cd {shlex.quote(str(folder / 'repeat/best'))} "
            "&& python -m aeaccel_rtl.yosys synthesise.ys",
            f"Also in {folder}: "
            + (f"changes.diff, {front}, pareto/ and proof/." if findings["improved"] else f"{front}."),
        ]
    )


def figures_line(found: Findings) -> str:
    return f"area {found['area']:.6g} um2, delay {found['delay']:.4g} ns, power {found['power']:.4g} mW"


def _evidence(findings: Findings) -> Iterator[str]:
    original, best, objective = findings["original"], findings["best"], findings["objective"]
    name = NAMES.get(objective, objective)
    if original["in_time"] and best["in_time"]:
        ours, theirs = best["reordered"], original["reordered"]
        yield (
            f"The {name} is {_change(best[objective], original[objective])} as written, and "
            f"{_change(statistics.fmean(ours), statistics.fmean(theirs))} in the mean of {len(ours)} "
            f"reorderings ({min(ours):.5g} to {max(ours):.5g}, "
            f"against {min(theirs):.5g} to {max(theirs):.5g})."
        )
    else:
        yield f"The original misses the limit. The delay is {_change(best['delay'], original['delay'])}."
    yield f"Proof: {findings['proof']['text']}"
    yield f"Mapped netlist: {findings['netlist']}"
    yield f"Simulated with: {findings['simulated'] or 'nothing'}"


def _second_opinions(original: Findings | None, best: Findings) -> Iterator[str]:
    """`original` is None if the best is the original."""
    if timed := best["opensta"]:
        kind = "slack" if "slack" in timed else "delay"
        beside = f" (the original: {original['opensta'][kind]:.4g})" if original else ""
        yield f"{timed['tool']}: {kind} {timed[kind]:.4g} ns{beside}"
    else:
        yield "Not timed again: OpenSTA is not installed."
    if best["own_synthesis"]:
        yield f"Your synthesis: {figures_line(best['own_synthesis'])}"
        if original:
            yield f"  the original: {figures_line(original['own_synthesis'])}"


def _change(new: float, old: float) -> str:
    return f"{abs(new / old - 1):.1%} {'lower' if new < old else 'higher'}"
