"""What the sandbox finds out about the top module. Offsets count characters in the program's text."""

from __future__ import annotations

from typing import Literal, NamedTuple

from aeaccel_rtl.source.lexing import edited

INDEX = "[ ]"
Kind = Literal["header", "signal", "function", "definition", "logic", "mixed", "hidden"]
"""
header: a port, a parameter, or something else that no generate block may hold.
signal: a declaration of nets, variables or genvars.
definition: a local parameter, a type, an import or the like.
logic: an assignment, a process, an instance, a generate construct or an assertion.
mixed: several items from one macro or include.
hidden: directives, and text that they switch off.
"""


class Item(NamedTuple):
    start: int
    end: int
    kind: Kind
    declares: tuple[str, ...]
    mentions: tuple[str, ...]
    declarators: tuple[tuple[str, int, int, int], ...] = ()
    """Of a signal declaration that can be edited: name, start, the start of a net's `= value`, and end."""

    def declaration(self, text: str, dropped: frozenset[str] = frozenset(), bare: bool = False) -> str:
        """Its text less some names; if `bare`, also less the values that it assigns to nets."""
        if not self.declarators:
            return text[self.start : self.end]
        kept = [
            text[start : value if bare else end]
            for name, start, value, end in self.declarators
            if name not in dropped
        ]
        first, last = self.declarators[0][1] - self.start, self.declarators[-1][3] - self.start
        return edited(text[self.start : self.end], [(first, last, ", ".join(kept))])


class Effects(NamedTuple):
    """What an item does at the proved parameter values."""

    drives: tuple[str, ...]
    """The module's signals, but for its loop counters and those that it only initialises."""
    initialises: tuple[str, ...]
    scopes: tuple[str, ...]
    """How the netlist's dotted names begin for what lies inside it."""
    doubtful: bool
    """It does something that its netlist does not show."""


class Word(NamedTuple):
    """A signal, or an element or field of one."""

    text: str
    offset: int
    """Of its lowest bit among the signal's."""
    width: int
    signed: bool
    ends: tuple[int, int] | None
    """Its range as declared. None if it is used only whole."""
    cast: str | None = None
    """Of an enumeration, its name. It is empty if it has none."""


class Signal(NamedTuple):
    name: str
    kind: Literal["net", "reg", "logic"]
    width: int
    words: tuple[Word, ...]
    """The widest first. Empty if its type is one that we cannot write."""
    element: tuple[Word, ...]
    """The words of any one element, if it could be a memory. `INDEX` stands for the address."""


class Chunk(NamedTuple):
    """Items that stay outside the guard, or move into it, together."""

    start: int
    end: int
    text: str
    """With the comments above it and beside it."""
    key: str
    """Its tokens."""
    kinds: tuple[str, ...]
    declares: tuple[str, ...]
    mentions: tuple[str, ...]
    pinned: bool
    """No generate block may hold it."""
    macros: tuple[str, ...]
    """Those that it uses or tests."""
    redefines: tuple[str, ...]
    implies: tuple[tuple[str, str], ...] = ()
    """The name and the declaration of each net that it brings into being without one."""
