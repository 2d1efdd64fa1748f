"""Changes that hang on one weight and vanish where it is zero.

Several can so be written into one trial program, which a harness compiles once, and be tried one by one.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace

from aeaccel.program.blocks import Program
from aeaccel.proposers.source import Edit, number, splice
from aeaccel.proposers.syntax.material import Term
from aeaccel.proposers.syntax.simplify import simplify
from aeaccel.proposers.syntax.trees import fill, literal

HOLE = "_weight_"


@dataclass(frozen=True)
class Graft:
    without: Edit
    """The text at weight zero."""
    frame: tuple[str, str]
    tree: ast.AST
    """Written inside the frame, with the weight in place of `HOLE`."""
    term: Term
    scale: float
    origin: float = 0.0
    """The weight that the parent has."""

    def trial(self, weight: float) -> Edit:
        return self._written(fill(self.tree, **{HOLE: literal(weight)}))

    def final(self, weight: float) -> Edit:
        return self._written(simplify(fill(self.tree, **{HOLE: literal(weight)}))) if weight else self.without

    def _written(self, tree: ast.AST) -> Edit:
        return replace(self.without, text=ast.unparse(tree).join(self.frame))


@dataclass(frozen=True)
class Plan:
    program: Program
    grafts: list[Graft]
    borrowed: bool = False
    joint: bool = False
    """Fit all the weights at once, if the score turns out to be smooth in them."""
    unit: float = 1.0
    """The factor from remembered scales to this program's."""

    def trial(self, weights: Sequence[float]) -> Program:
        return splice(self.program, [graft.trial(w) for graft, w in zip(self.grafts, weights, strict=True)])

    def child(self, weights: Sequence[float]) -> Program:
        pairs = zip(self.grafts, weights, strict=True)
        return splice(self.program, [graft.final(w) for graft, w in pairs if w != graft.origin])

    @property
    def origins(self) -> list[float]:
        return [graft.origin for graft in self.grafts]


def weighted(term: ast.expr) -> ast.expr:
    """`w * a * b`, with no brackets around the product."""
    if isinstance(term, ast.BinOp) and isinstance(term.op, ast.Mult | ast.Div):
        return ast.BinOp(weighted(term.left), term.op, term.right)
    weight = ast.Name(HOLE, ast.Load())
    return weight if number(term) == 1 else ast.BinOp(weight, ast.Mult(), term)
