"""What a rewrite is: a site in the original, the genes that choose a structure, and the patch they make."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from aeaccel_rtl.netlist import Bits

Objective = Literal["area", "delay", "adp", "power"]
Genes = Mapping[str, Any]
"""Small JSON data. The same genes always build the same text."""


@dataclass(frozen=True)
class Patch:
    """A combinational module that takes over some of the original's nets."""

    kind: str
    """One word for its name, such as `sum` or `compare`."""
    about: str
    """What it computes and how, for the comment above it."""
    inputs: Mapping[str, Bits]
    """By port name, the nets that it reads. Each port is declared `wire [n-1:0]`, unsigned."""
    outputs: Mapping[str, Bits]
    """By port name, the nets that it drives from now on, for all their readers."""
    body: Sequence[str]
    """Lines of Verilog-2005 between the ports and `endmodule`."""


class Site(Protocol):
    """Sites may overlap, as other ways to rebuild the same logic."""

    @property
    def key(self) -> str:
        """Equal for sites of one shape, such as the cells of an array. They evolve as one."""

    @property
    def covers(self) -> frozenset[int]:
        """The nets that it drives or makes needless. Two sites that share one are never used together."""

    @property
    def size(self) -> int:
        """Roughly how many gates are at stake."""

    def first(self, objective: Objective) -> Sequence[Genes]:
        """Textbook structures to start from, the likeliest first."""

    def mutate(self, genes: Genes, rng: random.Random) -> Genes: ...

    def build(self, genes: Genes) -> Patch: ...
