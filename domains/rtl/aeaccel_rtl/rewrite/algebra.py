"""Regrouping sums of products: rows into products, common factors and common subexpressions."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from aeaccel_rtl.netlist import ONE, ZERO, extend
from aeaccel_rtl.sums import Terms, Word

Product = tuple[Word, ...]
Addend = tuple[Product, int]
Pair = tuple[Addend, Addend]
_INNER = 1 << 30
"""Nets from here on are a plan's inner results."""
MAX_ADDENDS = 96


@dataclass(frozen=True)
class Plan:
    """Sums to build in turn. Each may read the words of the inner ones before it."""

    inner: tuple[tuple[Word, Terms], ...]
    results: tuple[Terms, ...]


def bounds(terms: Terms) -> tuple[int, int]:
    low = high = 0
    for words, factor in terms.items():
        corners = [factor]
        for word in words:
            weighted = list(zip(word.bits, word.weights, strict=True))
            fixed = sum(weight for bit, weight in weighted if bit == ONE)
            free = [weight for bit, weight in weighted if bit > ONE]
            ends = (fixed + sum(w for w in free if w < 0), fixed + sum(w for w in free if w > 0))
            corners = [corner * end for corner in corners for end in ends]
        low, high = low + min(corners), high + max(corners)
    return low, high


def needed(low: int, high: int) -> int:
    """The bits that hold this range, with a sign if it reaches below zero."""
    return max(1, max(high, ~low).bit_length() + (low < 0))


def collect(pairs: Iterable[Addend], width: int) -> Terms:
    """Like terms added up, with the coefficients nearest to zero modulo 2^width."""
    total: dict[Product, int] = {}
    for words, factor in pairs:
        total[tuple(sorted(words))] = total.get(tuple(sorted(words)), 0) + factor
    half = 1 << width - 1
    return {
        words: half - (half - factor) % (2 * half) for words, factor in total.items() if factor % (2 * half)
    }


def regroup(terms: Terms, width: int) -> Terms:
    """Rows such as `b[i] * (a << i)` as one product, however each row was cut short."""
    terms = collect(terms.items(), width)
    longest = sorted({word for words in terms for word in words}, key=lambda word: (-len(word.bits), word))

    def whole(word: Word, factor: int) -> Word:
        room = width - _zeros(factor)
        seen = extend(word.bits, room, word.signed)
        return next(other for other in longest if extend(other.bits, room, other.signed) == seen)

    def restored(words: Product, factor: int) -> Product:
        # Of two lone bits in the top column, only one is a row that was cut short.
        gate = next((word for word in words if whole(word, factor) == word and len(word.bits) == 1), None)
        return tuple(word if word == gate else whole(word, factor) for word in words)

    if len(longest) > 4 * MAX_ADDENDS:
        return terms
    terms = collect([(restored(words, factor), factor) for words, factor in terms.items()], width)
    rows: dict[Product, dict[int, tuple[Product, int]]] = {}
    for words, factor in terms.items():
        gates = [word for word in words if len(word.bits) == 1]
        if len(words) == 2 and len(gates) == 1 and abs(factor).bit_count() == 1:
            rest = tuple(word for word in words if word not in gates)
            rows.setdefault(rest, {}).setdefault(_zeros(factor), (words, gates[0].bits[0]))
    result = list(terms.items())
    for rest, row in rows.items():
        low, high = min(row), max(row)
        signs = [terms[row[at][0]] > 0 for at in sorted(row)]
        if len(row) > 2 and len(set(signs[:-1])) == 1:
            bits = tuple(row[at][1] if at in row else ZERO for at in range(low, high + 1))
            result += [(words, -terms[words]) for words, _ in row.values()]
            result.append(((*rest, Word(bits, signs[-1] != signs[0])), terms[row[low][0]]))
    return collect(result, width)


def factored(results: Sequence[Terms], width: int) -> Plan:
    """a * b + a * c as a * (b + c), and k * b + k * c as k * (b + c)."""
    inner: list[tuple[Word, Terms]] = []
    done = []
    for terms in results:
        while group := _common_factor(terms):
            shared, scale, members = group
            word = _inner(inner, {_without(words, shared): terms[words] // scale for words in members}, width)
            rest = [(words, factor) for words, factor in terms.items() if words not in members]
            terms = collect([*rest, ((*shared, word), scale)], width)
        done.append(terms)
    return Plan(tuple(inner), tuple(done))


def _common_factor(terms: Terms) -> tuple[Product, int, list[Product]] | None:
    groups: dict[tuple[Product, int], list[Product]] = {}
    for words, factor in terms.items():
        odd = abs(factor) >> _zeros(factor)
        for word in dict.fromkeys(words):
            if len(words) > 1 and len(word.bits) > 1:
                groups.setdefault(((word,), odd), []).append(words)
        if words and odd > 1:
            groups.setdefault(((), odd), []).append(words)
    (shared, odd), members = max(groups.items(), key=lambda item: len(item[1]), default=(((), 0), []))
    scale = odd << min((_zeros(terms[words]) for words in members), default=0)
    return (shared, scale, members) if len(members) > 1 else None


def _without(words: Product, shared: Product) -> Product:
    at = words.index(shared[0]) if shared else len(words)
    return (*words[:at], *words[at + 1 :])


def shared_out(plan: Plan, width: int, seed: int) -> Plan:
    """Hartley's method: write the coefficients in signed digits, and while some pair of addends occurs
    twice, at any shift or sign, add it up once. The seed breaks ties, and odd ones start from binary."""
    rng, inner = random.Random(seed), list(plan.inner)
    sums = [[(w, d) for w, f in terms.items() for d in _digits(f, seed % 2, w)] for terms in plan.results]
    while sum(map(len, sums)) <= MAX_ADDENDS:
        counts = Counter(_pattern(*pair) for addends in sums for pair in _pairs(addends))
        repeated = [p for p, count in counts.items() if count > 1]
        repeated.sort(key=lambda pattern: -counts[pattern] - rng.random())
        pattern = next((p for p in repeated if sum(len(_matches(addends, p)) for addends in sums) > 1), None)
        if not pattern:
            break
        word = _inner(inner, collect(pattern, width), width)
        for addends in sums:
            for pair in _matches(addends, pattern):
                addends.remove(pair[0])
                addends.remove(pair[1])
                addends.append(((word,), _ordered(*pair)[0][1]))
    return Plan(tuple(inner), tuple(collect(addends, width) for addends in sums))


def _pairs(addends: list[Addend]) -> Iterator[Pair]:
    return combinations([addend for addend in addends if addend[0]], 2)


def _ordered(first: Addend, second: Addend) -> Pair:
    return (first, second) if (abs(first[1]), first[0]) <= (abs(second[1]), second[0]) else (second, first)


def _pattern(first: Addend, second: Addend) -> Pair:
    first, second = _ordered(first, second)
    return (first[0], 1), (second[0], second[1] // first[1])


def _matches(addends: list[Addend], pattern: Pair) -> list[Pair]:
    found: list[Pair] = []
    for pair in _pairs(addends):
        if _pattern(*pair) == pattern and not any(addend in used for used in found for addend in pair):
            found.append(pair)
    return found


def _digits(factor: int, binary: int, words: Product) -> list[int]:
    """Signed powers of two that add up to the factor. The constant term stays whole."""
    found, place = [], 1
    while factor and words:
        if factor & 1:
            digit = (1 if factor > 0 else -1) if binary else 2 - factor % 4
            found.append(digit * place)
            factor -= digit
        factor, place = factor >> 1, place << 1
    return found or [factor]


def _inner(inner: list[tuple[Word, Terms]], terms: Terms, width: int) -> Word:
    low, high = bounds(terms)
    start = inner[-1][0].bits[-1] + 1 if inner else _INNER
    word = Word(tuple(range(start, start + min(width, needed(low, high)))), low < 0)
    inner.append((word, terms))
    return word


def _zeros(factor: int) -> int:
    return (factor & -factor).bit_length() - 1
