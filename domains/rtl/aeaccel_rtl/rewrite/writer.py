"""Writing a patch's body: vector expressions over named wires, and the choices that its genes make."""

from __future__ import annotations

import hashlib
import re
import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, TypeVar

from aeaccel_rtl.netlist import ONE, Bits
from aeaccel_rtl.rewrite import arithmetic
from aeaccel_rtl.rewrite.formula import Formula, Gate
from aeaccel_rtl.rewrite.site import Genes
from aeaccel_rtl.sums import Terms

PREFIX = "n_"
"""Of every name that a body declares, and of no port."""
T = TypeVar("T")


class Writer:
    """Genes hold `aim` (an objective), `start` (which textbook structure a sum has until it is mutated),
    `picks` and `sums`. Whatever they leave out takes its first option, so that any genes build."""

    def __init__(self, inputs: Mapping[str, Bits], genes: Genes, draft: bool = False) -> None:
        """A draft only lists the choices, and builds no sums."""
        self.lines: list[str] = []
        self.notes: list[str] = []
        self.options: dict[str, Sequence[Any]] = {}
        self.sums: dict[str, tuple[arithmetic.Problem, Genes]] = {}
        self._genes, self._draft = genes, draft
        self._wires = dict(inputs)
        self._places = {net: (name, at) for name, bits in inputs.items() for at, net in enumerate(bits)}
        self._scalars: set[str] = set()
        self._known: dict[Gate, int] = {}

    def pick(self, gene: str, options: Sequence[T], usual: T | None = None) -> T:
        if usual is not None and usual in options:
            options = [usual, *(option for option in options if option != usual)]
        if len(options) > 1:
            self.options[gene] = options
        chosen: T = self._genes["picks"].get(gene, options[0])
        return chosen if chosen in options else options[0]

    @property
    def small(self) -> bool:
        """Whether the aim favours few gates over few levels."""
        return self._genes["aim"] in ("area", "power")

    @property
    def start(self) -> int:
        return int(self._genes["start"])

    def body(self, ports: Sequence[str]) -> list[str]:
        """The lines. A lone sum's names need no prefix, unless a port has one of them."""
        own = re.compile(rf"\b({PREFIX}\w+?__)(\w+)")
        if len({prefix for line in self.lines for prefix, _ in own.findall(line)}) != 1:
            return self.lines
        return [own.sub(lambda name: name[0] if name[2] in ports else name[2], line) for line in self.lines]

    def comment(self, text: str) -> None:
        self.lines.append(f"// {text}")

    def statement(self, text: str) -> None:
        if not self._draft:
            self.lines += textwrap.wrap(text, 100, subsequent_indent="    ", break_long_words=False)

    def wire(self, stem: str, value: Sequence[Formula]) -> Bits:
        """Nets that hold the value. Bits that are nets already cost no wire."""
        new = [bit for bit in dict.fromkeys(value) if isinstance(bit, Gate) and bit not in self._known]
        self._known.update(zip(new, self.declare(stem, len(new), self.text(new)), strict=True))
        return tuple(self._known[bit] if isinstance(bit, Gate) else bit for bit in value)

    def bit(self, stem: str, value: Formula) -> int:
        return self.wire(stem, [value])[0]

    def declare(self, stem: str, width: int, text: str = "", vector: bool = False) -> Bits:
        if not width:
            return ()
        name, count = PREFIX + stem, 1
        while name in self._wires:
            count += 1
            name = f"{PREFIX}{stem}_{count}"
        start = len(self._places) + 2
        self._wires[name] = bits = tuple(range(start, start + width))
        self._places |= {net: (name, at) for at, net in enumerate(bits)}
        if width == 1 and not vector:
            self._scalars.add(name)
        span = "" if name in self._scalars else f"[{width - 1}:0] "
        self.statement(f"wire {span}{name}{f' = {text}' if text else ''};")
        return bits

    def total(self, stem: str, terms: Terms, width: int) -> Bits:
        """A sum of products, in the structure that the genes hold for it."""
        result = self.declare(stem, width, vector=True)
        name = self._places[result[0]][0]
        read = (self._places[net][0] for words in terms for w in words for net in w.bits if net > ONE)
        ports = {self._indexable(port): self._wires[port] for port in dict.fromkeys(read)}
        problem = arithmetic.Problem(terms, width, ports)
        shapes = [([(len(w.bits), w.signed) for w in words], factor) for words, factor in terms.items()]
        key = f"{stem} {digest((shapes, width))[:6]}"
        genes = self._genes["sums"].get(key)
        if genes is None:
            starts = arithmetic.first(problem, self._genes["aim"])
            genes = starts[self.start % len(starts)]
        self.sums[key] = problem, genes
        if not self._draft:
            self.lines += arithmetic.build(problem, genes, name, f"{name}__")
            self.notes.append(arithmetic.describe(problem, genes))
        return result

    def _indexable(self, name: str) -> str:
        if name not in self._scalars:
            return name
        return self._places[self.declare(f"{name.removeprefix(PREFIX)}_word", 1, name, vector=True)[0]][0]

    def text(self, value: Sequence[Formula]) -> str:
        """An expression of exactly this many bits."""
        return self._text(value, False) if value and not self._draft else ""

    def _text(self, value: Sequence[Formula], nested: bool) -> str:
        if len(value) > 1 and len(set(value)) == 1 and (isinstance(value[0], Gate) or value[0] > ONE):
            return f"{{{len(value)}{{{self._text(value[:1], False)}}}}}"
        parts = []
        runs = [(form, list(run)) for form, run in groupby(reversed(value), _form)]
        for form, run in runs:
            gates = [bit for bit in reversed(run) if isinstance(bit, Gate)]
            if not form:
                parts += self._slices([bit for bit in run if isinstance(bit, int)])
                continue
            operands = [self._text(bits, True) for bits in zip(*(g.operands for g in gates), strict=True)]
            joined = f" {form[0]} ".join(operands)
            parts.append(f"~{joined}" if form[0] == "~" else f"({joined})" if nested else joined)
        return parts[0] if len(parts) == 1 else f"{{{', '.join(parts)}}}"

    def _slices(self, nets: list[int]) -> list[str]:
        """Of nets that are given with the most significant first."""
        parts, start = [], 0
        while start < len(nets):
            net, end = nets[start], start + 1
            if net <= ONE:
                while end < len(nets) and nets[end] <= ONE:
                    end += 1
                parts.append(f"{end - start}'b{''.join(str(int(n == ONE)) for n in nets[start:end])}")
            elif end < len(nets) and nets[end] == net:
                while end < len(nets) and nets[end] == net:
                    end += 1
                parts.append(f"{{{end - start}{{{self._slices([net])[0]}}}}}")
            else:
                name, high = self._places[net]
                while end < len(nets) and self._places.get(nets[end]) == (name, high - end + start):
                    end += 1
                span = f"[{high}:{high - end + start + 1}]" if end - start > 1 else f"[{high}]"
                parts.append(name if end - start == len(self._wires[name]) else name + span)
            start = end
        return parts


def _form(bit: Formula) -> tuple[str, int] | None:
    return (bit.op, len(bit.operands)) if isinstance(bit, Gate) else None


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
