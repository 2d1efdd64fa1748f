"""Both circuits in one graph, with the literals that say where they differ."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_

from aeaccel_rtl.aig import FALSE, TRUE, Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.netlist import Bits, Netlist
from aeaccel_rtl.proof.combinational import vectors

Pattern = frozenset[int]
"""The inputs that are 1, by their places in `Aig.inputs`. Rewriting a miter keeps those places."""


@dataclass(frozen=True)
class Side:
    netlist: Netlist
    literals: Mapping[int, int]
    """By net, for the nets that lead to an output."""
    outputs: Bits

    def moved(self, image: list[int]) -> Side:
        literals = {net: image[literal] for net, literal in self.literals.items()}
        return Side(self.netlist, literals, tuple(image[literal] for literal in self.outputs))


@dataclass(frozen=True)
class Miter:
    aig: Aig
    ports: Mapping[str, Bits]
    """Each input port's places in `aig.inputs`. The other inputs stand for x bits."""
    reference: Side
    candidate: Side
    care: int
    goals: Bits
    """One literal for each output bit. The circuits are equal if all of them are always 0."""

    @cached_property
    def open_goals(self) -> list[int]:
        return sorted(set(self.goals) - {FALSE})

    @cached_property
    def values(self) -> list[int]:
        """Every literal on the same seeded vectors."""
        return vectors.simulate(self.aig, self.ports)

    def first_failure(self, values: list[int]) -> tuple[Pattern | None, int]:
        """The first of some simulated vectors that makes a goal 1, and how many do."""
        marks = reduce(or_, (values[goal] for goal in self.open_goals), 0)
        ones = (place for place, literal in enumerate(self.aig.inputs) if values[literal] & marks & -marks)
        return frozenset(ones) if marks else None, marks.bit_count()

    def rewritten(self, literals: Mapping[int, int]) -> Miter:
        """With earlier literals, or constants, in place of some nodes."""
        aig = Aig()
        image = self.aig.copy(aig, literals)
        sides = self.reference.moved(image), self.candidate.moved(image)
        return Miter(aig, self.ports, *sides, image[self.care], tuple(image[goal] for goal in self.goals))

    def only(self, *goals: int) -> Miter:
        return replace(self, goals=goals)

    def evaluate(self, pattern: Pattern) -> list[int]:
        return self.aig.simulate({self.aig.inputs[place]: 1 for place in pattern}, 1)

    def fails(self, pattern: Pattern) -> bool:
        values = self.evaluate(pattern)
        return any(values[goal] for goal in self.open_goals)


@dataclass(frozen=True)
class Unknowns:
    """The places of the inputs that stand for x bits, z bits and undriven nets.

    The two sides' nth unknowns are one input. That hides nothing of the candidate, whose unknowns stay free
    and apart, and it is one of the things that the reference's may do. Logic that was kept then cancels.
    """

    reference: list[int]
    candidate: list[int]


def build_miter(reference: Netlist, candidate: Netlist, care: str | None) -> tuple[Miter, Unknowns]:
    aig, ports = Aig(), {}

    def fresh() -> int:
        aig.input()
        return len(aig.inputs) - 1

    for name, bits in reference.inputs.items():
        ports[name] = tuple(fresh() for _ in bits)

    def blast(netlist: Netlist, names: list[str], shared: list[int]) -> tuple[Side, list[int]]:
        used: list[int] = []

        def unknown() -> int:
            used.append(shared[len(used)] if len(used) < len(shared) else fresh())
            return aig.inputs[used[-1]]

        def source(net: int) -> int:
            return aig.inputs[given[net]] if net in given else unknown()

        given = {n: at for name in ports for n, at in zip(netlist.inputs[name], ports[name], strict=True)}
        blaster = Blaster(netlist, aig, source, unknown)
        outputs = blaster(net for name in names for net in netlist.outputs[name])
        return Side(netlist, blaster.literals, outputs), used

    names = [name for name in reference.outputs if name != care]
    first, theirs = blast(reference, names, [])
    second, ours = blast(candidate, names, theirs)
    # Its x bits are its own, so an input counts if `care` may be 1.
    counts = blast(reference, [care], [])[0].outputs[0] if care else TRUE
    goals = (aig.and_(counts, aig.xor(*pair)) for pair in zip(first.outputs, second.outputs, strict=True))
    return Miter(aig, ports, first, second, counts, tuple(goals)), Unknowns(theirs, ours)
