"""Moves between structures."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

from aeaccel_rtl.rewrite.arithmetic import prefix
from aeaccel_rtl.rewrite.arithmetic.adder import PROPAGATE
from aeaccel_rtl.rewrite.arithmetic.booth import SELECTORS
from aeaccel_rtl.rewrite.arithmetic.cells import FULL_ADDERS
from aeaccel_rtl.rewrite.arithmetic.genome import Genome
from aeaccel_rtl.rewrite.arithmetic.problem import Problem
from aeaccel_rtl.rewrite.arithmetic.structure import Structure, construct
from aeaccel_rtl.rewrite.arithmetic.tree import ODD
from aeaccel_rtl.rewrite.arithmetic.upper import UPPER
from aeaccel_rtl.rewrite.site import Genes

Move = Callable[[Genes, Structure, random.Random], Genes]
_TRIES = 12

_CHOICES: dict[str, Sequence[Any]] = {
    "selector": ("and", *SELECTORS),
    "fold": (0, 1, 2),
    "plain_rows": (0, 1, 2, 3, 4),
    "swap": (False, True),
    "share": (False, True),
    "full_adder": FULL_ADDERS,
    "odd": ODD,
    "pairing": (0.0, 0.3, 0.7, 1.5, 4.0, 99.0),
    "reach": (0.0, 0.5, 1.0),
    "upper": UPPER,
    "upper_later": (0, 1, 2),
    "propagate": PROPAGATE,
    "shared_xor": (False, True),
    "select": (0, 1, 2, 4, 8),
    "seed": range(1000),
}
_DRASTIC = ("selector", "fold", "plain_rows", "upper", "select")
"""The first structures mostly have these right."""
_SCALES = {
    "row_time": (1.0, 5.0),
    "slow_pin": (0.3, 1.5),
    "carry_time": (0.3, 1.5),
    "price": (0.003, 3.0),
    "upper_price": (0.003, 3.0),
    "node_time": (0.3, 1.2),
    "load": (0.03, 0.5),
    "tail": (0.3, 5.0),
}
_REPLAN = {
    "spans": {
        "selector",
        "plain_rows",
        "ripple",
        "upper_later",
        "price",
        "node_time",
        "load",
        "tail",
        "seed",
    },
    "upper_spans": {"upper", "upper_later", "upper_price"},
}
"""The genes that matter only to the planner of a prefix graph, or that change its inputs a great deal."""


def mutate(problem: Problem, genes: Genes, rng: random.Random) -> Genes:
    """Most moves change one column, row or prefix node. A move that changes no gate is drawn again."""
    before = construct(problem, genes)
    # Fixing the graphs lets a child inherit them, where a new plan would differ all over.
    fixed = {
        **genes,
        **{gene: prefix.to_spans(graph) for gene, (graph, _) in before.adder.graphs.items()},
    }
    for _ in range(_TRIES):
        child: Genes = fixed
        for move in rng.choices(list(_MOVES), list(_MOVES.values()), k=rng.choice((1, 1, 1, 2))):
            child = move(child, before, rng)
        if _gates(construct(problem, child)) != _gates(before):
            break
    return child


def _gates(built: Structure) -> object:
    """All that a mapper can tell apart. The order of a cell's two slow inputs is not."""
    tree = [(kind, set(inputs[:2]), inputs[2:]) for kind, inputs in built.tree.gates]
    addends = list(map(set, zip(built.addends.a, built.addends.b, strict=True)))
    return tree, addends, built.adder.gates.gates


def _with(genes: Genes, gene: str, value: object) -> Genes:
    kept = {name: old for name, old in genes.items() if gene not in _REPLAN.get(name, ())}
    return {**kept, gene: value}


def _with_exception(genes: Genes, group: str, number: int, gene: str, value: object) -> Genes:
    known = genes.get(group, {})
    return {**genes, group: {**known, str(number): {**known.get(str(number), {}), gene: value}}}


def _choose(genes: Genes, built: Structure, rng: random.Random) -> Genes:
    gene = rng.choices(list(_CHOICES), [0.3 if gene in _DRASTIC else 1 for gene in _CHOICES])[0]
    return _with(genes, gene, rng.choice(_CHOICES[gene]))


def _scale(genes: Genes, built: Structure, rng: random.Random) -> Genes:
    gene = rng.choice(list(_SCALES))
    low, high = _SCALES[gene]
    value = getattr(Genome(**genes), gene) * math.exp(rng.gauss(0, 0.15 * math.log(high / low)))
    return _with(genes, gene, round(min(max(value, low), high), 3))


def _ripple(genes: Genes, built: Structure, rng: random.Random) -> Genes:
    return _with(genes, "ripple", max(0, built.addends.start + rng.choice((-3, -2, -1, 1, 1, 2, 3))))


def _row(genes: Genes, built: Structure, rng: random.Random) -> Genes:
    rows = sum(wire.name.startswith("mul1_") and wire.name.endswith("_negate") for wire in built.tree.wires)
    gene = rng.choice(("selector", "selector", "fold"))
    value = rng.choice(SELECTORS if gene == "selector" else _CHOICES[gene])
    return _with_exception(genes, "rows", rng.randrange(rows), gene, value) if rows else genes


def _column(genes: Genes, built: Structure, rng: random.Random) -> Genes:
    gene = rng.choice(("seed", "seed", "seed", "odd", "full_adder", "full_adder", "reach", "pairing"))
    column = rng.randrange(max(built.addends.upper, 1))
    return _with_exception(genes, "columns", column, gene, rng.choice(_CHOICES[gene]))


def _node(genes: Genes, built: Structure, rng: random.Random) -> Genes:
    """Of a few nearby prefix graphs, the one that the delay model likes best."""
    gene = rng.choice(["spans", *built.adder.graphs])
    graph, timing = built.adder.graphs[gene]
    if len(graph) < 3:
        return genes
    spans = prefix.to_spans(graph)
    near = [prefix.neighbour(graph, rng) for _ in range(rng.choice((2, 5, 12)))]
    near = [other for other in near if prefix.to_spans(other) != spans] or near
    return {**genes, gene: prefix.to_spans(min(near, key=lambda other: prefix.cost(other, timing)))}


_MOVES: dict[Move, float] = {_choose: 1.5, _scale: 1.0, _ripple: 0.5, _row: 0.7, _column: 5.0, _node: 2.5}
