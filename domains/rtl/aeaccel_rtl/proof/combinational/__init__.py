"""Equivalence of two circuits that hold no state."""

from aeaccel_rtl.proof.combinational.comparison import Comparison, compare

__all__ = ["Comparison", "compare"]
