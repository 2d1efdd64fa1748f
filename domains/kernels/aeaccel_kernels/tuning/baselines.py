"""What users do without a cost model, as programs fitted on the train shapes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from string import Template
from typing import Any

import numpy as np

from aeaccel import Program
from aeaccel_kernels.menus import Menu
from aeaccel_kernels.tuning.columns import is_numeric, is_stride, literal
from aeaccel_kernels.tuning.features import MAX_LABELS, PROGRAMS
from aeaccel_kernels.tuning.grid import Array
from aeaccel_kernels.tuning.program import FILE

DEPTH = 8
MIN_LEAF = 3
MAX_CONFIGS = 512
MAX_NEIGHBOURS = 10_000
KEPT = 32
"""How much of its order a neighbour keeps."""


def baselines(menus: Sequence[Menu]) -> dict[str, Program]:
    configs, regret = _regrets(menus)
    columns = {name: [menu.problem[name] for menu in menus] for name in menus[0].problem}
    strides = [name for name, seen in columns.items() if is_numeric(seen) and is_stride(name)]
    numbers = [name for name, seen in columns.items() if is_numeric(seen) and name not in strides]
    labels = [(name, 1) for name in strides] + [
        (name, value)
        for name, seen in columns.items()
        if not is_numeric(seen)
        for value, _ in Counter(seen).most_common(MAX_LABELS)
    ]
    # A kernel's time follows products of sizes, which cuts along single sizes approximate badly.
    sizes = [name for name in numbers if len(set(columns[name])) > 2][:4]
    products = [(name,) for name in numbers] + [*combinations(sizes, 2), *combinations(sizes, 3)]
    points = np.array(
        [
            [math.asinh(math.prod(menu.problem[name] for name in names)) for names in products]
            + [menu.problem[name] == value for name, value in labels]
            for menu in menus
        ],
        float,
    )
    facts = {"columns": list(menus[0].configs[0]), "configs": configs, "products": products, "labels": labels}

    def written(title: str, find: str, model: Any) -> Program:
        text = Template((PROGRAMS / "lookup.txt").read_text()).substitute(
            {name: literal(value) for name, value in {**facts, "model": model}.items()},
            title=title,
            find=(PROGRAMS / f"{find}.txt").read_text().strip(),
        )
        return Program.parse({FILE: text}, strict=False)

    weighted = regret * np.array([menu.weight for menu in menus])[:, None]
    some = slice(None, None, len(menus) // MAX_NEIGHBOURS + 1)
    known = [(p.round(3).tolist(), _order(r)[:KEPT]) for p, r in zip(points[some], regret[some], strict=True)]
    return {
        "best single config": written("One order for all shapes.", "tree", _tree(points, weighted, 0)),
        "nearest neighbour": written("The order on the nearest train shape.", "neighbour", known),
        "regret tree": written("A tree that minimises regret.", "tree", _tree(points, weighted, DEPTH)),
    }


def _regrets(menus: Sequence[Menu]) -> tuple[list[tuple[Any, ...]], Array]:
    """The most promising configs, and their log slowdown [problem, config].

    Where a config has no time, another is taken, so it counts as the one a quarter of the way down.
    """
    merit: dict[tuple[Any, ...], float] = {}
    rows = []
    for menu in menus:
        slowdown = np.log(np.divide(menu.times, min(menu.times))).tolist()
        rows.append(dict(zip((tuple(config.values()) for config in menu.configs), slowdown, strict=True)))
        for config, value in rows[-1].items():
            merit[config] = merit.get(config, 0) + math.exp(-10 * value)
    configs = sorted(merit, key=lambda config: -merit[config])[:MAX_CONFIGS]
    regret = np.empty((len(menus), len(configs)))
    for at, row in enumerate(rows):
        absent = sorted(row.values())[len(row) // 4] + 1e-6
        regret[at] = [row.get(config, absent) for config in configs]
    return configs, regret


def _order(regret: Array) -> list[int]:
    return [int(at) for at in np.argsort(regret, kind="stable")]


def _tree(points: Array, regret: Array, depth: int) -> Any:
    """A leaf is an order of configs. A node is (axis, cut, left, right), cut where it saves most regret."""
    total = regret.sum(0)
    least, split = total.min() - 1e-9, None
    for axis in range(points.shape[1] if depth and len(points) >= 2 * MIN_LEAF else 0):
        order = np.argsort(points[:, axis])
        values, left = points[order, axis], regret[order].cumsum(0)[:-1]
        loss = np.where(values[:-1] < values[1:], left.min(1) + (total - left).min(1), np.inf)
        at = MIN_LEAF - 1 + int(loss[MIN_LEAF - 1 : len(points) - MIN_LEAF].argmin())
        if loss[at] < least:
            least, split = loss[at], (axis, float(values[at] + values[at + 1]) / 2)
    if not split:
        return _order(total)
    low = points[:, split[0]] <= split[1]
    return (*split, *(_tree(points[side], regret[side], depth - 1) for side in (low, ~low)))
