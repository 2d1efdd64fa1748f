"""Polynomials in the literals of a graph, modulo a power of two."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from aeaccel_rtl.aig import FALSE, TRUE
from aeaccel_rtl.netlist import significant
from aeaccel_rtl.sums import Terms

Form = Mapping[tuple[int, ...], int]
"""The coefficient of each product of plain literals, which are sorted and distinct. As x * x = x, two forms
that differ are different functions of their literals."""


def collect(products: Iterable[tuple[Iterable[int], int]], width: int) -> Form:
    """From products of any literals, with their coefficients."""
    total: dict[tuple[int, ...], int] = {}
    for literals, coefficient in products:
        factors = set(literals) - {TRUE}
        if FALSE in factors:
            continue
        terms = [({literal for literal in factors if not literal & 1}, coefficient)]
        for inverted in (literal for literal in factors if literal & 1):
            terms += [(rest | {inverted ^ 1}, -value) for rest, value in terms]
        for plain, value in terms:
            key = tuple(sorted(plain))
            total[key] = total.get(key, 0) + value
    return {key: rest for key, value in total.items() if (rest := value % (1 << width))}


def of_terms(terms: Terms, literals: Mapping[int, int], width: int, most: int) -> Form | None:
    """A sum of products of words, bit by bit. None if it has over `most` products, or reads an x."""
    if sum(math.prod(len(word.bits) for word in words) for words in terms) > most:
        return None
    if any(net not in literals for words in terms for word in words for net in word.bits):
        return None
    products = (
        ([literals[net] for net, _ in bits], value)
        for words, coefficient in terms.items()
        for bits in product(*(zip(word.bits, word.weights, strict=True) for word in words))
        if (value := coefficient * math.prod(weight for _, weight in bits) % (1 << width))
    )
    return collect(products, width)


def renamed(form: Form, image: Mapping[int, int], width: int) -> Form:
    return collect((([image[literal] for literal in key], value) for key, value in form.items()), width)


def minus(first: Form, second: Form, width: int) -> Form:
    return collect([*first.items(), *((key, -value) for key, value in second.items())], width)


def substituted(form: Form, width: int, bits: Sequence[int], own: Form) -> Form:
    """With multiples of `own` for those of a word, which equals `own` modulo 2 to the power of its size.

    It takes away multiples of their difference, which is 0. So a wrong guess at a multiple is only useless.
    """
    span = 1 << len(bits)
    exact = {key: (value + span // 2) % span - span // 2 for key, value in own.items()}
    low, high = (sum(pick(value, 0) if key else value for key, value in exact.items()) for pick in (min, max))
    least = -span // 2 if low < 0 else 0
    wraps = low < least or high >= least + span
    weights = [1 << place for place in range(len(bits))]
    weights[-1] *= -1 if low < 0 else 1
    zero = [*(((bit,), -weight) for bit, weight in zip(bits, weights, strict=True)), *exact.items()]
    multiples = (
        ((*others, *key), factor * value)
        for others, factor in _multipliers(form, width, bits)
        if not (wraps and factor * span % (1 << width))
        for key, value in zero
    )
    return collect([*form.items(), *multiples], width)


def _multipliers(form: Form, width: int, bits: Sequence[int]) -> Iterator[tuple[tuple[int, ...], int]]:
    """What seems to multiply a word: a number, and the bits of other words, each with its weight."""
    middle, half = len(bits) // 2, 1 << width - 1
    weight = form.get((bits[middle] & ~1,), 0) * (-1 if bits[middle] & 1 else 1)
    yield (), (weight + half) % (2 * half) - half >> middle
    for key, value in form.items():
        if len(key) == 2 and bits[0] & ~1 in key:
            yield (key[key[0] == bits[0] & ~1],), -value if bits[0] & 1 else value


def without_extension(bits: Sequence[int | None]) -> tuple[int, bool]:
    """How many bits are left without the zeros or the copies of a sign on top, and whether it is a sign."""
    signed = bits[-1] != FALSE
    return significant(bits, signed), signed


def nodes_of(form: Form) -> set[int]:
    return {literal >> 1 for key in form for literal in key}


def evaluate(form: Form, values: Sequence[int], width: int) -> list[int]:
    """Each bit of its value, on all the vectors that `values` holds."""
    bits, span, constant = [0] * width, 1 << width, 0

    def add(marks: int, amount: int) -> None:
        while amount:
            carry, place = marks, (amount & -amount).bit_length() - 1
            amount &= amount - 1
            while carry and place < width:
                bits[place], carry = bits[place] ^ carry, bits[place] & carry
                place += 1

    for key, value in form.items():
        marks = values[TRUE]
        for literal in key:
            marks &= values[literal]
        if value > span // 2:  # Negative numbers have many ones, and -c * x = c * (1 - x) - c.
            marks, value, constant = marks ^ values[TRUE], span - value, constant + value
        add(marks, value)
    add(values[TRUE], constant % span)
    return bits
