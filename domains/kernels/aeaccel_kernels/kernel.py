"""How a kernel describes itself to the harness, which alone allocates, launches, checks and times."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from aeaccel import InputError

# The values are integers, floats or text: whatever one cell of a table can hold.
Problem = Mapping[str, Any]
Config = Mapping[str, Any]
Backend = Literal["triton", "pallas", "pallas-tpu"]

ITEM_BYTES = {"float64": 8, "float32": 4, "float16": 2, "bfloat16": 2, "int64": 8, "int32": 4, "int8": 1}


@dataclass(frozen=True)
class Array:
    """A contiguous array for the harness to allocate.

    An input holds standard normal values, unless `values` makes others from a numpy random generator.
    """

    shape: tuple[int, ...]
    dtype: str
    values: Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if self.dtype not in ITEM_BYTES:
            raise InputError(f"unknown dtype {self.dtype!r}. Use one of: {', '.join(ITEM_BYTES)}.")

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * ITEM_BYTES[self.dtype]

    @property
    def poison(self) -> float:
        """What an output holds before a launch, so that an unwritten element shows."""
        return math.nan if "float" in self.dtype else -(2 ** (8 * ITEM_BYTES[self.dtype] - 1))


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """A kernel, its reference and its config space.

    Attributes:
        backend: "pallas" is Mosaic GPU. A "pallas-tpu" kernel can be checked, but not timed.
        launch: Triton: `launch(problem, config, out, *inputs, *scratch)` starts the kernel on
            contiguous tensors and allocates nothing. Pallas: `launch(problem, config, *inputs)`
            returns the output.
        reference: `reference(xp, problem, *inputs)` gives the right output from float64 inputs.
            `xp` is numpy in the interpreter and torch on a GPU.
        examples: Small ragged problems for the interpreter. The first names the problem's columns.
        legal: Why a config cannot serve a problem, or None if it can.
        scratch: Work buffers of a Triton kernel. They start as zeros, and launches share them.
        flops: Matrix operations of a problem. With it, a time is rejected if the device could not
            have done them, or read the inputs, so fast.
        library: `library(problem, *inputs)` is the torch call to time beside the kernel.
        family: Problems that share the values of these columns, in any order, fall on one side
            of the train/test split. By default, all integer columns.
        tolerance: The largest `accuracy.error` that passes. By default it follows the output's dtype.
    """

    name: str
    backend: Backend
    launch: Callable[..., Any]
    inputs: Callable[[Problem], Sequence[Array]]
    output: Callable[[Problem], Array]
    reference: Callable[..., Any]
    configs: Sequence[Config]
    examples: Sequence[Problem]
    legal: Callable[[Problem, Config], str | None] = lambda problem, config: None
    scratch: Callable[[Problem, Config], Sequence[Array]] = lambda problem, config: ()
    flops: Callable[[Problem], float] | None = None
    library: Callable[..., Any] | None = None
    family: Sequence[str] = ()
    tolerance: float | None = None

    def __post_init__(self) -> None:
        if self.backend not in get_args(Backend):
            raise InputError(
                f"{self.name}: backend must be one of {get_args(Backend)}, not {self.backend!r}."
            )
        for field, rows in (("configs", self.configs), ("examples", self.examples)):
            if not rows or any(row.keys() != rows[0].keys() for row in rows):
                raise InputError(f"{self.name}: {field} must be one or more dicts, all with the same keys.")
        if any("int" in array.dtype and not array.values for array in self.inputs(self.examples[0])):
            raise InputError(f"{self.name}: an integer input needs `values`, as in Array(..., values=draw).")
        if unknown := set(self.family) - set(self.examples[0]):
            raise InputError(f"{self.name}: family names {sorted(unknown)}, which the examples lack.")


def grid(**choices: Iterable[Any]) -> list[Config]:
    """Every combination of the choices: `grid(block=[64, 128], num_warps=[4, 8])` has four configs."""
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


def named(values: Problem | Config) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())
