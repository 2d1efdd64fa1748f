"""Finding what a word's final adder adds, by simulation.

Rewriting through a parallel-prefix adder takes exponential room, so it starts below the adder instead. From
the lowest column up, the carry's values are known, so the column's two addends are a pair of signals whose
exclusive-or is known too. A pair is kept if the sum bit still comes out right when the addends so far take
random values, as if nothing made them. All this only guesses.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from itertools import product
from operator import xor
from typing import NamedTuple

from aeaccel_rtl.aig import FALSE, TRUE, Aig
from aeaccel_rtl.proof.combinational.bdd import Columns
from aeaccel_rtl.proof.combinational.cells import carry_inputs

_BEAM, _BLIND_BEAM, _WAYS, _GUESSES, _FREE_VECTORS = 64, 128, 2, 3, 512
_MAX_ALIKE = 16
_ONES = (1 << _FREE_VECTORS) - 1

Column = tuple[int, ...]


class _Path(NamedTuple):
    depth: float
    """Summed over the columns. The shallowest addends leave the least of the adder behind."""
    columns: Columns
    carry: int
    free: dict[int, int]
    """By node, the addends' random values and what the gates above make of them."""
    free_carry: int


def guess_addends(
    aig: Aig,
    values: list[int],
    bits: Sequence[int | None],
    word: list[int],
    wires: Sequence[Sequence[int | None]],
) -> list[Columns]:
    """The likeliest first. `word` has the values of every bit, and `bits` those literals that exist."""
    search = _Search(aig, values)
    paths, seen = [_Path(0, (), 0, {0: 0}, 0)], set[int]()
    for place, (bit, total) in enumerate(zip(bits, word, strict=True)):
        # Without a sum bit to check them by, addends are best taken from this place in named words.
        named = {wire[place] for wire in wires if place < len(wire)} if bit is None else None
        nodes, near = aig.cone([bit or FALSE], seen) - seen, _near(aig, bit or FALSE)
        seen |= nodes
        options = [
            (path.depth + search.depth(column, named), column, at)
            for at, path in enumerate(paths)
            for column in (
                search.unsummed(path.carry, total)
                if bit is None
                else search.columns(path, total, nodes, near)
            )
        ]
        paths = search.best(paths, options, bit, _BEAM if bit is not None else _BLIND_BEAM)
    return [path.columns for path in paths[:_GUESSES]]


class _Search:
    def __init__(self, aig: Aig, values: list[int]) -> None:
        self._aig, self._values, rng = aig, values, random.Random(0)
        self._random = [rng.getrandbits(_FREE_VECTORS) for _ in aig.fanins]
        self._depths = depths = [0] * len(aig.fanins)
        for node, pair in enumerate(aig.fanins):
            if pair:
                depths[node] = 1 + max(depths[pair[0] >> 1], depths[pair[1] >> 1])
        self._signals: dict[int, list[int]] = {}
        for literal, value in enumerate(values):
            self._signals.setdefault(value, []).append(literal)

    def depth(self, column: Column, named: set[int | None] | None) -> float:
        depth = max((self._depths[literal >> 1] for literal in column), default=0) + len(column) / 16
        return (
            depth
            if named is None or len(named.intersection(column)) >= min(len(column), 2)
            else depth + len(self._depths) * len(column)
        )

    def columns(self, path: _Path, total: int, nodes: set[int], near: set[int]) -> set[Column]:
        """Pairs with one of the nodes that this column brings, or of the last column's addends, such as a
        sign. Where no carry arrives, a third addend near the sum may be the carry in."""
        last = {literal >> 1 for column in path.columns[-1:] for literal in column}
        pool, carry = nodes | near | last | {0}, path.carry
        found = list(self._pairs(pool, total ^ carry))
        if not carry:
            for third in (TRUE, *(2 * node + flip for node in near for flip in (0, 1))):
                pairs = self._pairs(pool if third == TRUE else near, total ^ self._values[third])
                found += [(*pair, third) for pair in pairs]
        return {tuple(sorted(filter(None, column))) for column in found}

    def unsummed(self, carry: int, total: int) -> set[Column]:
        """Where the sum bit is not made: one signal, or the inputs of a gate that may make the carry."""
        found = [*self._pairs({0}, total ^ carry), *self._carried.get(total ^ carry, ())]
        return {tuple(sorted(filter(None, column))) for column in found if len(column) < 3 or not carry}

    @cached_property
    def _carried(self) -> dict[int, list[Column]]:
        """The inputs of gates and of majorities, in every polarity, by their parity."""
        pairs = {(a >> 1, b >> 1) for a, b in filter(None, self._aig.fanins)}
        found: dict[int, list[Column]] = {}
        for nodes in (*pairs, *carry_inputs(self._aig)):
            for column in product(*((2 * node, 2 * node + 1) for node in nodes)):
                found.setdefault(reduce(xor, (self._values[bit] for bit in column)), []).append(column)
        return found

    def _pairs(self, nodes: set[int], parity: int) -> Iterator[Column]:
        for node in nodes:
            for other in self._signals.get(self._values[2 * node] ^ parity, ())[:_MAX_ALIKE]:
                yield from ((2 * node, other), (2 * node + 1, other ^ 1))

    def best(
        self, paths: list[_Path], options: list[tuple[float, Column, int]], bit: int | None, beam: int
    ) -> list[_Path]:
        """A few paths for each carry, if they make it in different ways. Those without a carry always stay,
        since the adder may start higher up."""
        kept: list[_Path] = []
        ways: dict[int, set[int]] = {}
        for depth, column, at in sorted(options):
            carry = _majority([paths[at].carry, *(self._values[literal] for literal in column)])
            known = ways.setdefault(carry, set())
            if len(known) < _WAYS and (len(kept) < beam or not carry):
                path = self._extend(paths[at], column, bit, depth, carry)
                if path and path.free_carry not in known:
                    known.add(path.free_carry)
                    kept.append(path)
        return kept

    def _extend(self, path: _Path, column: Column, bit: int | None, depth: float, carry: int) -> _Path | None:
        free = path.free | {
            literal >> 1: self._random[literal >> 1] for literal in column if literal >> 1 not in path.free
        }

        def value(literal: int) -> int:
            return free[literal >> 1] ^ _ONES * (literal & 1)

        stack = [] if bit is None or bit >> 1 in free else [bit >> 1]
        while stack:
            if not (pair := self._aig.fanins[stack[-1]]):
                return None
            if pair[0] >> 1 not in free or pair[1] >> 1 not in free:
                stack.append(pair[pair[0] >> 1 in free] >> 1)
            else:
                free[stack.pop()] = value(pair[0]) & value(pair[1])
        addends = [path.free_carry, *map(value, column)]
        if bit is not None and value(bit) != reduce(xor, addends):
            return None
        return _Path(depth, (*path.columns, column), carry, free, _majority(addends))


def _majority(addends: list[int]) -> int:
    total = carry = 0
    for addend in addends:
        total, carry = total ^ addend, carry | total & addend
    return carry


def _near(aig: Aig, literal: int) -> set[int]:
    """The nodes within two exclusive-ors."""
    nodes = {literal >> 1}
    for _ in range(4):
        nodes |= {fanin >> 1 for node in nodes for fanin in aig.fanins[node] or ()}
    return nodes


def restore_sums(aig: Aig) -> None:
    """Where a word's low bits are unused, adders have lost their sums. Make every sum that may be one."""
    pairs = [pair for pair in aig.fanins if pair]
    for a, b, c in list(carry_inputs(aig)):
        aig.xor(aig.xor(2 * a, 2 * b), 2 * c)
    for pair in pairs:
        aig.xor(*pair)
