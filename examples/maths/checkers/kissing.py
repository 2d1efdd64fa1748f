"""B.11: the kissing number."""

from typing import Annotated, Any

import numpy as np
from judging import Case, Checked, Seconds, evaluator, one_case
from pydantic import Field
from reading import Refused, integers

VECTORS, LARGEST = range(1, 2001), 10**30


def check(data: Any, dimensions: int) -> Checked:
    vectors = integers(data, "the vectors", VECTORS, dimensions, largest=LARGEST)
    norms = (vectors**2).sum(axis=1)
    if not norms.min():
        raise Refused(f"vector {norms.argmin()} is zero")
    longest = norms.max()
    for i in range(1, len(vectors)):
        squares = norms[:i] + norms[i] - 2 * (vectors[:i] @ vectors[i])
        if squares.min() < longest:
            raise Refused(f"vectors {np.argmin(squares)} and {i} are closer than the largest norm")
    return len(vectors), vectors.tolist()


def cases(
    split: str, dimensions: Annotated[int, Field(ge=1, le=13)] = 11, seconds: Seconds = 4.0
) -> list[Case]:
    return one_case(split, seconds, dimensions=dimensions)


evaluate = evaluator(check, minimise=False)
