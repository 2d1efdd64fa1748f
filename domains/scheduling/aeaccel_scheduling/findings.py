"""The winner beside every baseline: on each trace, and on a fleet that the search never saw."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from aeaccel import CandidateError, Evaluation, InputError, table_text
from aeaccel_scheduling import baselines, pictures
from aeaccel_scheduling.allocation import Allocation
from aeaccel_scheduling.evaluator import Case, Experiment, evaluate, run, sandboxed, simulate
from aeaccel_scheduling.reading import read_trace
from aeaccel_scheduling.sources import Setup, Source
from aeaccel_scheduling.trace import GPU, has_gpus, kinds

if TYPE_CHECKING:
    from aeaccel import Chart, Ending, Workbench

Scores = dict[str, float]
OTHER_FLEET_RUNS = 3
CURVES = 4


@dataclass(frozen=True)
class Elsewhere:
    label: str
    runs: Sequence[Experiment]


def other_fleet(setup: Setup, nodes: Path | None, resources: Sequence[str]) -> Elsewhere | None:
    """The first trace's held-out pods on the user's other fleet, or on one of its commonest node alone."""
    trace, files = setup.example, setup.sources[0].files
    kind, first = kinds(trace.nodes)
    if nodes:
        if len(files) != 2:
            raise InputError("--other-nodes goes with your own pod list, or with one of Alibaba's")
        whole = read_trace(nodes, files[1], resources, timed=trace.times is not None)
        if [r.name for r in whole.resources] != [r.name for r in trace.resources]:
            raise InputError(f"{nodes} must have the same resources as {files[0]}")
        label, other = (
            nodes.name,
            setup.split(Source.of(replace(whole, name=f"{whole.name} on {nodes.name}"))),
        )
    elif len(first) > 1:
        shares = trace.nodes["total"][first, : len(trace.resources)] / np.maximum(1, trace.capacity)
        worth = shares[:, GPU] if has_gpus(trace.resources) else shares.sum(1)
        commonest = np.full(len(kind), first[np.argmax(np.bincount(kind) * worth)])
        label, other = "a uniform fleet", Source.of(replace(trace, nodes=trace.nodes[commonest]))
    else:
        return None
    try:  # Now, and not after the search.
        _ = setup.reported(other)[0].workload
    except InputError:
        if nodes:
            raise
        return None
    return Elsewhere(label, setup.reported(other)[:OTHER_FLEET_RUNS])


def mean_scores(results: Sequence[Evaluation]) -> Scores:
    """Excess machines are those of the totals, as FunSearch counts them."""
    names = dict.fromkeys(name for result in results for name in result.scores)
    means = {name: statistics.fmean(result.scores.get(name, 0.0) for result in results) for name in names}
    if "machines" in means:
        excess = 100 * (means["machines"] / means["volume_bound"] - 1)
        means |= {"score": -excess, "excess_machines_percent": excess}
    return means


def conclude(
    test: Sequence[Sequence[Experiment]],
    elsewhere: Elsewhere | None,
    apart: bool,
    workbench: Workbench,
    ending: Ending,
) -> Mapping[str, Any]:
    """The core keeps only the main score of each case, so with several traces the rest take another run."""
    candidate, known = workbench.candidate, baselines.applicable(test[0][0].trace.resources)

    def winner(runs: Sequence[Experiment]) -> Scores:
        results = []
        for experiment in runs:
            candidate.become(ending.best.source)
            results.append(evaluate(candidate, Case(experiment)))
        return mean_scores(results)

    def baseline(name: str, runs: Sequence[Experiment]) -> Scores:
        return mean_scores([simulate(known[name], Case(one)) for one in runs])

    def curve(experiment: Allocation, rival: str) -> Chart:
        candidate.become(ending.best.source)
        ours = run(ending.best.source, experiment, sandboxed(candidate))
        experiment.measure(ours)  # Which refuses placements that do not fit.
        return pictures.load_curve(experiment, {"best": ours, rival: run(known[rival], experiment)})

    rows, start, notes = [], 0, []
    curves: list[Chart] = []
    for runs in test:
        cases = slice(start, start := start + len(runs))
        rival = max(
            known,
            key=lambda name: sum(ending.tested[name].cases[cases]) if ending.tested[name].ok else -np.inf,
        )
        if len(test) == 1:
            ours, theirs = (mean_scores([ending.tested[name]]) for name in ("best", rival))
        else:
            ours, theirs = winner(runs), baseline(rival, runs)
        rows.append(_row(runs[0].trace.name, ours, {rival: theirs}))
        if isinstance(runs[0], Allocation) and len(curves) < CURVES:
            curves.append(curve(runs[0], rival))
    if elsewhere:
        label = f"{rows[0]['workload']} on {elsewhere.label}"
        try:
            rows.append(_row(label, winner(elsewhere.runs), {n: baseline(n, elsewhere.runs) for n in known}))
        except CandidateError as error:
            notes.append(f"The winner fails for {label}: {error.message}")
    notes += [
        f"{row['workload']}: {row['best']['pods_left_out']:.0f} pods fit no empty node, and are left out."
        for row in rows
        if "pods_left_out" in row["best"]
    ]
    text = "\n".join([_table(rows, test[0][0].metric), *notes])
    return {"workloads": rows, "text": text} | pictures.exhibit(test, rows, curves, notes, apart).findings()


def _row(label: str, ours: Scores, theirs: Mapping[str, Scores]) -> dict[str, Any]:
    rival = max(theirs, key=lambda name: theirs[name]["score"])
    return {"workload": label, "best": ours, "strongest_baseline": rival, "baseline": theirs[rival]}


def _table(rows: Sequence[Mapping[str, Any]], metric: str) -> str:
    def cell(scores: Scores) -> str:
        full = scores.get(f"{metric}_at_full_load")
        return f"{scores[metric]:.2f}" + ("" if full is None else f" ({full:.2f})")

    title = metric + (" (and at 100% load)" if f"{metric}_at_full_load" in rows[0]["best"] else "")
    body = [[r["workload"], cell(r["best"]), cell(r["baseline"]), r["strongest_baseline"]] for r in rows]
    return f"{title}, on held-out workloads:\n" + table_text([["", "best", "strongest baseline", ""], *body])
