"""What a search is given to build with: the task's description, and terms chosen from the train pods."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aeaccel import Program
from aeaccel_scheduling.allocation import Allocation
from aeaccel_scheduling.census import census
from aeaccel_scheduling.evaluator import MAX_LINES, Experiment
from aeaccel_scheduling.sources import Setup
from aeaccel_scheduling.trace import ANY_MODEL, GPU, WHOLE, Integers, Rows, Trace, has_gpus

HERE = Path(__file__).parent
MAX_TERMS = 40
STEPS = 10
CLOSE = 25
"""Sizes of sharing pods within this many thousandths make one step of the curve."""
LEFTOVERS = (0.03, 0.1, 0.3)
GOALS = {
    "allocation": (
        "Pods never leave, and one is dropped only if it fits nowhere. They come until they have asked "
        "for {load:g} times the fleet's {resource}. Maximise the percentage of it that is then allocated. "
        "Whatever you fall behind FGD (or without GPUs, best fit) at 100% load is deducted."
    ),
    "machines": (
        "No pod is refused: if it fits on no open node, the next node opens. Pods may leave, but you are not "
        "told when. The score is minus the percentage by which the open nodes exceed the volume bound."
    ),
}


def description(setup: Setup, seed: Program, seen: Sequence[Trace]) -> str:
    resources, example = setup.example.resources, setup.reported(setup.sources[0])[0]
    scored = resources[example.resource].name if isinstance(example, Allocation) else ""
    goal = GOALS[setup.metric].format(load=setup.load, resource=scored)
    names = ", ".join(f"`{resource.name}`" for resource in resources)
    (source,) = seed.files.values()
    fixed = len(source.splitlines()) - sum(len(block.text.splitlines()) for block in seed.blocks)
    values = {"goal": goal, "resources": names, "lines": MAX_LINES, "room": MAX_LINES - fixed}
    parts = [(HERE / "description.md").read_text().format(**values)]
    if has_gpus(resources):
        parts.append((HERE / "description_gpu.md").read_text())
    return "\n".join([*parts, census(seen)])


def terms(train: Sequence[Experiment]) -> list[str]:
    resources = train[0].trace.resources
    names = [resource.name for resource in resources]
    if len(names) == 1:
        return [*_listed("one_resource", names), *_level_curves(names[0])]
    if not has_gpus(resources):
        offered = [*_listed("any"), "max(after.spare) - min(after.spare)", *_listed("each_resource", names)]
        return offered[:MAX_TERMS]
    shapes = np.concatenate([one.trace.shapes[one.trace.counts > 0] for one in train])
    counts = np.concatenate([one.trace.counts[one.trace.counts > 0] for one in train])
    steps = [f"device.left < {size / WHOLE} <= device.free" for size in _common_slices(shapes, counts)]
    wide = np.bincount(shapes["gpus"], counts * (shapes["gpus"] > 1) * shapes["gpus"])
    kept_whole = [f"after.idle_devices < {n} <= node.idle_devices" for n in np.argsort(-wide)[:2] if wide[n]]
    return [
        *_listed("gpu"),
        *(_listed("sharing") if steps else []),
        *steps,
        *(_listed("picky") if (shapes["models"] != ANY_MODEL).any() else []),
        *kept_whole,
        *_listed("each_resource", names[GPU + 1 :]),
    ][:MAX_TERMS]


def _listed(file: str, resources: Sequence[str] = ("",)) -> list[str]:
    """The weightier come first, each for every resource."""
    lines = (HERE / "terms" / f"{file}.txt").read_text().splitlines()
    return [line.format(r=name) for line in lines for name in resources]


def _common_slices(shapes: Rows, counts: Integers) -> list[int]:
    """What a leftover is worth steps up at each size that it can still take."""
    popularity = np.bincount(shapes["milli"], counts, WHOLE + 1)[:WHOLE]
    steps: list[int] = []
    for size in np.argsort(-popularity, kind="stable").tolist():
        if size and popularity[size] and len(steps) < STEPS:
            near = [step for step in steps if abs(step - size) <= CLOSE]
            steps = [*(step for step in steps if step not in near), min([size, *near])]
    return sorted(steps)


def _level_curves(name: str) -> list[str]:
    """Curves over what is left, each as a price for a node at that level and as a weight on its peers."""
    curves = [f"math.exp(-X.spare_{name} / {leftover})" for leftover in LEFTOVERS]
    potentials = [f"{weight} * {curve}" for curve in curves for weight in ("X.peers", "(X.peers > 0)")]
    potentials += ["1.0 * (X.peers > 0)", f"(X.peers > 0) * X.spare_{name}"]
    return [f"{form.replace('X', 'after')} - {form.replace('X', 'node')}" for form in potentials]
