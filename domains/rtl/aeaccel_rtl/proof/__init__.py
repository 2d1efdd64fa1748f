"""Deciding whether a candidate does what the reference does."""

from aeaccel_rtl.proof.prover import Prover
from aeaccel_rtl.proof.verdict import Verdict

__all__ = ["Prover", "Verdict"]
