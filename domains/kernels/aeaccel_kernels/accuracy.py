"""One measure of a kernel's error, for numpy arrays and torch tensors alike."""

from __future__ import annotations

from typing import Any

from aeaccel import CandidateError, Outcome
from aeaccel_kernels.kernel import Kernel, Problem

# Four units in the last place for the 16-bit types. Sums in the wider types gather more rounding than that.
TOLERANCE = {"bfloat16": 2.0**-5, "float16": 2.0**-8, "float32": 1e-4, "float64": 1e-10}


class Expected:
    """A reference output. An output's error is the largest |out - ref| / (|ref| + typical).

    `typical` is the root mean square of the element's row, or of the whole reference if that is larger:
    a sum that cancels to nearly zero still carries the rounding of its terms. Taking the largest error,
    not a norm, lets one wrong element of an edge tile fail.
    """

    def __init__(self, kernel: Kernel, problem: Problem, xp: Any, *inputs: Any) -> None:
        output = kernel.output(problem)
        values = kernel.reference(xp, problem, *inputs)
        if tuple(values.shape) != tuple(output.shape):
            raise ValueError(f"the reference has shape {tuple(values.shape)}, but the output {output.shape}")
        squares = (values * values).mean(-1)[..., None]
        typical = xp.maximum(squares, squares.mean()) ** 0.5
        # Beside a narrower float, float32 holds the reference well enough, and halves the traffic of a check.
        dtype = xp.float32 if output.dtype in ("float16", "bfloat16") else xp.float64
        self._values = xp.asarray(values, dtype=dtype)
        self._scale = xp.asarray(abs(values) + typical + 1e-30, dtype=dtype)
        self._tolerance = TOLERANCE.get(output.dtype, 0.0) if kernel.tolerance is None else kernel.tolerance

    def check(self, out: Any) -> float:
        """The error of `out`. Raises `CandidateError` if it is too large."""
        if out.shape != self._values.shape:
            raise CandidateError(
                Outcome.INCORRECT, f"the output has shape {tuple(out.shape)}, not {tuple(self._values.shape)}"
            )
        error = float(abs((out - self._values) / self._scale).max())
        if error != error:
            raise CandidateError(
                Outcome.INCORRECT, "the output holds NaN: some of it was unwritten, or undefined"
            )
        if error > self._tolerance:
            raise CandidateError(
                Outcome.INCORRECT, f"error {error:.3g} is over the tolerance {self._tolerance:.3g}"
            )
        return error
