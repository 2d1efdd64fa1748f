"""What a run leaves beside `best/`: the diff, the proof, the Pareto front, and how to repeat the figures."""

from __future__ import annotations

import csv
import difflib
import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from aeaccel import Candidate, Ending, Record, Workbench
from aeaccel_rtl.checks import figures_json, library_text, save
from aeaccel_rtl.design import Design
from aeaccel_rtl.search.cascade import Cascade
from aeaccel_rtl.search.pictures import exhibit
from aeaccel_rtl.search.wording import AXES, summary_text
from aeaccel_rtl.synthesis import Recipe


def conclude(liberty: Path | None, workbench: Workbench, ending: Ending) -> Mapping[str, Any]:
    cascade, tools, folder = Cascade.of(workbench.task), workbench.candidate, ending.folder
    flow, improved = cascade.flow, ending.best.id != ending.seed.id
    checks = ending.tested["best"].insights
    findings: dict[str, Any] = {
        "improved": improved,
        "objective": flow.goal.objective,
        "max_delay": flow.goal.max_delay,
        "library": flow.library.name,
        "generic_library": flow.library.generic,
        "conditions": flow.conditions.text,
        "baseline": cascade.baseline.scope,
        "original": _account(cascade, tools, ending, "original", liberty),
        "best": _account(cascade, tools, ending, "best", liberty),
        "proof": None,
        "netlist": checks.get("netlist"),
        "simulated": checks.get("simulated"),
        "simulators_used": [cascade.signoff.cosimulation.simulators.names[s] for s in cascade.signoff.usable],
        "simulators_left_out": {name: why for name, why in cascade.signoff.obstacles.items() if why},
        "pareto": _front(cascade, tools, ending),
    }
    circuit = cascade.circuit(tools, ending.best.source)
    if improved:
        tools.begin_case()
        verdict = cascade.prover.prove(circuit, 4 * cascade.proof_seconds)
        findings["proof"] = verdict.to_json() | {"text": verdict.text}
        save(folder / "proof", cascade.prover.export(circuit, verdict))
    save(folder, {"changes.diff": _diff(cascade.original.circuit.design, circuit.design)})
    library = library_text(flow.library)
    shown = exhibit(findings, [figures_json(figures) for figures in cascade.baseline], library)
    return findings | {"text": summary_text(findings, library, folder)} | shown.findings()


def _account(
    cascade: Cascade, tools: Candidate, ending: Ending, name: str, liberty: Path | None
) -> dict[str, Any]:
    """One design's figures, with the files that repeat them."""
    record, tested = (
        (ending.best, ending.tested["best"]) if name == "best" else (ending.seed, ending.tested["seed"])
    )
    tools.begin_case()
    circuit, flow = cascade.circuit(tools, record.source), cascade.flow
    figures = flow.measure(tools, circuit, Recipe.parse(record.evaluation.insights["recipe"]))
    folder = ending.folder / "repeat" / name
    save(folder, {**circuit.design.files, **flow.script(circuit.design, figures.recipe)})
    save(folder, {"mapped/netlist.v": figures.netlist})
    if liberty:
        with suppress(OSError):  # The script names the file that it needs.
            (folder / flow.library.file_name).symlink_to(liberty)
    timed = cascade.signoff.retime(tools, circuit, figures)
    if timed:
        save(folder, {"mapped/opensta.txt": timed.pop("report")})
    own = cascade.signoff.command and cascade.signoff.own_figures(tools, circuit, figures)
    return figures_json(figures) | {
        "adp": figures.area * figures.delay,
        "in_time": flow.goal.met(figures),
        "reordered": [-score for score in tested.cases],
        "opensta": timed,
        "own_synthesis": {axis: getattr(own, axis) for axis in AXES} if own else None,
    }


def _front(cascade: Cascade, tools: Candidate, ending: Ending) -> list[dict[str, Any]]:
    """Of the rewrites, and of the original under every recipe that was tried."""

    def row(record: Record) -> dict[str, Any]:
        figures = {axis: -record.evaluation.scores[axis] for axis in AXES}
        return {"program": record.id, **figures, "recipe": record.evaluation.insights["recipe"]}

    rows = [{"program": ending.seed.id, **figures_json(figures)} for figures in cascade.baseline]
    rows += [row(record) for record in ending.front if record.id != ending.seed.id]
    front: list[dict[str, Any]] = []
    for new in sorted(rows, key=lambda found: [found[axis] for axis in AXES]):
        if not any(all(old[axis] <= new[axis] for axis in AXES) for old in front):
            front.append(new)
    table = io.StringIO()
    writer = csv.DictWriter(table, list(front[0]))
    writer.writeheader()
    writer.writerows(front)
    save(ending.folder, {"pareto.csv": table.getvalue()})
    for record in ending.front:
        if record.id != ending.seed.id and any(found["program"] == record.id for found in front):
            tools.begin_case()
            save(ending.folder / "pareto" / str(record.id), cascade.layout.ship(tools, record.source).files)
    return front


def _diff(old: Design, new: Design) -> str:
    """For `patch -p1`."""
    lines: list[str] = []
    for name, text in old.files.items():
        before, after = (io.StringIO(each, newline="\n").readlines() for each in (text, new.files[name]))
        lines += difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
