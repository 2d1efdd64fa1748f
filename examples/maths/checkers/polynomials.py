"""Exact work on polynomials with integer coefficients, lowest power first."""

from fractions import Fraction
from itertools import pairwise
from math import comb, prod

from reading import Refused

Polynomial = list[int]
PRECISION = Fraction(1, 2**60)


def laguerre(degree: int) -> Polynomial:
    """The Laguerre polynomial with alpha = -1/2, times 2^degree degree!.

    At x^2, and for an even degree, it is the Hermite polynomial H(2 degree) over 2^degree.
    """
    return [(-2) ** k * comb(degree, k) * prod(range(2 * k + 1, 2 * degree, 2)) for k in range(degree + 1)]


def combine(weights: list[int], basis: list[Polynomial]) -> Polynomial:
    pairs = list(zip(weights, basis, strict=True))
    return [sum(w * p[k] for w, p in pairs if k < len(p)) for k in range(max(map(len, basis)))]


def divide(p: Polynomial, root: int) -> tuple[Polynomial, int]:
    """The quotient by x - root, and the remainder, which is p(root)."""
    carried = [0]
    for coefficient in reversed(p):
        carried.append(carried[-1] * root + coefficient)
    return carried[-2:0:-1], carried[-1]


def last_root(p: Polynomial) -> Fraction:
    """A proven upper bound on the real roots, within `PRECISION` of the last.

    It bisects from the right, and Descartes' rule of signs clears intervals (Collins and Akritas, 1976).
    A root at which p only touches zero counts too, which can only make the bound worse.
    """
    p = p[: max(k for k, c in enumerate(p) if c) + 1]
    degree, lead = len(p) - 1, p[-1].bit_length()
    # Fujiwara's bound: all roots lie below 2^bits.
    bits = max([0, *((c.bit_length() - lead) // (degree - k) + 3 for k, c in enumerate(p[:-1]))])
    # Each entry is p on an interval, stretched to (0, 1).
    pending = [([c << (bits * k) for k, c in enumerate(p)], Fraction(0), Fraction(1 << bits))]
    while pending:
        q, low, width = pending.pop()
        if not sum(q):
            return low + width
        signs = [c > 0 for c in _shifted(q[::-1]) if c]
        if any(a != b for a, b in pairwise(signs)):
            if width < PRECISION:
                return low + width
            left = [c << (degree - k) for k, c in enumerate(q)]
            pending += [(left, low, width / 2), (_shifted(left), low + width / 2, width / 2)]
    raise Refused("the function has no positive root")


def _shifted(p: Polynomial) -> Polynomial:
    """p(x + 1)."""
    shifted = []
    while p:
        p, value = divide(p, 1)
        shifted.append(value)
    return shifted
