"""A shape is a piece of logic apart from where it stands. Placed in a netlist, it is a site."""

from __future__ import annotations

import random
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from aeaccel_rtl.netlist import ONE, Bits
from aeaccel_rtl.rewrite import arithmetic
from aeaccel_rtl.rewrite.formula import Vector
from aeaccel_rtl.rewrite.site import Genes, Objective, Patch
from aeaccel_rtl.rewrite.survey import Survey
from aeaccel_rtl.rewrite.writer import PREFIX, Writer, digest
from aeaccel_rtl.sums import Terms, Word

Picks = Mapping[str, Any]
MAX_STARTS = 8


class Shape(Protocol):
    """Frozen data over a `Frame`'s nets, whose `repr` tells it from any other shape."""

    @property
    def kind(self) -> str: ...

    @property
    def about(self) -> str: ...

    def starts(self, objective: Objective) -> Sequence[Picks]: ...

    def write(self, out: Writer) -> Vector:
        """The value of each net that the site drives."""


class Frame:
    """Numbers the nets that a shape reads in the order of its ports, so that like shapes are equal."""

    def __init__(self, words: Iterable[Iterable[int]]) -> None:
        self.ports: list[Bits] = []
        self.local: dict[int, int] = {}
        for word in words:
            new = tuple(net for net in dict.fromkeys(word) if net > ONE and net not in self.local)
            self.local |= {net: at for at, net in enumerate(new, len(self.local) + 2)}
            self.ports += [new] if new else []

    def bits(self, bits: Iterable[int]) -> Bits:
        return tuple(self.local[net] if net > ONE else max(net, 0) for net in bits)

    def word(self, word: Word) -> Word:
        return Word(self.bits(word.bits), word.signed)

    def terms(self, terms: Terms) -> Terms:
        found: dict[tuple[Word, ...], int] = {}
        for words, factor in terms.items():
            local = tuple(sorted(map(self.word, words)))
            found[local] = found.get(local, 0) + factor
        return found


@dataclass(frozen=True)
class Placed:
    shape: Shape
    key: str
    inputs: tuple[Bits, ...]
    outputs: tuple[Bits, ...]
    names: tuple[str, ...]
    """Of the inputs, then the outputs."""
    covers: frozenset[int]
    size: int
    worth: float
    """A guess at the gain, which orders the sites."""

    def first(self, objective: Objective) -> Sequence[Genes]:
        starts = self.shape.starts(objective)
        found = [{"aim": objective, "start": 0, "picks": dict(picks), "sums": {}} for picks in starts]
        sums = self._write({**found[0], "start": 1}, draft=True).sums.values()
        count = max((max(3, len(arithmetic.first(problem, objective))) for problem, _ in sums), default=1)
        others = [{**found[0], "start": start} for start in range(1, count)]
        ranked = sorted([*enumerate(found), *enumerate(others, 1)], key=lambda pair: pair[0])
        return [genes for _, genes in ranked[:MAX_STARTS]]

    def mutate(self, genes: Genes, rng: random.Random) -> Genes:
        draft = self._write(genes, draft=True)
        if draft.sums and (not draft.options or rng.random() < 2 / (2 + len(draft.options) ** 0.5)):
            sizes = [problem.size + 1 for problem, _ in draft.sums.values()]
            key, (problem, old) = rng.choices(list(draft.sums.items()), sizes)[0]
            return {**genes, "sums": {**genes["sums"], key: arithmetic.mutate(problem, old, rng)}}
        picks = dict(genes["picks"])
        for gene in rng.sample(list(draft.options), min(len(draft.options), rng.choice((1, 1, 2, 3)))):
            options = draft.options[gene]
            now = picks[gene] if picks.get(gene) in options else options[0]
            picks[gene] = rng.choice([option for option in options if option != now] or options)
        return {**genes, "picks": picks}

    def build(self, genes: Genes) -> Patch:
        out = self._write(genes)
        ports = list(zip(self.names, (*self.inputs, *self.outputs), strict=True))
        about = "; ".join(dict.fromkeys([self.shape.about, *out.notes]))
        count = len(self.inputs)
        return Patch(self.shape.kind, about, dict(ports[:count]), dict(ports[count:]), out.body(self.names))

    def _write(self, genes: Genes, draft: bool = False) -> Writer:
        frame = Frame(self.inputs)
        out = Writer(dict(zip(self.names, map(frame.bits, self.inputs), strict=False)), genes, draft)
        value = self.shape.write(out)
        for name, bits in zip(self.names[len(self.inputs) :], self.outputs, strict=True):
            out.statement(f"assign {name} = {out.text(value[: len(bits)])};")
            value = value[len(bits) :]
        return out


def place(survey: Survey, shape: Shape, frame: Frame, outputs: Sequence[Bits], gain: float) -> list[Placed]:
    """The site, unless it may not drive these nets, or would read what they feed.

    `gain` is the share of its gates that such a rewrite tends to save."""
    driven = {net for bits in outputs for net in bits}
    if not driven or not frame.ports or not driven <= survey.replaceable or survey.feeds(driven, frame.local):
        return []
    owned = survey.owned(driven, frame.local)
    size, covers = survey.gates(owned), frozenset(node for node in owned if node > ONE)
    key = f"{shape.kind}-{digest((shape, [len(bits) for bits in (*frame.ports, (), *outputs)]))}"
    names = _names(survey, frame.ports, outputs)
    return [Placed(shape, key, tuple(frame.ports), tuple(outputs), names, covers, size, gain * size)]


def _names(survey: Survey, inputs: Sequence[Bits], outputs: Sequence[Bits]) -> tuple[str, ...]:
    taken: list[str] = []
    for default, words in ("operand", inputs), ("result", outputs):
        for bits in words:
            wires = [name for name, _ in survey.names.get(bits[0], ())]
            whole = [name for name in wires if survey.netlist.wires[name] == bits]
            stem = name = re.sub(r"\[.*", "", [*whole, *wires, default][0].rpartition(".")[2])
            if not re.fullmatch(r"[A-Za-z]\w*", stem, re.ASCII) or stem.startswith(PREFIX) or stem == "n":
                stem = name = default
            count = 1
            while name in taken:
                count += 1
                name = f"{stem}_{count}"
            taken.append(name)
    return tuple(taken)
