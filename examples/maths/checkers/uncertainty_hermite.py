"""B.4: an uncertainty inequality, by Hermite polynomials."""

import math
from fractions import Fraction
from typing import Annotated, Any

from judging import Case, Checked, Seconds, evaluator, one_case
from polynomials import combine, laguerre, last_root
from pydantic import Field
from reading import exact, floats


def check(data: Any, n: int) -> Checked:
    coefficients = floats(data, "the coefficients", n)
    basis = [[c << (2 * k) for c in laguerre(2 * k)] for k in range(n + 1)]  # H0, H4, ..., in powers of x^2
    weights = list(exact(coefficients))
    weights.append(Fraction(-sum(w * p[0] for w, p in zip(weights, basis, strict=False)), basis[-1][0]))
    common = math.lcm(*(weight.denominator for weight in weights))
    square = last_root(combine([int(weight * common) for weight in weights], basis))
    return float(square) / math.tau, coefficients.tolist()


def cases(split: str, n: Annotated[int, Field(ge=1, le=12)] = 3, seconds: Seconds = 4.0) -> list[Case]:
    return one_case(split, seconds, n=n)


evaluate = evaluator(check, minimise=True)
