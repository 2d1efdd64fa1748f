"""The algebraic prover. It proves words of the two sides equal, from the inputs on, and makes them one.

A word's polynomial is read off one side's word-level cells. Simulation finds the gates of the other side that
should compute it, and backward rewriting proves that they do. Logic that reads both is then often the same.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from functools import cache, partial

from aeaccel_rtl.aig import FALSE, TRUE
from aeaccel_rtl.netlist import Bits
from aeaccel_rtl.proof.combinational import forms, identity, operands
from aeaccel_rtl.proof.combinational.forms import Form
from aeaccel_rtl.proof.combinational.miter import Miter, Pattern
from aeaccel_rtl.proof.combinational.readings import Reading, read_word
from aeaccel_rtl.proof.combinational.words import Match, View, sums_of

MAX_WIDTH = 256
MIN_WIDTH = 6
"""SAT copes with narrower words, and merging them could take the adder cells of a wider one apart."""
_MAX_SELECTS = 3
_SPARE_BITS = 2
"""If a word's lowest bits are unused, the other side may have no trace of them, and borrows ours."""


class Algebra:
    def __init__(self, miter: Miter, deadline: float) -> None:
        self._deadline = deadline
        self.merged = False
        self.suspects: list[Pattern] = []
        """Inputs on which two words may differ."""
        self._equal: dict[int, int] = {}
        """By node, the earlier literal that it was proved to equal, until the miter is rewritten."""
        self._use(miter)

    def run(self) -> Miter:
        products = False
        for side in (0, 1):
            sums = sums_of(self._views[side].side)
            products |= any(sums.values())
            self._sweep(side, [cell.y for cell in sums])
        if not products:
            ports = self._miter.reference.netlist.outputs.values()
            self._sweep(0, list(ports), from_gates=True)
        return self._miter

    def _use(self, miter: Miter) -> None:
        self._miter, self._equal = miter, {}
        self._views = View(miter, miter.reference), View(miter, miter.candidate)

    def _sweep(self, side: int, words: list[Bits], from_gates: bool = False) -> None:
        """In rounds. A word waits for the next if it reads one that was merged in this."""
        while words and self._miter.open_goals:
            waiting, ours, theirs = [], self._views[side], self._views[1 - side]
            changed: set[int] = set()
            for nets in words:
                worth = len(nets) >= MIN_WIDTH and time.monotonic() < self._deadline
                match = ours.match(nets, theirs) if worth else None
                if not match or not MIN_WIDTH <= len(match.nets) <= MAX_WIDTH:
                    continue
                if changed and not changed.isdisjoint(self._miter.aig.cone(filter(None, match.ours))):
                    waiting.append(nets)
                    continue
                before = len(self._equal)
                proved = self._prove(ours, theirs, match, from_gates)
                if len(self._equal) > before:
                    changed |= {bit >> 1 for bit in match.ours if bit} - theirs.nodes
                    waiting += [] if proved else [nets]  # Its operands were merged.
            if not self._equal:
                return
            self.merged, words = True, waiting
            self._use(self._miter.rewritten(self._equal))

    def _prove(self, ours: View, theirs: View, match: Match, from_gates: bool) -> bool:
        aig, values = self._miter.aig, self._miter.values
        size, signed = forms.without_extension(match.theirs)
        bits, others = match.ours[:size], match.theirs[:size]
        cone = aig.cone(filter(None, others))
        spare = [bit for bit, other in zip(bits[:_SPARE_BITS], others, strict=False) if other is None and bit]
        word_level = cache(lambda: self._word_level(theirs, match.wire[:size], others))
        readings = read_word(ours.side, match.nets, cone, size, len(cone))
        tried = []
        for reading in self._from_gates(ours, bits) if from_gates else readings:
            expected = forms.evaluate(reading.form, values, size)
            if any(bit is not None and values[bit] != own for bit, own in zip(bits, expected, strict=True)):
                continue
            word = identity.Gates(aig, others, theirs.hints(expected), theirs.wide_words, spare)
            if reading.form in word_level() or self._computes(word, reading, cone):
                self._merge(match.ours, match.theirs if reading.fits(size, signed) else others)
                return True
            tried.append(reading.form)
        for form in tried:
            if max(map(len, form), default=0) > 1:
                missing = [2 * node for node in forms.nodes_of(form) - cone]
                if twins := operands.twins(self._miter, missing, cone, self._deadline):
                    self._merge(missing, twins)
                    break
        return False

    def _from_gates(self, view: View, bits: Sequence[int | None]) -> Iterator[Reading]:
        """Where neither side has word-level cells, rewriting finds the polynomial too."""
        if None not in bits:
            hints = view.hints([self._miter.values[bit or FALSE] for bit in bits])
            word = identity.Gates(self._miter.aig, bits, hints, view.wide_words)
            form = identity.polynomial_of(word, self._deadline)
            if form is not None:
                yield Reading(form)

    def _word_level(self, view: View, nets: Bits, bits: Sequence[int | None]) -> list[Form]:
        """The polynomials of the other side's word, if it too is made of word-level cells."""
        if None in bits or [view.side.literals.get(net) for net in nets] != bits:
            return []
        shared = self._views[0].nodes & self._views[1].nodes
        return [reading.form for reading in read_word(view.side, nets, shared, len(nets), len(view.nodes))]

    def _computes(self, word: identity.Gates, reading: Reading, cone: set[int]) -> bool:
        form, selects = reading.form, reading.selects
        if None not in word.bits and not forms.nodes_of(form) <= cone:
            return False
        # Gates that follow a final adder hide it. With the selects fixed, they are mostly gone.
        by_cases = partial(identity.holds_by_cases, word, form, selects, self._deadline)
        few = 0 < len(selects) <= _MAX_SELECTS
        if few and not word.hints and by_cases():
            return True
        rest = identity.difference(word, form, self._deadline)
        if rest is None and few and word.hints:
            return by_cases()
        if rest:
            # With only the literals of a shortest product set to 1, no other product counts.
            places = {literal: place for place, literal in enumerate(self._miter.aig.inputs)}
            self.suspects.append(frozenset(places[bit] for bit in min(rest, key=len) if bit in places))
        return rest == {}

    def _merge(self, bits: Sequence[int | None], others: Sequence[int | None]) -> None:
        for bit, other in zip(bits, others, strict=False):
            if bit is not None and other is not None:
                low, high = sorted((self._root(bit), self._root(other)))
                if low >> 1 != high >> 1:
                    self._equal[high >> 1] = low ^ high & TRUE

    def _root(self, literal: int) -> int:
        while literal >> 1 in self._equal:
            literal = self._equal[literal >> 1] ^ literal & TRUE
        return literal
