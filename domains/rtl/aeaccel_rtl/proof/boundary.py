"""Pairing two designs' boxes.

Paired boxes whose inputs always agree give the same outputs, whatever is inside them. So their outputs become
inputs that the designs share, and their inputs become outputs to compare, for all values of the former.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from aeaccel_rtl.netlist import Bits, Cell
from aeaccel_rtl.proof.parts import FLOATING, Parts, plain_name
from aeaccel_rtl.proof.wiring import Unsupported

Pairs = Mapping[str, tuple[Bits, Bits]]
"""By name, nets of the reference and their like in the candidate."""


@dataclass(frozen=True)
class Boundary:
    shared: Pairs
    compared: Pairs

    def side(self, at: int) -> tuple[dict[str, Bits], dict[str, Bits]]:
        """The shared and the compared nets of the reference (0) or the candidate (1)."""
        shared = {name: pair[at] for name, pair in self.shared.items()}
        return shared, {name: pair[at] for name, pair in self.compared.items()}


def find_boundary(reference: Parts, candidate: Parts) -> Boundary:
    shared: dict[str, tuple[Bits, Bits]] = {}
    compared: dict[str, tuple[Bits, Bits]] = {}
    for one, other in _paired(reference, candidate):
        shared |= {f"from {one.name} {pin}": (nets, other.outputs[pin]) for pin, nets in one.outputs.items()}
        compared |= {f"to {one.name} {pin}": (nets, other.inputs[pin]) for pin, nets in one.inputs.items()}
    return Boundary(
        *({name: pair for name, pair in ports.items() if pair[0]} for ports in (shared, compared))
    )


def _paired(reference: Parts, candidate: Parts) -> Iterator[tuple[Cell, Cell]]:
    """By name where there is one, and then in order. A wrong guess only fails the comparison."""
    named = {(_shape(box), plain_name(box.name)): box for box in candidate.boxes}
    left, unnamed = dict.fromkeys(candidate.boxes), []
    for box in reference.boxes:
        if box.name[0] != "$" and (other := named.pop((_shape(box), plain_name(box.name)), None)):
            del left[other]
            yield box, other
        else:
            unnamed.append(box)
    for box in unnamed:
        other = next((other for other in left if _shape(other) == _shape(box)), None)
        if not other:
            raise Unsupported(f"only the reference has {_describe(box)}")
        del left[other]
        yield box, other
    if left:
        raise Unsupported(f"only the candidate has {_describe(next(iter(left)))}")


def _shape(box: Cell) -> tuple[object, ...]:
    pins = (frozenset((pin, len(bits)) for pin, bits in side.items()) for side in (box.inputs, box.outputs))
    return box.type, frozenset(box.parameters.items()), *pins


def _describe(box: Cell) -> str:
    known = {FLOATING: "a z", "$tribuf": "a tri-state driver", "$mem_v2": f"a memory like {box.name}"}
    return known.get(box.type, f"a {box.type} with the parameters and connections of {box.name}")
