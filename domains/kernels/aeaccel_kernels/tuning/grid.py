"""Menus as arrays of features, computed by the very lines that a program would run."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aeaccel_kernels.device import H100
from aeaccel_kernels.menus import Menu
from aeaccel_kernels.tuning.features import Vocabulary, describe
from aeaccel_kernels.tuning.program import source

Array = NDArray[Any]
MAX_CONFIGS = 128
SM_COUNTS = range(8, 321)
NEAR, FAR, FAR_SHARE = 0.7, 3.5, 0.12
"""How many octaves an imagined size strays. Far ones keep the terms sound outside the table."""
MIN_TO_INFER = 100


@dataclass(frozen=True)
class Grid:
    """P problems by C configs by F features. Shorter menus are padded."""

    names: list[str]
    values: Array  # [P, C, F]
    regret: Array  # [P, C]: log2 of the time over the problem's best; infinite for padding
    weight: Array  # [P], with mean 1

    def take(self, problems: Array | slice) -> Grid:
        return Grid(self.names, self.values[problems], self.regret[problems], self.weight[problems])


def tabulate(vocabulary: Vocabulary, menus: Sequence[Menu], names: Sequence[str]) -> Grid:
    scope: dict[str, Any] = {}
    # The text is our own: a table's names and values are in it only as literals.
    exec(source(vocabulary, names, [f"yield [{', '.join(names)}]"]), scope)
    menus = [_thinned(menu) for menu in menus]
    shape = len(menus), max(len(menu.configs) for menu in menus)
    values, regret = np.zeros((*shape, len(names)), np.float32), np.full(shape, np.inf, np.float32)
    for at, menu in enumerate(menus):
        count = len(menu.configs)
        values[at, :count] = list(scope["costs"](menu.problem, menu.configs))
        values[at, count:] = values[at, 0]
        regret[at, :count] = np.log2(np.divide(menu.times, min(menu.times)))
    weight = np.array([menu.weight for menu in menus])
    return Grid(list(names), values, regret, (weight / weight.mean()).astype(np.float32))


def _thinned(menu: Menu) -> Menu:
    """Of a long menu, the fastest configs and an even spread of the rest."""
    if len(menu.configs) <= MAX_CONFIGS:
        return menu
    order, half = np.argsort(menu.times), MAX_CONFIGS // 2
    kept = [*order[:half], *order[np.linspace(half, len(order) - 1, half).astype(int)]]
    return replace(menu, configs=[menu.configs[at] for at in kept], times=[menu.times[at] for at in kept])


def informative(vocabulary: Vocabulary, menus: Sequence[Menu]) -> Grid:
    """The features that vary, less those that mirror an earlier one."""
    grid = tabulate(vocabulary, menus, [line.name for line in vocabulary.lines if line.feature])
    rows = grid.values[np.isfinite(grid.regret)]
    varied = np.flatnonzero(np.ptp(rows, axis=0) > 1e-6)
    alike = np.abs(np.atleast_2d(np.corrcoef(rows[:, varied].T))) > 1 - 1e-6 if len(varied) else np.eye(0)
    kept = varied[~np.tril(alike, -1).any(axis=1)]
    return replace(grid, names=[grid.names[at] for at in kept], values=grid.values[:, :, kept])


def imagined(vocabulary: Vocabulary, menus: Sequence[Menu], rng: np.random.Generator) -> Iterator[Menu]:
    """Endless problems near the menus' own, with their alignment. Their times are not their own."""
    while True:
        for at in rng.permutation(len(menus)):
            problem = dict(menus[at].problem)
            spread = FAR if rng.random() < FAR_SHARE else NEAR
            for column, (low, high) in vocabulary.sizes.items():
                old = problem[column]
                new = min(max(old * 2 ** rng.normal(0, spread), low), high)
                if old == int(old):
                    unit = math.gcd(int(old), 128)
                    new = unit * (max(1, round(new / unit)) if unit >= 16 else int(new / unit) | 1)
                problem[column] = new
            yield replace(menus[at], problem=problem)


def vocabulary_for(menus: Sequence[Menu], sms: int | None, shared_bytes: int | None) -> Vocabulary:
    """Device facts that the table does not state are inferred from its timings."""
    vocabulary = describe(menus, sms or H100.sms, shared_bytes or H100.shared_bytes)
    if any(line.name == "shared" and line.code.startswith("load *") for line in vocabulary.lines):
        most = float(np.max(tabulate(vocabulary, menus, ["shared"]).values))
        vocabulary = replace(vocabulary, most_shared=math.ceil(max(most, shared_bytes or 0)))
    if names := [line.name for line in vocabulary.lines if "BYTES" in line.uses]:
        firsts = [replace(menu, configs=menu.configs[:1], times=menu.times[:1]) for menu in menus]
        seen = tabulate(vocabulary, firsts, names).values[:, 0].T.astype(int).tolist()
        widths = {name: tuple(sorted(set(sizes))) for name, sizes in zip(names, seen, strict=True)}
        vocabulary = replace(vocabulary, widths=widths)
    if not sms and len(menus) >= MIN_TO_INFER and "tail" in vocabulary.names & vocabulary.per_config:
        vocabulary = replace(vocabulary, sms=_infer_sms(vocabulary, menus[:: len(menus) // 1000 + 1]))
    return vocabulary


def _infer_sms(vocabulary: Vocabulary, menus: Sequence[Menu]) -> int:
    """Time jumps where the tiles spill into another wave. Find the count that explains most of that."""
    smooth = [line.name for line in vocabulary.lines if line.feature and line.name in vocabulary.per_config]
    stepped = {"tail", "last", "turns", "resident", "active", "in_flight", "estimate", "latency"}
    grid = tabulate(vocabulary, menus, ["tiles", *(name for name in smooth if name not in stepped)])
    near = grid.regret < 1
    tiles = np.maximum(grid.values[:, :, 0].astype(float), 1)

    def centred(values: Array) -> Array:
        mean = np.where(near, values, 0).sum(1, keepdims=True) / near.sum(1, keepdims=True)
        return np.asarray(values - mean)[near]

    bends = [np.maximum(np.log2(tiles), knot) for knot in range(3, 12)]
    known = np.stack([centred(x) for x in (*bends, *np.moveaxis(grid.values[:, :, 1:], 2, 0))], 1)
    inverse = np.linalg.pinv(known)
    regret = centred(grid.regret)

    def explained(count: int) -> float:
        jumps = centred(np.log2(np.ceil(tiles / count)))
        jumps -= known @ (inverse @ jumps)
        return float(jumps @ regret / np.sqrt(jumps @ jumps + 1e-6))

    best = max(SM_COUNTS, key=explained)
    return best if explained(best) > 1.1 * explained(vocabulary.sms) else vocabulary.sms
