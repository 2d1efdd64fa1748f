"""Proving that some gates compute a polynomial."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import reduce
from itertools import product, takewhile
from operator import xor
from typing import TypeVar

from aeaccel_rtl.aig import FALSE, TRUE, Aig
from aeaccel_rtl.netlist import Bits
from aeaccel_rtl.proof.combinational import forms, vectors
from aeaccel_rtl.proof.combinational.addends import guess_addends, restore_sums
from aeaccel_rtl.proof.combinational.bdd import Columns, adds_up
from aeaccel_rtl.proof.combinational.forms import Form
from aeaccel_rtl.proof.combinational.rewriting import Rewriter

_LEAST_INNER = 6
_MAX_REMEMBERED = 64
Word = TypeVar("Word", bound=Sequence[int | None])
_proved: dict[object, None] = {}
"""Whole problems, not digests of them. An array repeats one, and so does a search that works elsewhere."""


@dataclass(frozen=True)
class Gates:
    """A word in a graph."""

    aig: Aig
    bits: Sequence[int | None]
    """None where it has no such bit."""
    hints: Sequence[Columns] = ()
    """What its final adder may add."""
    wires: Sequence[Sequence[int | None]] = ()
    """Words that may lie inside it: addends, or sums with final adders of their own."""
    spare: Sequence[int] = ()
    """More literals that may be addends."""


def difference(word: Gates, form: Form, deadline: float) -> Form | None:
    """The word less `form`, in terms of inputs and the form's literals. Empty if they are equal.

    None if that is not known.
    """
    width = len(word.bits)
    part, image = _isolate(word, form)
    form = forms.renamed(form, image, width)
    key = (tuple(part.aig.fanins), tuple(part.bits), frozenset(form.items()))
    if key in _proved:
        return {}
    if None in part.bits:
        restore_sums(part.aig)
    values = _simulate(part.aig)
    expected = forms.evaluate(form, values, width)
    if any(bit is not None and values[bit] != value for bit, value in zip(part.bits, expected, strict=True)):
        return None
    rest = _rewrite(part, values, expected, form, deadline)
    if rest is None and None not in part.bits:
        rest = _in_stages(part, form, deadline)
    if rest == {}:
        _proved[key] = None
        if len(_proved) > _MAX_REMEMBERED:
            _proved.pop(next(iter(_proved)))
    return rest and forms.renamed(rest, _inverse(image), width)


def holds_by_cases(word: Gates, form: Form, selects: Sequence[int], deadline: float) -> bool:
    """Whether the word equals `form` under each setting of some of the form's nodes."""
    part, image = _isolate(word, form)
    form = forms.renamed(form, image, len(word.bits))
    for setting in product((FALSE, TRUE), repeat=len(selects)):
        aig = Aig()
        fixed = {image[2 * node] >> 1: value for node, value in zip(selects, setting, strict=True)}
        moved = dict(enumerate(part.aig.copy(aig, fixed)))
        if difference(_moved(part, aig, moved), forms.renamed(form, moved, len(word.bits)), deadline) != {}:
            return False
    return True


def polynomial_of(word: Gates, deadline: float) -> Form | None:
    """What a word computes, if that is a small polynomial in the inputs."""
    part, image = _isolate(word, {})
    if not _of_low_degree(part.aig, [part.bits]):
        return None
    form = _directly(part, deadline)
    form = _in_stages(part, {}, deadline) if form is None else form
    return form and forms.renamed(form, _inverse(image), len(word.bits))


def _directly(word: Gates, deadline: float) -> Form | None:
    values = _simulate(word.aig)
    return _rewrite(word, values, [values[bit or FALSE] for bit in word.bits], {}, deadline)


def _in_stages(word: Gates, form: Form, deadline: float) -> Form | None:
    """The word less `form`, by way of the finished sums inside it, whose own adders stop plain rewriting."""
    words, rest = _inner_words(word), None
    if any(len(key) > 1 for key in form):
        rest = _through(word, _factors(word.aig, words), form, deadline)
    return _through(word, _inner_sums(word.aig, words), form, deadline) if rest is None else rest


def _through(word: Gates, inner: list[Bits], form: Form, deadline: float) -> Form | None:
    aig, width = word.aig, len(word.bits)
    if not inner:
        return None
    outer, image = _isolate(word, {}, {bit >> 1 for bits in inner for bit in bits})
    total = _directly(outer, deadline)
    if total is None:
        return None
    total = forms.renamed(total, _inverse(image), width)
    for bits in inner:
        own = polynomial_of(Gates(aig, bits, word.hints, word.wires), deadline)
        if own is not None:
            total = forms.substituted(total, width, bits, own)
    return Rewriter(aig, _simulate(aig), width).run(forms.minus(total, form, width), deadline)


def _inner_words(word: Gates) -> list[Bits]:
    own = {bit >> 1 for bit in word.bits if bit}
    made = (
        tuple(bit or FALSE for bit in takewhile(lambda bit: bit is not None, bits)) for bits in word.wires
    )
    trimmed = dict.fromkeys(bits[: forms.without_extension(bits)[0]] for bits in made if bits)
    return [bits for bits in trimmed if len(bits) >= _LEAST_INNER and max(bits) >> 1 not in own]


def _factors(aig: Aig, words: list[Bits]) -> list[Bits]:
    """The sums of several inputs, such as b + c in a * (b + c)."""
    whole = [bits for bits in words if min(bits) > TRUE and len({bit >> 1 for bit in bits}) == len(bits)]
    linear = _of_low_degree(aig, whole, 1)
    return _topmost(aig, linear, lambda bits, cone: sum(not aig.fanins[n] for n in cone) > len(bits) + 1)


def _inner_sums(aig: Aig, words: list[Bits]) -> list[Bits]:
    """The last words below another that are polynomials, as the rows inside a compressor tree are not."""
    polynomials = _of_low_degree(aig, words)
    # A sum's bits gather ever more inputs, and those of a row or a multiplexer do not.
    return _topmost(aig, polynomials, lambda bits, cone: len(aig.cone([max(bits)])) > len(cone) // 3)


def _topmost(aig: Aig, words: list[Bits], suits: Callable[[Bits, set[int]], bool]) -> list[Bits]:
    """Of the words that suit, given their cones, those that feed no other."""
    found: list[Bits] = []
    below: set[int] = set()
    for bits in sorted(words, key=lambda bits: (max(bits), len(bits)), reverse=True):
        cone = aig.cone(bits)
        if max(bits) >> 1 not in below and suits(bits, cone):
            found.append(bits)
            below |= cone
    return found


def _isolate(word: Gates, form: Form, stop: Set[int] = frozenset()) -> tuple[Gates, dict[int, int]]:
    leaves = forms.nodes_of(form) | stop
    aig, image = word.aig.extract([*filter(None, word.bits), *word.spare, *(2 * n for n in leaves)], leaves)
    return _moved(word, aig, image), image


def _moved(word: Gates, aig: Aig, image: Mapping[int, int]) -> Gates:
    hints = [
        tuple(tuple(image[literal] for literal in column) for column in hint)
        for hint in word.hints
        if all(literal in image for column in hint for literal in column)
    ]
    bits, *wires = ([None if bit is None else image.get(bit) for bit in w] for w in (word.bits, *word.wires))
    return Gates(aig, bits, hints, wires, [image[bit] for bit in word.spare])


def _inverse(image: Mapping[int, int]) -> dict[int, int]:
    return {new: old for old, new in image.items()}


def _simulate(aig: Aig) -> list[int]:
    return vectors.simulate(aig, {"": tuple(range(len(aig.inputs)))})


def _of_low_degree(aig: Aig, words: list[Word], degree: int = 3) -> list[Word]:
    """A quick test. Flip degree + 1 disjoint sets of inputs in every way: the values, with signs, cancel."""
    rng, flips = random.Random(0), (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00)[: degree + 1]
    even = reduce(xor, flips, 0xFFFF)

    def cancels(bits: Word) -> bool:
        columns = [values[bit or FALSE] for bit in bits]
        total = sum(2 * (x & even).bit_count() - x.bit_count() << at for at, x in enumerate(columns))
        lively = 3 * sum(0 < x < 0xFFFF for x in columns) > len(bits)  # Rare signals would pass for zeros.
        return lively and not total % (1 << len(bits))

    for _ in range(3):
        values = aig.simulate({bit: rng.choice(flips) ^ rng.choice((0, 0xFFFF)) for bit in aig.inputs}, 16)
        words = list(filter(cancels, words))
    return words


def _rewrite(word: Gates, values: list[int], expected: list[int], form: Form, deadline: float) -> Form | None:
    width, best = len(word.bits), None
    for columns in _addends(word, values, expected):
        if not adds_up(word.aig, columns, word.bits):
            continue
        products = [((bit,), 1 << place) for place, column in enumerate(columns) for bit in column]
        start = forms.minus(forms.collect(products, width), form, width)
        # Cells are sought below the adder only.
        tree, image = word.aig.extract(2 * node for node in forms.nodes_of(start))
        back = _inverse(image)
        rewriter = Rewriter(tree, [values[back[literal]] for literal in range(2 * len(tree.fanins))], width)
        rest = rewriter.run(forms.renamed(start, image, width), deadline)
        best = rest and forms.renamed(rest, back, width)
        if rest == {} or None not in word.bits:  # With bits missing, the addends may be at fault.
            break
    return best


def _addends(word: Gates, values: list[int], expected: list[int]) -> Iterator[Columns]:
    yield from word.hints
    yield from guess_addends(word.aig, values, word.bits, expected, word.wires)
