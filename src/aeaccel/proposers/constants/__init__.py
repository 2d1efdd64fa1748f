"""Constant fitting: CMA-ES over the numeric literals of the Python blocks."""

from aeaccel.proposers.constants.proposer import build

__all__ = ["build"]
