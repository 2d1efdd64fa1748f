"""All that a move has to work with."""

from __future__ import annotations

import ast
import random
from collections.abc import Sequence

from aeaccel.program.blocks import Program
from aeaccel.proposers.source import number, sources
from aeaccel.proposers.syntax.material import Material
from aeaccel.proposers.syntax.memory import Memory
from aeaccel.proposers.syntax.sites import Expression
from aeaccel.proposers.syntax.survey import Survey, survey
from aeaccel.proposers.syntax.trees import leftmost
from aeaccel.records import Record


class Draft:
    def __init__(
        self, program: Program, donor: Record | None, terms: Sequence[str], memory: Memory, rng: random.Random
    ) -> None:
        self.program, self.donor, self.rng = program, donor, rng
        self._terms, self._memory = tuple(terms), memory
        own = self._surveys(program)
        self.expressions = [site for found in own for site in found.expressions if not _is_frame(site, found)]
        self.inner = [site for site in self.expressions if not _holds_weight(site)]
        self.statements = [site for found in own for site in found.statements]
        self.numeric = {node for found in own for _, node in found.material}
        self.material = Material(terms, own, memory, rng)

    def lent(self) -> list[Survey]:
        """The sites of the inspiration that crossover borrows from."""
        return self._surveys(self.donor.source) if self.donor else []

    def of(self, program: Program) -> Draft:
        return Draft(program, self.donor, self._terms, self._memory, self.rng)

    def _surveys(self, program: Program) -> list[Survey]:
        return [survey(source, self._terms) for source in sources(program)]


def _is_frame(site: Expression, found: Survey) -> bool:
    """`total` and `total + term` hold a sum together. Changing them would lose the terms before."""
    node = site.node.left if isinstance(site.node, ast.BinOp) and site.node is site.root else site.node
    return isinstance(node, ast.Name) and node.id in found.running


def _holds_weight(site: Expression) -> bool:
    """The `w` or the whole of `w * term`. A change there throws a fitted scale away."""
    return site.node.col_offset == site.root.col_offset and number(leftmost(site.root)[0]) is not None
