"""The top module's file, cut where the program's blocks go."""

from __future__ import annotations

from typing import NamedTuple

from aeaccel_rtl.source.lexing import MARKER, with_line_ends

_START, _END = "// EVOLVE-BLOCK-START\n", "// EVOLVE-BLOCK-END\n"


class Frame(NamedTuple):
    """The file is `head + body + closing + tail`. All but the last end with a line."""

    path: str
    head: str
    body: str
    closing: str
    tail: str
    marked: bool
    """The body holds the user's own markers."""

    def program(self) -> str:
        """Markers round the whole module say no more than none, so the program lacks them."""
        head, tail = (MARKER.sub(lambda found: found[0].lower(), text) for text in (self.head, self.tail))
        start, end = (with_line_ends(marker, self.head) for marker in (_START, _END))
        body = self.body if self.marked else start + self.body + end
        return head + body + self.closing + start + end + tail

    def body_start(self) -> int:
        return len(self.head) + (0 if self.marked else len(with_line_ends(_START, self.head)))

    def shipped(self, body: str, helpers: str) -> str:
        helpers = f"\n{helpers.strip()}\n" if helpers.strip() else ""
        return self.head + body + self.closing + with_line_ends(helpers, self.head) + self.tail
