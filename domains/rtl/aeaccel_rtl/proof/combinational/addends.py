"""Finding what a word's final adder adds, by simulation.

Rewriting through a parallel-prefix adder takes exponential room, so it starts below the adder instead. From
the lowest column up, the carry's values are known, so the column's two addends are a pair of signals whose
exclusive-or is known too. A wrong pair soon leaves a column with none. All this only guesses.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aeaccel_rtl.aig import FALSE, TRUE, Aig
from aeaccel_rtl.proof.combinational.bdd import Columns
from aeaccel_rtl.proof.combinational.cells import carry_inputs

_BEAM, _GUESSES = 24, 3


class _Path(NamedTuple):
    depth: float
    """Summed over the columns. The shallowest addends leave the least of the adder behind."""
    columns: Columns


def guess_addends(aig: Aig, values: list[int], bits: Sequence[int | None], word: list[int]) -> list[Columns]:
    """The likeliest first. `word` has the values of every bit, and `bits` those literals that exist."""
    depths = [0] * len(aig.fanins)
    for node, pair in enumerate(aig.fanins):
        if pair:
            depths[node] = 1 + max(depths[pair[0] >> 1], depths[pair[1] >> 1])
    signals = {values[at]: at for at in sorted(range(len(values)), key=lambda at: (-depths[at >> 1], -at))}
    paths, seen = {0: _Path(0, ())}, set[int]()
    for bit, total in zip(bits, word, strict=True):
        if bit is None:
            nodes, near = set(range(len(aig.fanins))), set()
        else:
            nodes, near = aig.cone([bit], seen) - seen, _near(aig, bit)
            seen |= nodes
        after: dict[int, _Path] = {}
        for carry, path in paths.items():
            last = {literal >> 1 for column in path.columns[-1:] for literal in column}
            firsts = [2 * node for node in nodes | near | last | {0}]
            carries_in = [] if carry else [TRUE, *(2 * node + flip for node in near for flip in (0, 1))]
            for extra in (FALSE, *carries_in):
                third = carry | values[extra]
                pool = [2 * node for node in near] if extra > TRUE else firsts
                for x, y in _pairs(values, signals, pool, total ^ third):
                    column = tuple(literal for literal in (x, y, extra) if literal)
                    live = [literal >> 1 for literal in column if literal > TRUE]
                    if bit is not None and bit >> 1 in live and len(column) > 1:
                        continue
                    cost = max((depths[node] for node in live), default=0) + len(column) / 16
                    out = values[x] & values[y] | third & (values[x] | values[y])
                    if out not in after or path.depth + cost < after[out].depth:
                        after[out] = _Path(path.depth + cost, (*path.columns, column))
        paths = dict(sorted(after.items(), key=lambda item: item[1])[:_BEAM])
        if 0 in after:  # The adder may start higher up.
            paths[0] = after[0]
    return [path.columns for path in paths.values()][:_GUESSES]


def _pairs(
    values: list[int], signals: dict[int, int], pool: list[int], xor: int
) -> Iterator[tuple[int, int]]:
    for x in pool:
        y = signals.get(values[x] ^ xor)
        if y is not None:
            yield from ((x, y), (x ^ 1, y ^ 1))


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
