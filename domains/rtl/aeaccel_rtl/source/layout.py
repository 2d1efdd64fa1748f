"""A user's design as a program that evolves, and the way back to drop-in files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from aeaccel import CandidateError, InputError, Program
from aeaccel_rtl.confined import Tools, confined, rejected
from aeaccel_rtl.design import Design
from aeaccel_rtl.elaborate import Circuit
from aeaccel_rtl.rewrite.site import Patch
from aeaccel_rtl.source.frame import Frame
from aeaccel_rtl.source.items import Chunk, Effects, Item, Signal, Word
from aeaccel_rtl.source.lexing import MARKER, code, names
from aeaccel_rtl.source.module import Module
from aeaccel_rtl.source.splicing import Splicer

if TYPE_CHECKING:
    from aeaccel_rtl.source.shipping import Shipper

MAX_CONTEXT = 30_000
"""The other files join the program, for a model to read, if they hold at most this many characters."""


@dataclass(frozen=True)
class Layout:
    program: Program
    """The seed. Its last block follows the top module, and is for helper modules."""
    replaceable: frozenset[int]
    """The nets that patches may drive."""
    guard: str
    """The exact text of the condition in shipped files. It is empty if there is nothing to guard."""
    _splicer: Splicer
    _shipper: Shipper

    def splice(self, patches: Sequence[Patch]) -> Program:
        """The original with these patches.

        A patch is left out if no output depends on it, or if it reads state that has no name outside an
        item that must stay as it is.
        """
        if (
            stray := {net for patch in patches for bits in patch.outputs.values() for net in bits}
            - self.replaceable
        ):
            raise ValueError(f"a patch drives net {min(stray)}, which is not replaceable")
        text = self._splicer.splice(patches)
        return Program.parse({**self.program.files, self._shipper.frame.path: text}, strict=False)

    def ship(self, tools: Tools, program: Program) -> Design:
        """The drop-in files. Raises `CandidateError` with the program's file and line if it is at fault."""
        design, frame = self._shipper.design, self._shipper.frame
        if program.files == self.program.files:
            return design
        if program.skeleton != self.program.skeleton:
            raise rejected(f"{frame.path}: text outside the blocks has changed")
        text, helpers = program.files[frame.path], program.blocks[-1]
        grown = sum(
            len(new.text) - len(old.text)
            for new, old in zip(program.blocks[:-1], self.program.blocks, strict=False)
        )
        body = frame.body_start(), frame.body_start() + len(frame.body) + grown
        shipped = confined(tools, self._shipper.ship, text, body, (helpers.start, helpers.end))
        return design if shipped is None else replace(design, files={**design.files, frame.path: shipped})


def read_layout(tools: Tools, circuit: Circuit) -> Layout:
    """Raises `InputError` if the user's markers or macros leave nothing that can safely evolve."""
    from aeaccel_rtl.source.shipping import Shipper
    from aeaccel_rtl.source.survey import survey

    design = circuit.design
    try:
        found = confined(tools, survey, design)
    except CandidateError as error:
        raise InputError(error.message) from None
    frame = Frame(*found["frame"])
    others = {path: text for path, text in design.files.items() if path != frame.path}
    small = sum(map(len, others.values())) <= MAX_CONTEXT and not any(map(MARKER.search, others.values()))
    program = Program.parse({frame.path: frame.program(), **(others if small else {})}, strict=False)
    blocks = [(block.start, block.end) for block in program.blocks]
    module = Module(
        circuit.netlist,
        [Item(*item) for item in found["items"]],
        [Effects(*effect) for effect in found["effects"]],
        [
            Signal(*signal[:3], *(tuple(Word(*word) for word in words) for words in signal[3:]))
            for signal in found["signals"]
        ],
        blocks[:-1],
    )
    pieces = tuple(Chunk(*chunk) for chunk in found["chunks"])
    everything = "\n".join(design.files.values())
    splicer = Splicer(module, design.top, frame.program(), blocks, pieces, names(everything))
    shipper = Shipper(design, frame, pieces, found["place"], found["guard"], _modules(everything))
    return Layout(program, module.replaceable, found["guard"], splicer, shipper)


def _modules(text: str) -> frozenset[str]:
    """Those that are defined or instantiated, even where a macro hides that."""
    words = " ".join(token[0] for token in code(text))
    defined = re.findall(
        r"\b(?:module|macromodule|interface|primitive|program) (?:automatic )?\\?(\S+)", words
    )
    return frozenset(defined + re.findall(r"(?<=[ ])(\w+) (?=# \(|\w+ \( \.)", words))
