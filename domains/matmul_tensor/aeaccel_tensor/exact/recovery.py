"""From a numerical solution to a verified scheme."""

import time
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from aeaccel_tensor.exact.basis import framed, sheared
from aeaccel_tensor.exact.equations import Equations
from aeaccel_tensor.exact.newton import polish
from aeaccel_tensor.exact.rational import SHORT, height, scheme_of
from aeaccel_tensor.exact.scaling import normalised
from aeaccel_tensor.exact.solution import Solution
from aeaccel_tensor.exact.values import SIMPLE, TRIANGLES, Menu, settled
from aeaccel_tensor.exact.zeros import sparse
from aeaccel_tensor.scheme import Gaussian, Ring, Scheme
from aeaccel_tensor.verify import is_exact

SECOND_THOUGHTS = 3  # further attempts at shorter coefficients, once there is a scheme


def patience(rank: int) -> float:
    """CPU-seconds after which `recover` seldom succeeds."""
    return min(2 * (rank / 40) ** 3 + 0.5, 15)


def recover(solution: Solution, ring: Ring, rng: np.random.Generator, seconds: float) -> Scheme | None:
    """An exact scheme within `ring`, of at most the solution's rank, or None.

    It tries new random choices until soon after `seconds` of this thread's CPU time.
    """
    deadline = time.thread_time() + seconds
    polished = polish(solution, deadline)
    if polished is None:
        return None
    found: list[Scheme] = []
    thoughts = 0
    for start, menu in _attempts(polished, rng, deadline):
        if time.thread_time() > deadline or thoughts > SECOND_THOUGHTS:
            break
        if not (found and menu is TRIANGLES):  # its numbers are never the shorter ones
            schemes = _attempt(start, menu, rng, deadline)
            found += [scheme for scheme in schemes if scheme.ring.within(ring) and is_exact(scheme)]
            thoughts += bool(found)
        if any(_length(scheme) <= SHORT for scheme in found):
            break
    return min(found, key=_length, default=None)


def exact_by(
    deadline: float, solution: Solution, ring: Ring, rng: np.random.Generator, seconds: float
) -> Scheme | None:
    """`recover` before a `time.monotonic` deadline. A solution is rare, so it may always have a second."""
    return recover(solution, ring, rng, min(seconds, max(deadline - time.monotonic(), 1)))


def _attempts(
    solution: Solution, rng: np.random.Generator, deadline: float
) -> Iterator[tuple[Solution, Menu]]:
    """Symmetric attempts are much cheaper, but the symmetry can force a root that its expansion avoids."""
    expanded = solution.expanded()
    while True:
        for menu in (SIMPLE, SIMPLE, SIMPLE, TRIANGLES):
            symmetric = [(solution, SIMPLE), (expanded, menu), (solution, TRIANGLES)]
            yield from symmetric if solution.orders else [(expanded, menu)]
        expanded = _shaken(expanded, rng, deadline)
        if solution.orders:
            solution = _shaken(solution, rng, deadline)


def _shaken(solution: Solution, rng: np.random.Generator, deadline: float) -> Solution:
    """Another solution nearby. Polishing lowers its norm, and with that often its factors' ranks."""
    u, v, w = (x + 0.05 * rng.normal(size=x.shape) * (x != 0) for x in solution.factors)
    return polish(replace(solution, factors=(u, v, w)), deadline) or solution


def _attempt(start: Solution, menu: Menu, rng: np.random.Generator, deadline: float) -> list[Scheme]:
    """The unverified schemes of one random pass: choose bases, pin zeros, pin values, round."""
    equations = Equations(start)
    x = sparse(equations, equations.flat(sheared(framed(start, rng))), rng, deadline)
    rational = settled(equations, x, menu, rng, deadline)
    return [] if rational is None else _roundings(equations.solution(rational).expanded())


def _roundings(solution: Solution) -> list[Scheme]:
    """A rational solution as it stands, and made sparser by the changes of basis that a grading forbade."""
    equations = Equations(solution)
    x = equations.flat(sheared(solution))
    tidy = equations.solution(normalised(equations, x, -abs(x))[0])
    return [scheme for scheme in map(scheme_of, (tidy, solution)) if scheme is not None]


def _length(scheme: Scheme) -> float:
    """The mean bits of a nonzero coefficient's numerator and denominator."""
    numbers = [x for factor in scheme.factors for x in factor[factor != 0].tolist()]
    parts: list[int | Fraction] = []
    for x in numbers:
        parts += (x.real, x.imag) if isinstance(x, Gaussian) else (x,)
    return height(np.array([min(abs(x.numerator) * x.denominator, 2**62) for x in parts if x])) / len(numbers)
