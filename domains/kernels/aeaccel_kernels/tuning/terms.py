"""Evolves the terms of a cost towards a grid's times.

The loss has two parts: the cross-entropy between the soft minima of the grid's times and of the cost, which
orders a menu, and the expected slowdown of the cost's choice, which is the score made smooth. Each generation
takes a quadratic model of it, breeds terms, keeps those that lower it most for their lines, and moves the
weights by a Newton step.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from aeaccel_kernels.tuning.grid import Array, Grid
from aeaccel_kernels.tuning.program import ABOVE, BELOW, IF_ABOVE, IF_BELOW, LINEAR, Cost, Factor, Term
from aeaccel_kernels.tuning.teacher import softmin

TEMPERATURES = (0.05, 0.25)
CONTENDERS = 12
"""Only so many configs of a problem, those that either side thinks fastest, count in a generation."""
MAX_FACTORS = 3
PARENTS = 40
CHOICES = 250
CHILDREN = 3
ADDED = 8
RIDGE = 1e-4
TAME = 1e-4
MIN_GAIN = 1e-5
SHARP = 0.03
REGRET = 4
"""The weight of the expected slowdown, when a config is drawn at the temperature `SHARP`."""


def product(term: Term, columns: dict[str, Array]) -> Array:
    result = None
    for name, kind, knot in term:
        offset: Array = columns[name] - knot if kind in (LINEAR, ABOVE, IF_ABOVE) else knot - columns[name]
        if kind != LINEAR:
            offset = np.maximum(offset, 0, out=offset) if kind in (ABOVE, BELOW) else offset > 0
        result = offset if result is None else result * offset
    return np.asarray(result, np.float32)


def predict(cost: Cost, columns: dict[str, Array], shape: tuple[int, ...]) -> Array:
    total = np.zeros(shape, np.float32)
    for term, weight in cost.items():
        total += weight * product(term, columns)
    return total


def slowdown(cost: Cost, grid: Grid) -> float:
    """The mean log2 slowdown of the configs that cost least."""
    ours = np.where(np.isfinite(grid.regret), predict(cost, columns_of(grid), grid.regret.shape), np.inf)
    return float(np.average(grid.regret[np.arange(len(ours)), ours.argmin(1)], weights=grid.weight))


def columns_of(grid: Grid) -> dict[str, Array]:
    return dict(zip(grid.names, np.ascontiguousarray(np.moveaxis(grid.values, 2, 0)), strict=True))


def factors_of(name: str, values: Array) -> list[Factor]:
    """Knots are short numbers at quantiles. Those of a step lie between the feature's levels."""
    levels = np.unique(values.round(4)).astype(float)
    if len(levels) > 12:
        digits = 1 if np.ptp(levels) > 3 else 2
        knots = cuts = (
            np.quantile(values, [0.02, *np.linspace(0.08, 0.92, 11), 0.98]).astype(float).round(digits)
        )
        cuts = np.round(cuts + 0.5 * 10.0**-digits, digits + 1)
    else:
        knots, cuts = levels.round(2), ((levels[1:] + levels[:-1]) / 2).round(3)
    kinds = [(kind, cuts) for kind in (IF_ABOVE, IF_BELOW)]
    if len(levels) > 2:
        middle = [round(float(np.median(values)), 1)]
        kinds += [(LINEAR, middle), (ABOVE, knots[knots < levels[-1]]), (BELOW, knots[knots > levels[0]])]
    return [Factor(name, kind, knot) for kind, at in kinds for knot in sorted(set(map(float, at)))]


class Breeder:
    """`spare(terms)` is how many more lines their program could have; negative if it is too long."""

    def __init__(self, grid: Grid, spare: Callable[[Sequence[Term]], int], rng: np.random.Generator) -> None:
        self._grid, self._spare, self._rng = grid, spare, rng
        self._columns = columns_of(grid)
        near = grid.regret < 1
        self._factors = {name: factors_of(name, values[near]) for name, values in self._columns.items()}

    def step(self, cost: Cost, *, breed: bool = True) -> Cost:
        model = _Quadratic(self._grid, self._columns, cost)
        terms = list(dict.fromkeys([*cost, *(self._children(list(cost), model) if breed else ())]))
        if not terms:
            return cost
        gram, pull, scale = model.system(terms)
        kept = _forward(gram, pull, len(cost)) if breed else list(range(len(terms)))
        kept = self._backward(gram, pull, kept, terms)
        weights = np.linalg.solve(gram[np.ix_(kept, kept)], pull[kept]) / scale[kept]
        return {terms[at]: float(weight) for at, weight in zip(kept, weights, strict=True)}

    def _children(self, terms: list[Term], model: _Quadratic) -> list[Term]:
        """Parents grow the factor that best follows the residual. Others move a knot or lose a factor."""
        rng, mutants = self._rng, []
        parents: dict[Term, None] = {(): None}
        pool = [factor for factors in self._factors.values() for factor in factors]
        if not pool:
            return []
        for _ in range(PARENTS):
            term = terms[rng.integers(len(terms))] if terms else ()
            if not term or rng.random() < 0.15:
                parents[(pool[rng.integers(len(pool))],)] = None
                continue
            at = int(rng.integers(len(term)))
            rest = term[:at] + term[at + 1 :]
            parents[term if len(term) < MAX_FACTORS and rng.random() < 0.6 else rest] = None
            others = self._factors.get(term[at].feature, [])
            near = sorted(others, key=lambda other: abs(other.knot - term[at].knot))[:12]
            mutants += [rest, *((*rest, near[i]) for i in rng.permutation(len(near))[:1])]
        choices = [pool[at] for at in rng.permutation(len(pool))[:CHOICES]]
        best = np.argsort(-model.promise(list(parents), choices), axis=1)[:, :CHILDREN]
        mutants += [(*parent, choices[at]) for parent, row in zip(parents, best, strict=True) for at in row]
        return [tuple(sorted(term)) for term in mutants if 0 < len(term) == len({f.feature for f in term})]

    def _backward(self, gram: Array, pull: Array, kept: list[int], terms: list[Term]) -> list[int]:
        """Drop what does least for its lines until the program fits. Terms share a feature's line."""
        while kept:
            inverse = np.linalg.inv(gram[np.ix_(kept, kept)])
            worth = (inverse @ pull[kept]) ** 2 / np.diag(inverse)
            if self._spare([terms[at] for at in kept]) >= 0 and worth.min() > MIN_GAIN:
                break
            names = [{factor.feature for factor in terms[at]} for at in kept]
            users = Counter(name for each in names for name in each)
            lines = [1 + sum(1 / users[name] ** 2 for name in each) for each in names]
            del kept[int(np.argmin(worth / lines))]
        return kept


class _Quadratic:
    """The loss near `cost`, as weighted least squares over each problem's contenders [P, L]."""

    def __init__(self, grid: Grid, columns: dict[str, Array], cost: Cost) -> None:
        padding = np.where(np.isfinite(grid.regret), 0, np.inf).astype(np.float32)
        ours = predict(cost, columns, grid.regret.shape) + padding
        ours -= ours.min(1, keepdims=True)
        chosen = np.argsort(np.minimum(ours, grid.regret), axis=1)[:, :CONTENDERS]
        flat = chosen + np.arange(len(chosen))[:, None] * ours.shape[1]
        ours, theirs = ours.take(flat), grid.regret.take(flat)
        self._columns = {name: values.take(flat) for name, values in columns.items()}
        chances = [(softmin(ours, t), softmin(theirs, t), t) for t in TEMPERATURES]
        share = grid.weight[:, None] / len(flat)
        self._slope = share * sum(p - q for p, q, _ in chances)
        # Curvature from both sides' chances bounds the step where they disagree.
        self._curvature = share * sum((p + q) / (2 * t) for p, q, t in chances) + np.float32(1e-16)
        chance, lost = softmin(ours, SHARP), np.minimum(theirs, 1)
        excess = chance * (lost - (chance * lost).sum(1, keepdims=True))
        self._slope += share * REGRET * excess / SHARP
        self._curvature += share * REGRET * np.abs(excess) / SHARP**2
        self._now = np.where(np.isfinite(ours), ours, 0)

    def promise(self, parents: list[Term], choices: list[Factor]) -> Array:
        """Roughly what each parent times each factor would gain on its own."""
        ones = np.ones_like(self._slope)
        left = np.stack([product(term, self._columns) if term else ones for term in parents])
        right = np.stack([product((factor,), self._columns).ravel() for factor in choices])
        along = (left * self._slope).reshape(len(left), -1) @ right.T
        size = (left**2 * self._curvature).reshape(len(left), -1) @ np.square(right, out=right).T
        return np.asarray(along**2 / (size + 1e-9))

    def system(self, terms: list[Term]) -> tuple[Array, Array, Array]:
        """The normal equations in standardised terms, with ridge, and the terms' scales."""
        basis = np.stack([*(product(term, self._columns) for term in terms), self._now])
        weights = self._curvature / self._curvature.sum(1, keepdims=True)
        basis -= np.einsum("tpl,pl->tp", basis, weights)[:, :, None]
        rows = basis.reshape(len(basis), -1)
        reach = np.maximum(rows[:-1].max(1), -rows[:-1].min(1)).astype(float)
        slope = (rows[:-1] @ self._slope.ravel()).astype(float)
        rows *= np.sqrt(self._curvature).ravel()
        moments = (rows @ rows.T).astype(float)
        # Ridge on the largest effect that a term has anywhere keeps it tame where the data are thin.
        gram = moments[:-1, :-1] + np.diag(TAME * (reach**2 + 0.01))
        scale = np.sqrt(np.diag(gram))
        gram = gram / np.outer(scale, scale) + RIDGE * np.eye(len(terms))
        return gram, (moments[:-1, -1] + slope) / scale, scale


def _forward(gram: Array, pull: Array, start: int) -> list[int]:
    """The first `start` terms, then greedily those that add most to them."""
    gram, pull, kept = gram.copy(), pull.copy(), list[int]()
    for count in range(min(start + ADDED, len(pull))):
        gain = pull**2 / np.maximum(np.diag(gram), RIDGE / 2)
        gain[kept] = -1
        at = count if count < start else int(gain.argmax())
        kept.append(at)
        column = gram[:, at] / gram[at, at]
        pull -= column * pull[at]
        gram -= np.outer(column, gram[at])
    return kept
