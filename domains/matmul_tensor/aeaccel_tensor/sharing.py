"""Compute many linear combinations of the same inputs in few additions.

The pair of terms that occurs in most sums, up to a common factor, becomes a variable of its own, until no
pair occurs twice. Ties matter, so the caller tries several orders.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from aeaccel_tensor.scheme import Number, exact, reciprocal

Sum = dict[int, Number]  # the coefficient of each variable
_Row = dict[int, int]  # the code of each variable's coefficient
_Pair = tuple[
    int, int, int, int
]  # x, y and the code of the ratio in x + ratio * y; a bit for each row with it


class _Codes:
    """Small integers that stand for coefficients, because hashing and dividing fractions is slow."""

    def __init__(self) -> None:
        self.values: list[Number] = []
        self._codes: dict[Number, int] = {}
        self.ratio = cache(self._ratio)

    def code(self, value: Number) -> int:
        if value not in self._codes:
            self._codes[value] = len(self.values)
            self.values.append(value)
        return self._codes[value]

    def _ratio(self, below: int, above: int) -> int:
        return self.code(exact(self.values[above] * reciprocal(self.values[below])))


def share(sums: list[Sum], inputs: int, integral: bool, rng: random.Random) -> tuple[list[Sum], list[Sum]]:
    """The shared sums, numbered after the inputs, and the given sums in terms of them.

    With `integral`, no fraction is brought in, so that the result also holds in machine integers.
    """
    codes = _Codes()
    rows = [{x: codes.code(scale) for x, scale in terms.items()} for terms in sums]
    holders = [sum(1 << place for place, row in enumerate(rows) if x in row) for x in range(inputs)]
    # Pairs by their count of rows. A pair can only lose rows, so it is counted again when it is drawn.
    piles: list[list[_Pair]] = [[] for _ in range(len(rows) + 1)]
    for y in range(inputs):
        _pile_up(y, holders[y], rows, codes, piles)
    shared: list[Sum] = []
    for count in range(len(rows), 1, -1):
        while piles[count]:
            x, y, code, users = _drawn(piles[count], rng)
            users &= holders[x] & holders[y]
            if users.bit_count() < count:
                piles[users.bit_count()].append((x, y, code, users))
                continue
            x, y, ratio = _arranged(x, y, codes.values[code], rng)
            if isinstance(ratio, int) or not integral:
                new = len(holders)
                for place in _places(users):
                    rows[place][new] = rows[place].pop(x)
                    del rows[place][y]
                holders[x], holders[y] = holders[x] ^ users, holders[y] ^ users
                holders.append(users)
                shared.append({x: 1, y: ratio})
                _pile_up(new, users, rows, codes, piles)
    return shared, [{x: codes.values[code] for x, code in row.items()} for row in rows]


def _pile_up(y: int, holders: int, rows: list[_Row], codes: _Codes, piles: list[list[_Pair]]) -> None:
    """Add the pairs that y forms with an earlier variable in more than one row."""
    found: dict[tuple[int, int], int] = defaultdict(int)
    for place in _places(holders):
        own, bit, ratio = rows[place][y], 1 << place, codes.ratio
        for x, code in rows[place].items():
            if x < y:
                found[x, ratio(code, own)] |= bit
    for (x, code), users in found.items():
        if users & users - 1:
            piles[users.bit_count()].append((x, y, code, users))


def _places(bits: int) -> Iterator[int]:
    while bits:
        yield (place := bits.bit_length() - 1)
        bits ^= 1 << place


def _drawn(pile: list[_Pair], rng: random.Random) -> _Pair:
    at = int(rng.random() * len(pile))
    pile[at], pile[-1] = pile[-1], pile[at]
    return pile.pop()


def _arranged(x: int, y: int, ratio: Number, rng: random.Random) -> tuple[int, int, Number]:
    """Prefer a whole ratio. A difference goes either way round, since one of them may save a negation."""
    if ratio == -1 and rng.random() < 0.5:
        return y, x, ratio
    if not isinstance(ratio, int) and isinstance(inverted := reciprocal(ratio), int):
        return y, x, inverted
    return x, y, ratio
