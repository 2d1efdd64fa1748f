"""What nets are called in new text."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from aeaccel_rtl.netlist import ONE, Bits
from aeaccel_rtl.source.cells import number
from aeaccel_rtl.source.items import Signal, Word
from aeaccel_rtl.source.operators import Expression


@dataclass(frozen=True, eq=False)
class Vector:
    word: Word
    bits: Bits

    @classmethod
    def plain(cls, name: str, bits: Bits) -> Vector:
        return cls(Word(name, 0, len(bits), False, (len(bits) - 1, 0)), bits)

    def part(self, low: int, size: int) -> Expression:
        word = self.word
        if size == word.width:
            return Expression(word.text, signed=word.signed)
        assert word.ends
        left, right = word.ends
        high, low = (right + at if left >= right else right - at for at in (low + size - 1, low))
        return Expression(f"{word.text}[{high}:{low}]" if size > 1 else f"{word.text}[{low}]")

    def assignment(self, low: int, size: int, operator: str, value: str) -> str:
        """An enumeration takes a plain value only by a cast, or as a part of a concatenation."""
        target, cast = self.part(low, size).text, self.word.cast
        if cast is not None and size == self.word.width:
            target, value = (target, f"{cast}'({value})") if cast else (f"{{{target}}}", value)
        return f"{target} {operator} {value};"

    def match(self, low: int, bits: Bits, start: int) -> int:
        """For how many bits it agrees with `bits` from `start`."""
        size, most = 0, min(len(self.bits) - low, len(bits) - start)
        while size < most and self.bits[low + size] == bits[start + size]:
            size += 1
        return size if self.word.ends or size == self.word.width else 0


def vectors(signal: Signal, bits: Bits) -> list[Vector]:
    return [Vector(word, bits[word.offset : word.offset + word.width]) for word in signal.words if bits]


class Places:
    """Where nets are to be found."""

    def __init__(self) -> None:
        self._places: dict[int, list[tuple[Vector, int]]] = defaultdict(list)

    def __contains__(self, net: int) -> bool:
        return net in self._places

    def add(self, vector: Vector) -> None:
        for at, net in enumerate(vector.bits):
            if net > ONE:
                self._places[net].append((vector, at))

    def longest(self, bits: Bits, start: int) -> tuple[Vector, int, int] | None:
        """The vector, the position in it and the size of the best match."""
        found = [
            (vector, at, vector.match(at, bits, start)) for vector, at in self._places.get(bits[start], ())
        ]
        best = max(found, key=lambda match: match[2], default=None)
        return best if best and best[2] else None

    def runs(self, bits: Bits) -> Iterator[tuple[Vector, int, int]]:
        start = 0
        while start < len(bits):
            found = self.longest(bits, start)
            assert found
            yield found
            start += found[2]


def concatenation(bits: Bits, piece: Callable[[Bits, int], tuple[Expression, int]]) -> Expression:
    """`piece(bits, start)` spells as many nets from `start` as it can, and says how many."""
    parts, start = [], 0
    while start < len(bits):
        size = 1
        constant = bits[start] <= ONE
        while start + size < len(bits) and (
            bits[start + size] <= ONE if constant else bits[start + size] == bits[start]
        ):
            size += 1
        if constant:
            value = number(bits[start : start + size]) or 0
            found = Expression(f"{size}'d{value}" if value < 1024 else f"{size}'h{value:x}")
        elif size > 1:
            found = Expression(f"{{{size}{{{piece(bits[start : start + 1], 0)[0].text}}}}}")
        else:
            found, size = piece(bits, start)
        parts.append(found)
        start += size
    return (
        parts[0] if len(parts) == 1 else Expression(f"{{{', '.join(part.text for part in reversed(parts))}}}")
    )


def plain_name(path: str) -> str:
    """`row[0].pe.acc` is `row_0_pe_acc`."""
    name = re.sub(r"[^A-Za-z0-9_]+", "_", path).rstrip("_")
    return name if re.match(r"[A-Za-z_]", name) else f"_{name}"


def declared(kind: str, name: str, width: int) -> str:
    return f"{kind} [{width - 1}:0] {name}" if width > 1 else f"{kind} {name}"


def runs(keys: list[object]) -> Iterator[tuple[int, int]]:
    """The start and size of each run of equal keys, but for those of None."""
    start = 0
    for end in range(1, len(keys) + 1):
        if end == len(keys) or keys[end] != keys[start]:
            if keys[start] is not None:
                yield start, end - start
            start = end
