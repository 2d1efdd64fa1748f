"""Pictures of the search: progress, Pareto fronts, and islands."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from aeaccel.report.exhibit import AnyPicture, Chart, Heatmap, Listing, Row, Series
from aeaccel.report.history import History, Result, thinned
from aeaccel.report.wording import figure
from aeaccel.task.evaluation import bounded

MAX_POINTS = 3000
MAX_FRONTS = 5
MAX_ROWS = 20
MAX_BINS = 16
MAX_MAPS = 8

Point = tuple[float, float, Result]


def progress(history: History, seconds: float) -> Iterator[AnyPicture]:
    if not history.rivals:
        return
    seconds = max(seconds, history.results[-1].at)
    unit, name = (1, "seconds") if seconds < 600 else (60, "minutes") if seconds < 14400 else (3600, "hours")
    points = [(result.at / unit, score, result) for result, score in history.rivals]
    records = _rising(points)
    line = _series(
        "best so far", [*thinned(records, MAX_POINTS), (seconds / unit, *records[-1][1:])], "steps"
    )
    by_proposer = defaultdict(list)
    for point in thinned(points, MAX_POINTS):
        by_proposer[point[2].proposer].append(point)
    others = [_series(proposer, own, "points") for proposer, own in by_proposer.items() if proposer != "seed"]
    note, view = "Scores on train. ", _view(points)
    if len(points) < len(history.results):
        note += (
            f"Only the {len(points):,} of {len(history.results):,} that went furthest through the cascade "
        )
        note += "compare. "
    note += _omissions(len(points), MAX_POINTS, view)
    series = [*others, line, *_landmarks(history, points)]
    yield Chart("Score over time", name, history.metric, series, y_range=view, note=note)


def fronts(history: History, metrics: Sequence[str] | None) -> Iterator[AnyPicture]:
    """The main metric against size and against each other metric that says something else."""
    rivals = history.rivals
    if len(rivals) < 2:
        return
    seen = [[score for _, score in rivals]]
    axes: dict[str, Sequence[float | None]] = {}
    for metric in rivals[-1][0].scores if metrics is None else metrics:
        values = [result.scores.get(metric) for result, _ in rivals]
        if len(axes) < MAX_FRONTS and values not in (*seen, *axes.values()) and len(set(values)) > 1:
            axes[metric] = values
    members: dict[int, tuple[Result, float]] = {}
    sizes = [result.size for result, _ in rivals]
    planes = [("size in tokens", sizes, -1), *((*axis, 1) for axis in axes.items())]
    for at, (title, column, sign) in enumerate(planes):
        points = [(x, y, result) for x, (result, y) in zip(column, rivals, strict=True) if x is not None]
        front = _rising(sorted(points, key=lambda point: (-sign * point[0], -point[1])))
        members |= {result.id: (result, y) for _, y, result in front}
        series = [
            _series("programs", thinned(points, MAX_POINTS // 3), "faint"),
            _series("front", thinned(front, MAX_POINTS // 6), "line"),
            *_landmarks(history, points),
        ]
        note = "The search counts higher as better on both axes. " if sign > 0 else "Better is up and left. "
        note += _omissions(len(points), MAX_POINTS // 3, view := _view(points))
        name, folded = f"{history.metric} against {title}", at > 1
        yield Chart(name, title, history.metric, series, y_range=view, note=note, folded=folded)
    chosen = thinned(sorted(members.values(), key=lambda pair: -pair[1]), MAX_ROWS)
    rows = [[f"#{r.id}", r.author, score, *map(r.scores.get, axes), r.size] for r, score in chosen]
    header = ["program", "by", history.metric, *axes, "size"]
    yield Listing(f"Programs on these fronts ({len(rows)} of {len(members):,})", header, rows, folded=True)


def islands(history: History, settings: Mapping[str, Any]) -> Iterator[AnyPicture]:
    """A cell shows the best program born on its island. The cuts are those of the whole run."""
    if not history.rivals:
        return
    population, strategy = settings.get("population", {}), settings.get("strategy", "islands")
    homes = defaultdict(list)
    for result, score in history.rivals:
        homes[result.island].append((result, score))
    named = population.get("features")
    named = ["size", *history.rivals[0][0].features] if named is None else named
    cuts = {name: _cuts(history, name, min(population.get("bins", 8), MAX_BINS)) for name in named[:3]}
    cuts = {name: edges for name, edges in cuts.items() if edges}
    owners = {island: _owners(homes[island], cuts) for island in sorted(homes)}
    bests = {island: max(homes[island], key=lambda pair: pair[1]) for island in owners}
    rows: list[Row] = [
        [str(at), len(homes[at]), len(owners[at]), f"#{r.id}", score] for at, (r, score) in bests.items()
    ]
    note = "Sound programs by the island of their birth. Cells are cut at quantiles of the whole run."
    note += "" if strategy == "islands" else f" This run's strategy was {strategy}, which uses no cells."
    header = ["island", "programs", "cells filled", "best", history.metric]
    yield Listing("Best on each island", header, rows[: 5 * MAX_ROWS], note=note)
    names = [name for name in cuts if len(cuts[name]) > 1 and strategy == "islands"]
    if len(names) == 1:
        lines = (_owners(homes[island], {names[0]: cuts[names[0]]}) for island in owners)
        merged = {(*cell, row): pair for row, own in enumerate(lines) for cell, pair in own.items()}
        yield _map("Best in each cell", names[0], "island", cuts[names[0]], list(map(str, owners)), merged)
    elif names:
        x, y = names[-2:]
        for island in list(owners)[:MAX_MAPS]:
            flat = _owners(homes[island], {x: cuts[x], y: cuts[y]})
            yield _map(f"Island {island}: best in each cell", x, y, cuts[x], _bands(cuts[y]), flat)


Owners = dict[tuple[int, ...], tuple[Result, float]]


def _feature(result: Result, name: str) -> float | None:
    built_in = result.size if name == "size" else result.score if name == "score" else None
    return result.features.get(name, result.scores.get(name, built_in))


def _cuts(history: History, name: str, bins: int) -> list[float]:
    """The lowest value of each band."""
    values = sorted({value for r, _ in history.rivals if (value := _feature(r, name)) is not None})
    return sorted({values[len(values) * step // bins] for step in range(bins) if values})


def _bands(cuts: Sequence[float]) -> list[str]:
    return [f"≥ {figure(cut)}" for cut in cuts]


def _owners(members: Sequence[tuple[Result, float]], cuts: Mapping[str, Sequence[float]]) -> Owners:
    owners: Owners = {}
    for result, score in members:
        cell = tuple(
            -1 if (value := _feature(result, name)) is None else bisect.bisect_right(edges, value) - 1
            for name, edges in cuts.items()
        )
        if cell not in owners or score > owners[cell][1]:
            owners[cell] = result, score
    return owners


def _map(title: str, x: str, y: str, cuts: Sequence[float], rows: list[str], owners: Owners) -> Heatmap:
    grid = [[owners.get((column, row)) for column in range(len(cuts))] for row in range(len(rows))]
    cells = [[pair and pair[1] for pair in line] for line in grid]
    labels = [[f"#{pair[0].id}: {figure(pair[1])}" if pair else "" for pair in line] for line in grid]
    return Heatmap(title, x, y, _bands(cuts), rows, cells, labels, note="The score on train; blank if empty.")


def _rising(points: Sequence[Point]) -> list[Point]:
    """Those that are higher than all before them."""
    kept: list[Point] = []
    for point in points:
        if not kept or point[1] > kept[-1][1]:
            kept.append(point)
    return kept


def _series(name: str, points: Sequence[Point], style: Any) -> Series:
    xs = [bounded(float(f"{x:.7g}")) for x, _, _ in points]
    ys = [bounded(float(f"{y:.10g}")) for _, y, _ in points]
    return Series(name, xs, ys, [f"#{result.id}" for _, _, result in points], style)


def _landmarks(history: History, points: Sequence[Point]) -> list[Series]:
    found = {name: [p for p in points if p[2].id == id] for name, id in history.landmarks.items()}
    return [_series(name, own, "star") for name, own in found.items() if own]


def _view(points: Sequence[Point]) -> tuple[float, float] | None:
    """A few dreadful scores would flatten the rest, so the view ends a little below the first."""
    if not points:
        return None
    scores = sorted(point[1] for point in points)
    first, top = points[0][1], scores[-1]
    bottom = first - (top - first) if top > first else scores[len(scores) // 2]
    if not scores[0] < bottom < top:
        return None
    margin = (top - bottom) / 20
    return bounded(scores[bisect.bisect_left(scores, bottom)] - margin), bounded(top + margin)


def _omissions(count: int, limit: int, view: tuple[float, float] | None) -> str:
    sampled = f"{limit:,} evenly spread ones are drawn. " if count > limit else ""
    return sampled + ("Double-click to see the lowest too." if view else "")
