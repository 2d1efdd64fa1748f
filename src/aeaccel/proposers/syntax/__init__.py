"""Syntax mutation: typed changes to the expressions and statements of the Python blocks."""

from aeaccel.proposers.syntax.proposer import build

__all__ = ["build"]
