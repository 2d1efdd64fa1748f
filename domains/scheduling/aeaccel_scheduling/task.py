"""The scheduling task. This module is light, so that `aeaccel tasks` can list it without numba."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from aeaccel import Stage, Task, complain, require_extra, split_names
from aeaccel_scheduling import baselines

if TYPE_CHECKING:
    from aeaccel_scheduling.sources import Setup

TRAIN, VALIDATION = 1_000_000, 2_000_000
"""The first seeds."""
CASES = 24


def scheduling(
    nodes: Path | list[Path] | None = None,
    pods: Path | list[Path] | None = None,
    trace: str | list[str] | None = None,
    load: float = 1.3,
    metric: str | None = None,
    resources: str | list[str] | None = None,
    hold_out: Annotated[float, Field(ge=0, lt=1)] | None = None,
    other_nodes: Path | None = None,
    start: str | None = None,
) -> Task:
    """Place pods on a cluster so that little capacity is stranded, starting from a published policy.

    `nodes` and `pods` are CSV files, and `trace` names published ones; several train together. With neither,
    the embedded trace is used. `metric` is `allocation` at a `load`, or `machines` needed. `hold_out` is the
    share of latest pods kept for the test, and `other_nodes` a fleet on which the winner is reported too.
    """
    chosen = prepare(nodes, pods, trace, load, metric, resources, hold_out)
    from aeaccel_scheduling import findings, harness, material
    from aeaccel_scheduling.evaluator import Case, check_length, evaluate, time_limit

    named, count = chosen.example.resources, len(chosen.sources)
    count *= max(3, -(-CASES // count))
    train, validation = (chosen.practice(range(first, first + count)) for first in (TRAIN, VALIDATION))
    test = [chosen.reported(source) for source in chosen.sources]
    known = baselines.applicable(named)
    for note in chosen.notes:
        complain(f"Note: {note}")
    elsewhere = findings.other_fleet(chosen, other_nodes, _names(resources))
    program = baselines.as_seed(
        start or ("sum_of_squares" if "sum_of_squares" in known else "best_fit"), named
    )
    return Task(
        program=program,
        stages=[
            Stage(check_length, cases=0),
            Stage(evaluate, cases=2, margin=0.5),
            Stage(evaluate, cases=8, margin=0.15),
            Stage(evaluate),
        ],
        name="scheduling",
        description=material.description(chosen, program, [source.seen(TRAIN) for source in chosen.sources]),
        train=[Case(experiment, steering=True) for experiment in train],
        # Feeding pods one at a time is 100 times slower, and once is enough to show that it changes nothing.
        validation=[Case(one, online=one is validation[0], steering=True) for one in validation],
        test=[Case(one, online=one is runs[0]) for runs in test for one in runs],
        conclude=partial(findings.conclude, test, elsewhere, all(s.is_split for s in chosen.sources)),
        baselines=known,
        terms=material.terms(train),
        imports=["math"],
        preload=[f"{harness.__name__}:warm"],
        inputs=[
            path.resolve() for path in (*(f for s in chosen.sources for f in s.files), *_paths(other_nodes))
        ],
        settings={
            "timeout": max(time_limit(one) for one in (train[0], *(runs[0] for runs in test))),
            "size_penalty": 0.0002,
            # A child costs seconds, so a run makes too few of them to fill islands.
            "strategy": "greedy",
            "finalists": 4,
            "proposers": ["blend", "constants", "model", "syntax"],
        },
    )


def prepare(
    nodes: Path | list[Path] | None = None,
    pods: Path | list[Path] | None = None,
    trace: str | list[str] | None = None,
    load: float = 1.3,
    metric: str | None = None,
    resources: str | list[str] | None = None,
    hold_out: float | None = 0.0,
) -> Setup:
    """Read the traces that these options name."""
    require_extra("scheduling", "numba")
    from aeaccel_scheduling.sources import setup

    return setup(_paths(nodes), _paths(pods), _names(trace), load, metric, _names(resources), hold_out)


def _paths(value: Path | list[Path] | None) -> list[Path]:
    return [Path(path) for path in (value if isinstance(value, list) else [value]) if path]


def _names(value: str | list[str] | None) -> list[str]:
    return [name.lower() for name in split_names(value)]
