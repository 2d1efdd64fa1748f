"""Sums of products, rebuilt as rows, one compressor tree and one final adder."""

from aeaccel_rtl.rewrite.arithmetic.evolve import mutate
from aeaccel_rtl.rewrite.arithmetic.problem import Problem
from aeaccel_rtl.rewrite.arithmetic.starts import first
from aeaccel_rtl.rewrite.arithmetic.structure import build, describe

__all__ = ["Problem", "build", "describe", "first", "mutate"]
