"""The task of ranking configs, made from a table's menus."""

from __future__ import annotations

import hashlib
import math
import statistics
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from aeaccel import InputError, Program, Stage, Task
from aeaccel_kernels.menus import Menu, Menus
from aeaccel_kernels.tuning import PROPOSERS
from aeaccel_kernels.tuning.baselines import baselines
from aeaccel_kernels.tuning.description import BANDS, description
from aeaccel_kernels.tuning.evaluator import METRIC, Judge
from aeaccel_kernels.tuning.grid import vocabulary_for
from aeaccel_kernels.tuning.program import FILE, MAX_LINES, count_lines, program, seed_cost, without_markers

PACKAGE = Path(__file__).resolve().parents[1]
VALIDATION_SHARE = 0.1
MIN_VALIDATION = 15
"""Fewer shapes than this would choose by luck, and are better spent on training."""


def make_task(menus: Menus, heuristic: Path | None = None) -> Task:
    """`heuristic` is the user's own file with a `rank`. It becomes the seed program and a baseline."""
    known = [menu for menu in menus.menus if menu.split == "train"]
    if not known:
        raise InputError(f"{menus.path}: no shape is in the train split, so there is nothing to learn from")
    train, validation = hold_out(known)
    vocabulary = vocabulary_for(known, _fact(menus, "sm_count"), _fact(menus, "shared_bytes"))
    others = baselines(known)
    seed = program(vocabulary, seed_cost(vocabulary))
    if heuristic:
        seed = others["your heuristic"] = _read(heuristic)
    table = menus.path.resolve()
    given = frozenset(each.key for each in (seed, *others.values()))
    max_lines = max(MAX_LINES, count_lines(seed) + 50 * bool(heuristic))
    times = sorted(min(menu.times) for menu in train)
    bands = [times[len(times) * at // BANDS] for at in range(1, BANDS)]
    return Task(
        program=seed,
        stages=[Stage(Judge(vocabulary, given, max_lines, bands))],
        name="tiling",
        description=description(menus, train, max_lines),
        metric=METRIC,
        train=train,
        validation=validation,
        test=[menu for menu in menus.menus if menu.split == "test"],
        aggregate=geometric_mean,
        weigh=attrgetter("weight"),
        baselines=others,
        imports=["functools", "math"],
        inputs=[table],
        # An embedded table lies among the libraries, which must then be hidden with it.
        sealed=table.is_relative_to(PACKAGE),
        preload=["functools", "math"],
        # Validation is too small to tell close finalists apart, so it only decides against the seed.
        # A run makes too few children to fill islands.
        settings={"proposers": PROPOSERS, "finalists": 1, "strategy": "greedy"},
    )


def _fact(menus: Menus, name: str) -> int | None:
    """None if nothing says what the device is, so that the loader could only guess."""
    return None if name in menus.guessed else menus.device.get(name)


def geometric_mean(values: Sequence[float], weights: Sequence[float] | None = None) -> float:
    return math.exp(statistics.fmean([math.log(value) for value in values], weights))


def hold_out(menus: Sequence[Menu]) -> tuple[list[Menu], list[Menu]]:
    """Train and validation cases. Whole families go to validation, in the order of their hashes."""
    sizes, held = Counter(menu.family for menu in menus), set()
    room = VALIDATION_SHARE * len(menus)
    for family in sorted(sizes, key=lambda name: hashlib.sha256(f"validation {name}".encode()).digest()):
        if sizes[family] <= room:
            room -= sizes[family]
            held.add(family)
    if sum(sizes[family] for family in held) < MIN_VALIDATION:
        return list(menus), []
    return [m for m in menus if m.family not in held], [m for m in menus if m.family in held]


def _read(path: Path) -> Program:
    """The whole file is one block, whatever markers it has, so that any part of it can be replaced."""
    text = Program.read(path.parent, [path.name], strict=False).files[path.name]
    return Program.parse({FILE: without_markers(text)}, strict=False)
