"""Student's t intervals over cases."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from aeaccel.task.evaluation import Evaluation, bounded


def paired_lead(
    first: Evaluation, second: Evaluation, weights: Sequence[float] | None = None
) -> tuple[float | None, tuple[float, float] | None]:
    """The `mean_interval` over cases of the first's score less the second's."""
    if not first.cases or len(first.cases) != len(second.cases):
        return None, None
    differences = [bounded(ours - theirs) for ours, theirs in zip(first.cases, second.cases, strict=True)]
    return mean_interval(differences, weights)


def mean_interval(
    values: Sequence[float], weights: Sequence[float] | None = None
) -> tuple[float, tuple[float, float] | None]:
    """The weighted mean and, given enough values, its 95% Student's t interval.

    Unequal weights leave fewer effective cases: (sum of w)^2 / sum of w^2, after Kish.
    """
    if not weights or len(weights) != len(values):
        weights = [1.0] * len(values)
    # Scaling by a power of two is exact, and keeps the squares of scores such as -1e300 finite.
    scale = math.ldexp(0.5, math.frexp(max(map(abs, values), default=0.0))[1])
    values = [value / scale for value in values]
    mean = statistics.fmean(values, weights)
    freedom = math.fsum(weights) ** 2 / math.fsum(weight**2 for weight in weights) - 1
    if freedom < 0.5:
        return bounded(mean * scale), None
    variance = statistics.fmean([(value - mean) ** 2 for value in values], weights)
    half = t_95(freedom) * math.sqrt(variance / freedom)
    return bounded(mean * scale), (bounded((mean - half) * scale), bounded((mean + half) * scale))


def t_95(freedom: float) -> float:
    """The t with P(|T| > t) = 0.05, by bisection, for 0.5 degrees of freedom or more.

    It is scipy's `stdtrit(freedom, 0.975)`, whose import takes longer than all the rest of `status`.
    """
    low, high = 1.9, 2.0
    while _tails(high, freedom) > 0.05:
        low, high = high, 2 * high
    while low < (middle := (low + high) / 2) < high:
        low, high = (middle, high) if _tails(middle, freedom) > 0.05 else (low, middle)
    return high


def _tails(t: float, freedom: float) -> float:
    """P(|T| > t) = I_x(freedom / 2, 1 / 2), at x = freedom / (freedom + t^2)."""
    x, rest = freedom / (freedom + t * t), t * t / (freedom + t * t)
    return _beta(x, freedom / 2, 0.5) if x < 0.5 else 1 - _beta(rest, 0.5, freedom / 2)


def _beta(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function I_x(a, b) for x <= 0.5, by its hypergeometric series."""
    total, term, n = 0.0, 1.0, 0
    while total + term > total:
        total, term, n = total + term, term * x * (a + b + n) / (a + 1 + n), n + 1
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return total / a * math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta)
