"""Small floating-point formats in exact fractions. Rounding searches the format's values for the nearest."""

import itertools
import math
import random
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction

from ports import drive, expect


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    fraction_bits: int
    last: int
    """The code that overflow gives: infinity, or the largest number. Higher codes are NaN."""
    has_infinity: bool
    nan: int

    @property
    def sign(self):
        return 1 << self.exponent_bits + self.fraction_bits

    @property
    def bias(self):
        return 2 ** (self.exponent_bits - 1) - 1

    def magnitude(self, code):
        """Infinity counts as the next power of two, which is how IEEE 754 rounds to it."""
        exponent, fraction = divmod(code, 1 << self.fraction_bits)
        significand = fraction + (bool(exponent) << self.fraction_bits)
        return math.ldexp(significand, max(exponent, 1) - self.bias - self.fraction_bits)

    def value(self, code):
        """As a Python float, which holds each of them exactly."""
        size = code % self.sign
        if size > self.last:
            return math.nan
        magnitude = math.inf if self.has_infinity and size == self.last else self.magnitude(size)
        return -magnitude if code & self.sign else magnitude

    def nearest(self, size):
        above = bisect_left(range(self.last), float(size), key=self.magnitude)
        codes = range(max(above - 1, 0), above + 1)
        return min(codes, key=lambda code: (abs(Fraction(self.magnitude(code)) - size), code % 2))

    def fma(self, *codes):
        a, b, c = map(self.value, codes)
        rough = a * b + c  # Right about NaN, infinity and the sign, also of a zero.
        if math.isnan(rough):
            return self.nan
        size = self.last if math.isinf(rough) else self.nearest(abs(Fraction(a) * Fraction(b) + Fraction(c)))
        return size + self.sign * (math.copysign(1, rough) < 0)


def operands(form, rng, count):
    """Special values in every mix, then sums that overlap, cancel, tie and underflow."""
    unit, codes = 1 << form.fraction_bits, 2 * form.sign
    special = [0, 1, unit - 1, unit, form.bias * unit, form.last - 1, form.last, form.nan]
    for a, b, c in itertools.product(special, repeat=3):
        yield from ((a, b, c), (a + form.sign, b, c), (a, b + form.sign, c + form.sign))
    for _ in range(count):
        a, b = rng.randrange(codes), rng.randrange(codes)
        if rng.random() < 0.2:
            a &= form.sign + unit - 1  # Subnormal.
        if rng.random() < 0.3:
            b &= -unit // 2  # A short significand makes ties.
        reach = rng.choice([2, 2 * unit, 12 * unit, 30 * unit, codes])
        c = form.fma(a, b, 0) + rng.randint(-reach, reach)
        if rng.random() < 0.2:
            c = rng.randrange(3)  # So small that it only breaks a tie.
        yield a, b, (c + rng.choice([0, form.sign])) % codes


async def check_fma(dut, form, count=3000):
    for a, b, c in operands(form, random.Random(0), count):
        await drive(dut, a=a, b=b, c=c)
        expect(dut, f"{a:#x} * {b:#x} + {c:#x}", y=form.fma(a, b, c))
