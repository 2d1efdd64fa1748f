"""Reading the numbers of an untrusted construction, and refusing it with a cause."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Floats = NDArray[np.float64]
Shape = tuple[int | range, ...]

SMALLEST, LARGEST = 1e-30, 1e30
MARGINS = (0.0, *(10.0**power for power in range(-16, -8)))
TOLERANCE = MARGINS[-1]


class Refused(Exception):
    """The construction is not a solution. The message says why."""


def floats(data: Any, name: str, *shape: int | range, largest: float = LARGEST) -> Floats:
    """Finite real numbers in this shape, of which the largest is neither huge nor tiny."""
    numbers = _leaves(data, name, shape, (int, float), "real numbers")
    if bad := [number for number in numbers if not abs(number) <= largest]:
        raise Refused(f"{name} must be finite and at most {largest:g} in size, not {_shown(bad[0])}")
    if max(map(abs, numbers)) < SMALLEST:
        raise Refused(f"{name} are all zero or tiny: the largest must reach {SMALLEST:g}")
    return np.array(numbers, float).reshape(-1, *shape[1:])


def integers(data: Any, name: str, *shape: int | range, largest: int) -> NDArray[np.object_]:
    """Python's own integers, which cannot overflow, in this shape."""
    numbers = _leaves(data, name, shape, (int,), "integers")
    if bad := [number for number in numbers if abs(number) > largest]:
        raise Refused(f"{name} must be at most {largest:g} in size, not {_shown(bad[0])}")
    return np.array(numbers, object).reshape(-1, *shape[1:])


def exact(values: Floats) -> NDArray[np.object_]:
    """The same numbers as fractions."""
    return np.array([Fraction(value) for value in values.flat], object).reshape(values.shape)


def mended(shrink: Callable[[float], T], fault: Callable[[T], str | None]) -> T:
    """The construction, shrunk by the least of `MARGINS` that leaves no fault.

    What is scored and kept is the shrunk one, so the tolerance forgives rounding and earns nothing.
    """
    for margin in MARGINS:
        if not (cause := fault(shrunk := shrink(margin))):
            return shrunk
    raise Refused(f"{cause}, by more than the tolerance of {TOLERANCE:g}")


def _leaves(data: Any, name: str, shape: Shape, types: tuple[type, ...], kind: str) -> list[Any]:
    """Each length is checked before what it holds, so an oversize input costs nothing."""
    level = [data]
    for depth, size in enumerate(shape):
        allowed = range(size, size + 1) if isinstance(size, int) else size
        wanted = size if isinstance(size, int) else f"{size.start} to {size[-1]}"
        subject = f"each row of {name}" if depth else name
        for item in level:
            if not (isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim)):
                raise Refused(f"{subject} must be a list of length {wanted}, not {type(item).__name__}")
            if len(item) not in allowed:
                raise Refused(f"{subject} must have length {wanted}, not {len(item)}")
        level = [part for item in level for part in item]
    numbers = [item.item() if isinstance(item, np.generic) else item for item in level]
    if bad := [type(number) for number in numbers if type(number) not in types]:
        raise Refused(f"{name} must be {kind}, not {bad[0].__name__}")
    return numbers


def _shown(number: float) -> str:
    return f"an integer of {number.bit_length()} bits" if isinstance(number, int) else repr(number)
