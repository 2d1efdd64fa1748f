"""Polynomials in the literals of a graph, modulo a power of two."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from aeaccel_rtl.aig import FALSE, TRUE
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
    """With a multiple of `own` for that of a word, which equals `own` modulo 2 to the power of its size."""
    span, middle = 1 << len(bits), len(bits) // 2
    weight = form.get((bits[middle] & ~1,), 0) * (-1 if bits[middle] & 1 else 1)
    factor = (weight + (1 << width - 1)) % (1 << width) - (1 << width - 1) >> middle
    exact = {key: (value + span // 2) % span - span // 2 for key, value in own.items()}
    low, high = (sum(pick(value, 0) if key else value for key, value in exact.items()) for pick in (min, max))
    weights = [1 << place for place in range(len(bits))]
    if factor * span % (1 << width):  # It must never wrap round.
        least = -span // 2 if low < 0 else 0
        if low < least or high >= least + span:
            return form
        weights[-1] *= -1 if low < 0 else 1
    word = collect((((bit,), factor * weight) for bit, weight in zip(bits, weights, strict=True)), width)
    return minus(minus(form, word, width), {key: -factor * value for key, value in exact.items()}, width)


def without_extension(bits: Sequence[int | None]) -> tuple[int, bool]:
    """How many bits are left without the zeros or the copies of a sign on top, and whether it is a sign."""
    size, signed = len(bits), bits[-1] != FALSE
    while size > 1 and bits[size - 1] == (bits[size - 2] if signed else FALSE):
        size -= 1
    return size, signed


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
