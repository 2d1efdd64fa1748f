"""Two designs, taken apart alike, and the ways of matching their registers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from aeaccel_rtl.netlist import Netlist
from aeaccel_rtl.proof import matching
from aeaccel_rtl.proof.boundary import find_boundary
from aeaccel_rtl.proof.cuts import cut
from aeaccel_rtl.proof.machine import Gates
from aeaccel_rtl.proof.matching import Matches
from aeaccel_rtl.proof.parts import Parts
from aeaccel_rtl.proof.wiring import Unsupported


class Pairing:
    """Gates are built only if they are needed: matching by name does without."""

    def __init__(self, reference: Parts, candidate: Parts, label: str = "") -> None:
        self.reference, self.candidate, self._label = reference, candidate, label
        self.boundary = find_boundary(reference, candidate)

    @cached_property
    def gates(self) -> tuple[Gates, Gates]:
        return Gates(self.reference, *self.boundary.side(0)), Gates(self.candidate, *self.boundary.side(1))

    @cached_property
    def matches(self) -> Matches:
        """By name, and the rest by behaviour."""
        named = matching.by_name(self.reference, self.candidate)
        if all(
            len({pair[at] for pair in named}) < len(parts.registers) for at, parts in enumerate(self.sides)
        ):
            with suppress(Unsupported):
                return matching.by_behaviour(*self.gates, named)
        return named

    @property
    def sides(self) -> tuple[Parts, Parts]:
        return self.reference, self.candidate

    def cuts(self) -> Iterator[tuple[str, tuple[Netlist, Netlist]]]:
        """The cuts that are worth a proof, by name."""
        yield f"register cuts{self._label}", cut(*self.sides, self.boundary, self.matches)
        try:
            anonymous = matching.by_behaviour(*self.gates, [])
        except Unsupported:
            return
        if anonymous and set(anonymous) != set(self.matches):
            yield f"register cuts by behaviour{self._label}", cut(*self.sides, self.boundary, anonymous)
