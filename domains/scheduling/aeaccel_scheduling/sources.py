"""From a user's options to traces, each with the part that a search may see and the part that it may not."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from aeaccel import InputError
from aeaccel_scheduling import published, synthetic
from aeaccel_scheduling.allocation import Allocation
from aeaccel_scheduling.datasets import ALIBABA_TRACES
from aeaccel_scheduling.evaluator import Experiment
from aeaccel_scheduling.machines import Machines
from aeaccel_scheduling.practice import is_remixed, practice_part
from aeaccel_scheduling.reading import read_trace
from aeaccel_scheduling.trace import Trace, has_gpus, kinds

ALLOCATION, MACHINES = METRICS = ("allocation", "machines")
NAMES = ("alibaba", "azure", *published.BINS, *ALIBABA_TRACES)
PAPER_SEEDS = range(42, 52)
"""Those of the FGD paper's runs."""
HELD_OUT = {ALLOCATION: 0.0, MACHINES: 0.3}
"""Seeds reshuffle the pods for allocation. For machines they would give the very same arrivals again."""
LONG = 100_000
"""A trace with more pods is run in fewer orders of the fleet."""


@dataclass(frozen=True)
class Source:
    seen: Callable[[int], Trace]
    """What a search may use, by a case's seed."""
    unseen: Sequence[Trace]
    """The instances that are reported."""
    files: Sequence[Path] = ()
    """Candidates may not read them, and a resumed run must find them unchanged."""
    is_split: bool = False
    """`seen` and `unseen` already share no pod."""

    @classmethod
    def of(cls, trace: Trace, *files: Path) -> Source:
        return cls(partial(_always, trace), [trace], files)

    def holding_out(self, share: float, at_random: bool = False) -> Source:
        """Keep the latest pods from the search, or random ones."""
        (trace,) = self.unseen
        order = np.random.default_rng(0).permutation(len(trace.pods)) if at_random else trace.order
        earlier, later = (np.sort(part) for part in np.split(order, [round((1 - share) * len(order))]))
        if not len(earlier) or not len(later):
            raise InputError(f"{trace.name} has too few pods to hold {share:.0%} of them out")
        return Source(partial(_always, trace.only(earlier)), [trace.only(later)], self.files, is_split=True)


def _always(trace: Trace, _seed: int) -> Trace:
    return trace


@dataclass(frozen=True)
class Setup:
    sources: Sequence[Source]
    metric: str
    load: float
    held_out: float = 0.0

    @property
    def example(self) -> Trace:
        return self.sources[0].unseen[0]

    @property
    def notes(self) -> list[str]:
        return [note for source in self.sources for note in source.unseen[0].notes]

    def split(self, source: Source) -> Source:
        """A list with no times may be sorted by size, so for machines its held-out pods are random."""
        at_random = self.metric == MACHINES and source.unseen[0].times is None
        return (
            source.holding_out(self.held_out, at_random) if self.held_out and not source.is_split else source
        )

    def experiment(self, trace: Trace, seed: int) -> Experiment:
        return Allocation(trace, seed, self.load) if self.metric == ALLOCATION else Machines(trace, seed)

    def reported(self, source: Source, seeds: Sequence[int] = ()) -> list[Experiment]:
        """For machines a seed only orders the fleet, so with one kind of node there is one run."""
        first, usual = source.unseen[0], PAPER_SEEDS
        if self.metric == MACHINES:
            usual = usual[: 1 if len(kinds(first.nodes)[1]) == 1 else 3 if len(first.pods) > LONG else None]
        return [self.experiment(trace, seed) for trace in source.unseen for seed in seeds or usual]

    def practice(self, seeds: range) -> list[Experiment]:
        """Cases for a search, from each source in turn."""
        count, cases = len(self.sources), []
        for index, seed in enumerate(seeds):
            trace = self.sources[index % count].seen(seed)
            if self.metric == MACHINES:
                trace = practice_part(trace, seed, is_remixed(seed, index // count, count))
            cases.append(self.experiment(trace, seed))
        return cases


def setup(
    nodes: Sequence[Path],
    pods: Sequence[Path],
    traces: Sequence[str],
    load: float,
    metric: str | None,
    resources: Sequence[str],
    hold_out: float | None = None,
) -> Setup:
    """`hold_out` is a share of pods; None means the metric's usual one."""
    if metric not in (None, *METRICS):
        raise InputError(f"no metric is named {metric!r}; choose from {', '.join(METRICS)}")
    timed = True if hold_out else None if metric is None else metric == MACHINES
    if traces and (nodes or pods or resources):
        raise InputError("give either a trace's name or your own node and pod lists, not both")
    if nodes or pods or resources:
        sources = [Source.of(read_trace(*pair, resources, timed), *pair) for pair in _pairs(nodes, pods)]
    else:
        sources = [_published(name, bool(timed)) for name in _names(traces)] or [
            Source.of(synthetic.generate())
        ]
    first, *others = (source.unseen[0] for source in sources)
    for other in others:
        ours, theirs = (", ".join(resource.name for resource in trace.resources) for trace in (first, other))
        if ours != theirs:
            raise InputError(f"{first.name} has {ours}, but {other.name} has {theirs}: no policy suits both")
    metric = metric or (ALLOCATION if has_gpus(first.resources) else MACHINES)
    if hold_out and any(source.is_split for source in sources):
        raise InputError("this trace has its own held-out part, so leave out --hold-out")
    whole = Setup(sources, metric, load, HELD_OUT[metric] if hold_out is None else hold_out)
    return replace(whole, sources=[whole.split(source) for source in sources])


def _pairs(nodes: Sequence[Path], pods: Sequence[Path]) -> list[tuple[Path, Path]]:
    if not nodes or not pods:
        raise InputError("give both a node list and a pod list, or neither for the embedded trace")
    if len(nodes) not in (1, len(pods)):
        raise InputError(f"there are {len(pods)} pod lists, so give one node list or {len(pods)}")
    return [(nodes[index % len(nodes)], path) for index, path in enumerate(pods)]


def _names(traces: Sequence[str]) -> list[str]:
    if unknown := [name for name in traces if name not in NAMES]:
        raise InputError(f"no trace is named {unknown[0]!r}; choose from {', '.join(NAMES)}")
    return list(
        dict.fromkeys(one for name in traces for one in (ALIBABA_TRACES if name == "alibaba" else [name]))
    )


def _published(name: str, timed: bool) -> Source:
    if name == "azure":
        return Source(partial(_always, published.azure("dev")), [published.azure("test")], is_split=True)
    if name in published.BINS:
        return Source(partial(published.bins_like, name), published.bins(name), [published.bins_file()], True)
    return Source.of(published.alibaba(name, timed), *published.alibaba_files(name))
