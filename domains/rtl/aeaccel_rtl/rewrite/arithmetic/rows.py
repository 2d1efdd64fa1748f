"""From products of words to a heap of weighted bits."""

from __future__ import annotations

from collections import Counter
from itertools import zip_longest

from aeaccel_rtl.rewrite.arithmetic import booth
from aeaccel_rtl.rewrite.arithmetic.gates import FALSE, TRUE, Gates
from aeaccel_rtl.rewrite.arithmetic.genome import Genome
from aeaccel_rtl.rewrite.arithmetic.heap import Heap, Operand
from aeaccel_rtl.rewrite.arithmetic.problem import Problem, signed_digits
from aeaccel_rtl.rewrite.arithmetic.tree import Tree

Products = dict[tuple[Operand, ...], int]
"""The coefficient of each product. Its factors are sorted, and a factor of one bit is unsigned."""
_FEWEST_RECODED = 3


def make_heap(gates: Gates, problem: Problem, genome: Genome) -> Heap:
    return _Rows(gates, problem.width, genome).heap(read_products(gates, problem))


def read_products(gates: Gates, problem: Problem) -> Products:
    literals = {0: FALSE, 1: TRUE}
    for port, nets in problem.ports.items():
        for index, net in enumerate(nets):
            if net not in literals:
                literals[net] = gates.input(port, index)
    products: Products = {}
    for words, coefficient in problem.terms.items():
        factors = []
        for word in words:
            lone = len(word.bits) == 1
            factors.append(Operand(tuple(literals[net] for net in word.bits), word.signed and not lone))
            coefficient *= -1 if lone and word.signed else 1
        _count(products, factors, coefficient)
    return _gather_multipliers(products, problem.width)


def _count(products: Products, factors: list[Operand], coefficient: int) -> None:
    key = tuple(sorted([*(f for f in factors if len(f.bits) > 1), *{f for f in factors if len(f.bits) == 1}]))
    products[key] = products.get(key, 0) + coefficient


def _gather_multipliers(products: Products, width: int) -> Products:
    """Shift-and-add, one word gated by many bits, is a multiplication, and so it can be recoded."""
    gated: dict[tuple[Operand, int], dict[int, tuple[Operand, ...]]] = {}
    for factors, coefficient in products.items():
        if len(factors) == 2 and len(digits := signed_digits(coefficient, width)) == 1:
            bit, word = sorted(factors, key=lambda factor: len(factor.bits))
            if len(bit.bits) == 1 < len(word.bits):
                gated.setdefault((word, digits[0][1]), {})[digits[0][0]] = factors
    products = dict(products)
    for (word, sign), found in list(gated.items()):
        if len(found) > _FEWEST_RECODED:
            low, high = min(found), max(found) + 1
            top = gated[word, -sign].pop(high, None) if len(gated.get((word, -sign), ())) == 1 else None
            keys = [found.get(place) for place in range(low, high)] + ([top] if top else [])
            bits = [next(f[0] for f in key if f != word) if key else FALSE for key in keys]
            for key in filter(None, keys):
                del products[key]
            _count(products, [word, Operand(tuple(bits), bool(top))], sign << low)
    return products


class _Rows:
    def __init__(self, gates: Gates, width: int, genome: Genome) -> None:
        self._gates, self._width, self._genome = gates, width, genome
        self._products = 0

    def heap(self, products: Products, heap: Heap | None = None) -> Heap:
        heap = heap or Heap()
        products = {factors: c for factors, c in products.items() if c % (1 << self._width)}
        while switches := Counter(f for key in products if len(key) > 1 for f in key if len(f.bits) == 1):
            self._switch(heap, products, switches.most_common(1)[0][0])
        for factors, coefficient in products.items():
            self._product(heap, list(factors), coefficient)
        return heap

    def _switch(self, heap: Heap, products: Products, switch: Operand) -> None:
        """Take out the terms that a bit gates. What it chooses between shares rows, through multiplexers."""
        on: Products = {}
        off: Products = {}
        for factors in [factors for factors in products if switch in factors]:
            rest, change = tuple(f for f in factors if f != switch), products.pop(factors)
            base = products.get(rest, 0)
            if base and self._digits(base + change) <= self._digits(change):
                off[rest] = products.pop(rest)
            on[rest] = off.get(rest, 0) + change
        for side, other, bit in ((on, off, switch[0]), (off, on, switch[0] ^ 1)):
            for factors in [key for key in side if sum(len(f.bits) > 1 for f in key) > 1]:
                if side[factors] and not other.get(factors):  # Gating an operand is cheaper than its rows.
                    _count(products, self._gated(factors, bit), side.pop(factors))
        (ones, one), (zeros, zero) = (self.heap(side).columns(self._width) for side in (on, off))
        self._gates.section = "Terms that one bit chooses between"
        layers = zip_longest(*(zip_longest(*pair, fillvalue=FALSE) for pair in zip(ones, zeros, strict=True)))
        for layer in layers:
            bits = [self._gates.mux(switch[0], *pair) if pair else FALSE for pair in layer]
            heap.add_word(self._gates.vector("chosen", bits), False, 1)
        heap.add(TRUE, zero)
        heap.add(switch[0], one - zero)

    def _gated(self, factors: tuple[Operand, ...], bit: int) -> list[Operand]:
        word = min((f for f in factors if len(f.bits) > 1), key=lambda f: len(f.bits))
        self._gates.section = "An operand, or zero"
        bits = self._gates.vector("gated", (self._gates.and_(bit, other) for other in word.bits))
        rest = list(factors)
        rest.remove(word)
        return [*rest, Operand(tuple(bits), word.signed)]

    def _digits(self, coefficient: int) -> int:
        return len(signed_digits(coefficient, self._width))

    def _product(self, heap: Heap, factors: list[Operand], coefficient: int) -> None:
        factors.sort(key=lambda factor: len(factor.bits))
        while len(factors) > 2:
            factors = [*factors[2:], self._worked_out(factors[:2], 1)]
        if len(factors) == 2 and self._genome.share and self._digits(coefficient) > 1:
            shift = signed_digits(coefficient, self._width)[0][0]
            factors, coefficient = (
                [factors[1], self._worked_out(factors[:1], coefficient >> shift)],
                1 << shift,
            )
        if len(factors) == 2:
            self._multiply(heap, factors, coefficient)
        elif not factors:
            heap.add(TRUE, coefficient)
        else:
            if self._genome.share and len(factors[0].bits) > _FEWEST_RECODED:
                coefficient = self._share(heap, factors[0], coefficient)
            heap.add_word(factors[0].bits, factors[0].signed, coefficient)

    def _share(self, heap: Heap, word: Operand, coefficient: int) -> int:
        """Work out the commonest pair of signed digits once. Returns what is left of the coefficient."""
        digits = dict(signed_digits(coefficient, self._width))
        best = 0, 0, 0
        for gap in range(1, len(word.bits)):
            for sign in (1, -1):
                left, pairs, times = dict(digits), 0, 0
                for place, digit in digits.items():
                    if place in left and left.get(place + gap) == sign * digit:
                        pairs, times = pairs + 1, times + (left.pop(place + gap) << place)
                if pairs > max(best[0], 1):
                    best = pairs, (1 << gap) + sign, times
        pairs, factor, times = best
        if pairs:
            self._product(heap, [self._worked_out([word], factor)], times)
        return coefficient - factor * times

    def _worked_out(self, factors: list[Operand], coefficient: int) -> Operand:
        """A product in plain binary, to be an operand. Its carries ripple: small and provable, but slow."""
        low = high = coefficient
        for factor in factors:
            weights = [factor.weight(place) for place in range(len(factor.bits))]
            ends = min(weights[-1], 0), sum(weight for weight in weights if weight > 0)
            corners = [x * y for x in (low, high) for y in ends]
            low, high = min(corners), max(corners)
        width = min(self._width, max(high, ~low, 1).bit_length() + (low < 0))
        heap = Heap()
        if len(factors) == 2:
            self._multiply(heap, factors, coefficient)
        else:
            heap.add_word(factors[0].bits, factors[0].signed, coefficient)
        return Operand(Tree(self._gates, Genome(), "factor").total(heap, width), low < 0)

    def _multiply(self, heap: Heap, factors: list[Operand], coefficient: int) -> None:
        genome, gates = self._genome, self._gates
        y, x = factors[::-1] if genome.swap else factors
        self._products += 1
        name, size = f"mul{self._products}_row", len(y.bits)
        plain = genome.plain_rows + (size - genome.plain_rows) % 2 * y.signed
        if genome.selector == "and" or x == y or min(size - plain + 1, len(x.bits)) < _FEWEST_RECODED:
            plain = size
        gates.section = f"Product {self._products}: " + ("AND rows" if plain == size else "radix-4 rows")
        for place in range(plain):
            self._and_row(heap, f"{name}{place}", x, y[place], coefficient * y.weight(place))
        carry, place = FALSE, plain
        while place + 1 < size:
            own = genome.of_row((place - plain) // 2)
            selector = own.selector
            if y.signed and place + 2 == size and selector.endswith("to_two"):
                selector = "dual_rail"  # No row follows to take a carry.
            row = booth.Row(selector, own.fold, genome.row_time)
            pair = y[place + 1], y[place], carry
            carry = booth.add_row(gates, heap, f"{name}{place}", x, pair, coefficient << place, row)
            place += 2
        if plain < size and not y.signed:
            one, two = gates.xor(y[place], carry), gates.and_(y[place], carry)
            bits = (gates.pick((one, x[at]), (two, x[at - 1])) for at in range(len(x.bits) + 1))
            heap.add_word(gates.vector(f"{name}{place}", bits), x.signed, coefficient << place)

    def _and_row(self, heap: Heap, name: str, x: Operand, bit: int, weight: int) -> None:
        bits = self._gates.vector(name, (self._gates.and_(bit, other) for other in x.bits))
        heap.add_word(bits, x.signed, weight)
