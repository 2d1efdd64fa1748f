"""Sums of products, rebuilt as rows, one compressor tree and one final adder.

`rows` and `booth` turn the terms into a `heap` of weighted bits, `tree` brings those down to two addends, and
`adder` and `upper` add them by graphs from `prefix`. A `genome` makes each choice on the way.
"""

from aeaccel_rtl.rewrite.arithmetic.evolve import mutate
from aeaccel_rtl.rewrite.arithmetic.problem import Problem
from aeaccel_rtl.rewrite.arithmetic.starts import first
from aeaccel_rtl.rewrite.arithmetic.structure import build, describe

__all__ = ["Problem", "build", "describe", "first", "mutate"]
