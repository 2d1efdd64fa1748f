"""Backward rewriting: from the outputs down, each gate in a polynomial gives way to what it computes.

Every step is an identity modulo 2^width, whatever its order, so what is left is the one polynomial in the
inputs that equals the first. The choices here only keep it small on the way.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

from aeaccel_rtl.aig import TRUE, Aig
from aeaccel_rtl.proof.combinational.cells import choose_cuts, coefficients, truth_table
from aeaccel_rtl.proof.combinational.forms import Form

Polynomial = dict[int, int]
"""Coefficients by monomial. Node n is bit n - 1 of a monomial, so `bit_length` is its last node."""

_WORK_PER_GATE, _LEAST_WORK = 60, 30_000
_SIDE_STEPS, _SIDE_TERMS = 24, 200


class Rewriter:
    def __init__(self, aig: Aig, values: Sequence[int], width: int) -> None:
        """The graph's inputs come before its gates. `values` are its literals on some vectors."""
        self._aig, self._values, self._mask = aig, values, (1 << width) - 1
        self._cuts = choose_cuts(aig, values)
        self._expansions: dict[int, list[tuple[int, int]]] = {}
        self._work = 0

    def run(self, form: Form, deadline: float) -> Form | None:
        """The same function in terms of the inputs. None if it grows too large, or the time is up."""
        mask, inputs = self._mask, len(self._aig.inputs)
        by_last: list[Polynomial] = [{} for _ in self._aig.fanins]
        for key, value in form.items():
            monomial = sum(1 << literal // 2 - 1 for literal in key)
            by_last[monomial.bit_length()][monomial] = value
        self._work = _LEAST_WORK + _WORK_PER_GATE * len(by_last)
        for node in range(len(by_last) - 1, inputs, -1):
            bit = 1 << node - 1
            factor = {monomial ^ bit: value for monomial, value in by_last.pop().items() if value}
            if not factor:
                continue
            if any(factor):
                factor = self._simplified(node, factor)
            expansion = self._expansion(node)
            self._work -= len(factor) * len(expansion)
            if self._work < 0 or time.monotonic() > deadline:
                return None
            for part, weight in expansion:
                for rest, value in factor.items():
                    monomial = rest | part
                    terms = by_last[monomial.bit_length()]
                    terms[monomial] = (terms.get(monomial, 0) + weight * value) & mask
        left = (term for terms in by_last for term in terms.items() if term[1])
        return {tuple(2 * node for node in _nodes(monomial)): value for monomial, value in left}

    def _expansion(self, node: int) -> list[tuple[int, int]]:
        if node not in self._expansions:
            cut = sorted(self._cuts[node])
            monomials = [0]
            for leaf in cut:
                monomials += [monomial | 1 << leaf - 1 for monomial in monomials]
            terms = coefficients(truth_table(self._aig, node, cut))
            self._expansions[node] = [(monomials[row], value) for row, value in terms]
        return self._expansions[node]

    def _simplified(self, node: int, factor: Polynomial) -> Polynomial:
        """What multiplies `node`, less the terms that would cancel or vanish only much later.

        The insides of a compressor leave such terms, and so do carries that are never 1 together. Vectors
        point them out, and a short rewriting on the side proves it.
        """
        values, own = self._values, self._values[2 * node]
        kept, tally = {}, 0
        half = values[TRUE] // 3  # Every other vector.
        for monomial, value in factor.items():
            marks, self._work = values[TRUE], self._work - monomial.bit_count() // 2
            for other in _nodes(monomial):
                marks &= values[2 * other]
            if marks & own or self._constant({monomial | 1 << node - 1: 1}) != 0:
                kept[monomial] = value
                tally += value * (2 * (marks & half).bit_count() - marks.bit_count())
        if not tally & self._mask and (constant := self._constant(kept)) is not None:
            return {0: constant}
        return kept

    def _constant(self, polynomial: Polynomial) -> int | None:
        """Its value, if a few steps show that it has only one."""
        for _ in range(_SIDE_STEPS):
            node = max(polynomial, default=0).bit_length()
            if not node:
                return polynomial.get(0, 0)
            if node not in self._cuts or len(polynomial) > _SIDE_TERMS or self._work < 0:
                break
            self._work -= len(polynomial)
            bit, after = 1 << node - 1, Polynomial()
            for monomial, value in polynomial.items():
                for part, weight in self._expansion(node) if monomial >= bit else ((0, 1),):
                    key = monomial & ~bit | part
                    after[key] = (after.get(key, 0) + weight * value) & self._mask
            polynomial = {monomial: value for monomial, value in after.items() if value}
        return None


def _nodes(monomial: int) -> Iterator[int]:
    while monomial:
        lowest = monomial & -monomial
        yield lowest.bit_length()
        monomial ^= lowest
