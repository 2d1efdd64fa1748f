"""Reading a graph as adder cells, so that rewriting steps over their insides.

Each gate gets a cut: a few earlier nodes that decide it. The sum and the carry of a full adder share one, so
their products cancel at once. Vectors only guide the choice. A gate's polynomial comes from its truth table.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache

from aeaccel_rtl.aig import Aig

Cut = frozenset[int]
_MAX_CUTS = 24
_COLUMNS = (0xAA, 0xCC, 0xF0)
_MAJORITIES = frozenset({0xE8, 0xD4, 0xB2, 0x8E, 0x17, 0x2B, 0x4D, 0x71})
_PARITIES = frozenset({0x96, 0x69})


def choose_cuts(aig: Aig, values: Sequence[int]) -> dict[int, Cut]:
    chosen: dict[int, Cut] = {}
    triples: dict[Cut, list[int]] = {}
    for node, cuts in _cuts(aig):
        chosen[node] = _plain_cut(aig, node, cuts)
        for cut in cuts:
            if len(cut) == 3:
                triples.setdefault(cut, []).append(node)
    paired: set[int] = set()
    for cut, nodes in triples.items():
        a, b, c = cut
        parity = values[2 * a] ^ values[2 * b] ^ values[2 * c]
        if len(nodes) > 1 and any(parity in (values[2 * node], values[2 * node + 1]) for node in nodes):
            tables = {node: truth_table(aig, node, sorted(cut)) for node in nodes if node not in paired}
            sums = [node for node, table in tables.items() if table in _PARITIES]
            carries = [node for node, table in tables.items() if table in _MAJORITIES]
            if sums and carries:
                paired.update(sums, carries)
                chosen.update(dict.fromkeys(sums + carries, cut))
    return chosen


def carry_inputs(aig: Aig) -> Iterator[list[int]]:
    """The three nodes behind each gate that is a full adder's carry."""
    for node, cuts in _cuts(aig):
        triples = (sorted(cut) for cut in cuts if len(cut) == 3)
        yield from (cut for cut in triples if truth_table(aig, node, cut) in _MAJORITIES)


def _cuts(aig: Aig) -> list[tuple[int, list[Cut]]]:
    """Each gate's cuts of up to three nodes, the smallest first."""
    known: list[list[Cut]] = []
    found = []
    for node, pair in enumerate(aig.fanins):
        cuts = []
        if pair:
            right = known[pair[1] >> 1]
            joined = {cut for x in known[pair[0] >> 1] for y in right if len(cut := x | y) < 4}
            cuts = [cut for cut in joined if len(cut) < 3]
            cuts += [cut for cut in joined if len(cut) == 3 and not any(map(cut.issuperset, cuts))]
            del cuts[_MAX_CUTS:]
            found.append((node, cuts))
        known.append([frozenset((node,)), *cuts])
    return found


def _plain_cut(aig: Aig, node: int, cuts: list[Cut]) -> Cut:
    """The inputs of an exclusive-or or a multiplexer, or else the gate's own."""
    pair = aig.fanins[node]
    assert pair
    own = frozenset(literal >> 1 for literal in pair)
    deeper = [cut for cut in cuts if len(cut) < 3 and cut != own]
    if deeper:
        return max(deeper, key=sum)
    left, right = (aig.fanins[literal >> 1] for literal in pair)
    if left and right and (left[0] ^ 1 in right or left[1] ^ 1 in right):
        return frozenset(literal >> 1 for literal in (*left, *right))
    return own


def truth_table(aig: Aig, node: int, cut: Sequence[int]) -> int:
    """Eight rows. The first node of the cut changes fastest."""
    tables = dict(zip(cut, _COLUMNS, strict=False))
    stack = [node]
    while stack:
        pair = aig.fanins[stack[-1]]
        assert pair
        a, b = tables.get(pair[0] >> 1), tables.get(pair[1] >> 1)
        if a is None or b is None:
            stack.append(pair[a is not None] >> 1)
        else:
            tables[stack.pop()] = (a ^ -(pair[0] & 1)) & (b ^ -(pair[1] & 1)) & 0xFF
    return tables[node]


@cache
def coefficients(table: int) -> list[tuple[int, int]]:
    """The polynomial with this truth table, as (which of the cut's nodes, coefficient): Moebius inversion."""
    rows = [table >> row & 1 for row in range(8)]
    for bit in (1, 2, 4):
        rows = [value - rows[row ^ bit] if row & bit else value for row, value in enumerate(rows)]
    return [(row, value) for row, value in enumerate(rows) if value]
