"""Proving that some gates compute a polynomial."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aeaccel_rtl.aig import FALSE, Aig
from aeaccel_rtl.proof.combinational import forms, vectors
from aeaccel_rtl.proof.combinational.addends import guess_addends, restore_sums
from aeaccel_rtl.proof.combinational.bdd import Columns, adds_up
from aeaccel_rtl.proof.combinational.forms import Form
from aeaccel_rtl.proof.combinational.rewriting import Rewriter

_MAX_REMEMBERED = 64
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
    if rest == {}:
        _proved[key] = None
        if len(_proved) > _MAX_REMEMBERED:
            _proved.pop(next(iter(_proved)))
    return rest and forms.renamed(rest, {new: old for old, new in image.items()}, width)


def polynomial_of(word: Gates, deadline: float) -> Form | None:
    """What a word computes, if that is a small polynomial in the inputs."""
    part, image = _isolate(word, {})
    if not _has_low_degree(part):
        return None
    values = _simulate(part.aig)
    form = _rewrite(part, values, [values[bit or FALSE] for bit in part.bits], {}, deadline)
    return form and forms.renamed(form, {new: old for old, new in image.items()}, len(word.bits))


def _isolate(word: Gates, form: Form) -> tuple[Gates, dict[int, int]]:
    leaves = forms.nodes_of(form)
    aig, image = word.aig.extract([*filter(None, word.bits), *word.spare, *(2 * n for n in leaves)], leaves)
    hints = [
        tuple(tuple(image[literal] for literal in column) for column in hint)
        for hint in word.hints
        if all(literal in image for column in hint for literal in column)
    ]
    return Gates(aig, [None if bit is None else image[bit] for bit in word.bits], hints), image


def _simulate(aig: Aig) -> list[int]:
    return vectors.simulate(aig, {"": tuple(range(len(aig.inputs)))})


def _has_low_degree(word: Gates) -> bool:
    """A quick test. Flip four disjoint sets of inputs in every way: a cubic's values, with signs, cancel."""
    rng, flips = random.Random(0), (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00)
    even = 0x9669
    for _ in range(2):
        columns = {literal: rng.choice(flips) ^ rng.choice((0, 0xFFFF)) for literal in word.aig.inputs}
        values = word.aig.simulate(columns, 16)
        bits = (values[bit or FALSE] for bit in word.bits)
        total = sum(2 * (bit & even).bit_count() - bit.bit_count() << at for at, bit in enumerate(bits))
        if total % (1 << len(word.bits)):
            return False
    return True


def _rewrite(word: Gates, values: list[int], expected: list[int], form: Form, deadline: float) -> Form | None:
    width, best = len(word.bits), None
    for columns in _addends(word, values, expected):
        if not adds_up(word.aig, columns, word.bits):
            continue
        products = [((bit,), 1 << place) for place, column in enumerate(columns) for bit in column]
        start = forms.collect([*products, *((key, -value) for key, value in form.items())], width)
        # Cells are sought below the adder only.
        tree, image = word.aig.extract(2 * node for node in forms.nodes_of(start))
        back = {new: old for old, new in image.items()}
        rewriter = Rewriter(tree, [values[back[literal]] for literal in range(2 * len(tree.fanins))], width)
        rest = rewriter.run(forms.renamed(start, image, width), deadline)
        if rest is not None:
            best = forms.renamed(rest, back, width)
            if not best or None not in word.bits:  # With bits missing, the addends may be at fault.
                break
    return best


def _addends(word: Gates, values: list[int], expected: list[int]) -> Iterator[Columns]:
    yield from word.hints
    yield from guess_addends(word.aig, values, word.bits, expected)
    if None not in word.bits:
        yield tuple((bit,) if bit else () for bit in word.bits)
