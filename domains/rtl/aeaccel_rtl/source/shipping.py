"""From a program to the top module's drop-in file. It runs in the sandbox.

With the guard false, the file holds the original's items and no others, so it is the original whatever
the blocks hold. With the guard true it is what the evaluator proves.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyslang.syntax import SyntaxKind

from aeaccel import CandidateError
from aeaccel_rtl.confined import rejected
from aeaccel_rtl.design import Design
from aeaccel_rtl.source import lexing
from aeaccel_rtl.source.chunks import chunks
from aeaccel_rtl.source.frame import Frame
from aeaccel_rtl.source.items import Chunk
from aeaccel_rtl.source.lexing import MARKER, Span
from aeaccel_rtl.source.parsing import Parsed

_NOTE = "// The evolved logic is proved for exactly these values and types. Any others get the original."
_LASTING = ("timescale", "default_nettype", "resetall", "undefineall", "include", "define")
Tag = tuple[str, int]
"""A chunk's tokens, and how many like it came before."""


@dataclass(frozen=True)
class Shipper:
    design: Design
    frame: Frame
    chunks: tuple[Chunk, ...]
    place: int
    """How many chunks come before the guard."""
    guard: str
    modules: frozenset[str]
    """The names that a helper module may not have."""

    def ship(self, text: str, body: Span, helpers: Span) -> str | None:
        """None if the program's code is the original's."""
        parsed = Parsed(replace(self.design, files={**self.design.files, self.frame.path: text}))
        self._check(parsed, body, helpers)
        new = chunks(parsed, parsed.items(*body), *body)
        ours, theirs = _tagged(new), _tagged(self.chunks)
        for tag, chunk in ours.items():
            if "header" in chunk.kinds and tag not in theirs:
                raise _fault(parsed, chunk.start, "the declarations of ports and parameters may not change")
        if not self.guard:
            return self.frame.shipped(text[slice(*body)], text[slice(*helpers)])
        if not (moved := self._moved(parsed, ours)):
            return None
        return self.frame.shipped(self._guarded(ours, moved, text), text[slice(*helpers)])

    def _check(self, parsed: Parsed, body: Span, helpers: Span) -> None:
        top, text = self.design.top, parsed.text
        if parsed.path != self.frame.path or not body[1] <= parsed.body[1] < helpers[0]:
            raise _fault(parsed, min(body[1], parsed.body[1]), f"a block may not close module {top}")
        for start, end in (body, helpers):
            if any(first < 0 or last > end for first, last in lexing.conditionals(text, start, end)):
                raise _fault(parsed, start, "a block must close each `ifdef that it opens, and no other")
            if any(token.start() < end < token.end() for token in lexing.directives(text, start)):
                raise _fault(parsed, end, "a comment runs past the end of its block")
        for token in lexing.directives(text, *helpers):
            if token["test"] or token[0][1:].startswith(_LASTING):
                raise _fault(parsed, token.start(), "the block for helper modules may hold no directive")
        seen = set(self.modules)
        for member in parsed.members:
            if helpers[0] <= (start := parsed.span(member)[0]) < helpers[1]:
                if member.kind != SyntaxKind.ModuleDeclaration or parsed.span(member)[1] > helpers[1]:
                    raise _fault(parsed, start, "the block after endmodule may hold only whole modules")
                if (name := member.header.name.valueText) in seen:
                    raise _fault(parsed, start, f"module {name} exists already; choose another name")
                seen.add(name)

    def _moved(self, parsed: Parsed, new: dict[Tag, Chunk]) -> set[Tag]:
        """The chunks that differ, and all that could no longer see a name that one of those declares."""
        old = _tagged(self.chunks)
        every = {**new, **old}  # Only the original's chunks know of the nets that they imply.
        users: dict[str, list[Tag]] = {}
        for tag, chunk in every.items():
            for name in {*chunk.mentions, "*"} if chunk.key else ():
                users.setdefault(name, []).append(tag)
        # An unused function does no harm outside, and a constant one is legal only there.
        waiting = [tag for tag in old.keys() ^ new.keys() if tag in new or old[tag].kinds != ("function",)]
        moved = set(waiting := sorted(tag for tag in waiting if tag[0]))
        for tag in waiting:
            chunk = every[tag]
            if chunk.pinned:
                cause = (
                    "declares a port or a parameter, or sets a macro, so it and the names it uses must stay"
                )
                start = new[tag].start if tag in new else self.frame.body_start()
                raise _fault(parsed, start, f"`{chunk.key[:60]}` {cause} as in the original")
            for name in chunk.declares:
                reached = [user for user in users.pop(name, ()) if name != "*" or not every[user].pinned]
                waiting += [user for user in reached if user not in moved]
                moved.update(reached)
        return moved

    def _guarded(self, new: dict[Tag, Chunk], moved: set[Tag], text: str) -> str:
        old = list(_tagged(self.chunks).items())
        place = max([self.place, *(at + 1 for at, (tag, _) in enumerate(old) if tag in moved)])
        used: set[str] = set()
        for at, (tag, chunk) in enumerate(old[:place]):
            if changed := used.intersection(chunk.redefines) or (at >= self.place and chunk.redefines):
                raise rejected(f"macro {min(changed)} changes inside the module, so what uses it must stay")
            used.update(chunk.macros if tag in moved else ())
        taken = {name for chunk in (*self.chunks, *new.values()) for name in chunk.mentions}
        taken |= lexing.names(self.frame.head)
        step = lexing.indentation(self.frame.body)
        ours = [chunk for tag, chunk in new.items() if tag in moved]
        theirs = [chunk for tag, chunk in old if tag in moved]
        implied = dict(pair for chunk in theirs for pair in chunk.implies)
        lines = [
            f"{step}{_NOTE}\n{step}generate if (\n{self.guard}",
            f"{step}) begin : {lexing.fresh('evolved', taken)}\n",
            _branch(ours, implied, step),
            f"{step}end else begin : {lexing.fresh('original', taken)}\n",
            _branch([chunk._replace(declares=()) for chunk in theirs], implied, step, markers=False),
            f"{step}end endgenerate\n",
        ]
        before, after = (
            "".join(_line(chunk.text, text) for tag, chunk in part if tag not in moved)
            for part in (old[:place], old[place:])
        )
        rest = self.frame.body[self.chunks[-1].end - self.frame.body_start() :] if self.chunks else ""
        guarded = lexing.with_line_ends(("\n" if before.strip() else "") + "".join(lines), text)
        return before + guarded + after + rest.lstrip(" \t" if not rest.strip() else "")


def _tagged(pieces: Sequence[Chunk]) -> dict[Tag, Chunk]:
    counts: Counter[str] = Counter()
    found = {}
    for chunk in pieces:
        found[chunk.key, counts[chunk.key]] = chunk
        counts[chunk.key] += 1
    return found


def _line(text: str, like: str) -> str:
    return text if text.endswith("\n") else text + lexing.with_line_ends("\n", like)


def _branch(pieces: list[Chunk], implied: dict[str, str], step: str, markers: bool = True) -> str:
    """One step further in, and without the keywords that may not be nested.

    Implicit nets are declared, as Yosys's own parser fails on a gate's inside a generate block.
    """
    lacking = {name for chunk in pieces for name in chunk.mentions}.difference(*(c.declares for c in pieces))
    text = "".join(f"{step}{line}\n" for name, line in implied.items() if name in lacking)
    text += "".join(_line(chunk.text, "") for chunk in pieces).replace("\r\n", "\n")
    if "generate" in text:
        keywords = [token for token in lexing.code(text) if token[0] in ("generate", "endgenerate")]
        text = lexing.edited(text, [(*token.span(), "\0") for token in keywords])
        text = re.sub(r"^[ \t]*\0[ \t]*\n|\0 ?", "", text, flags=re.MULTILINE)
    lines = [line for line in text.strip("\n").split("\n") if markers or not MARKER.search(line)]
    return "".join(f"{step}{line}\n" if line.strip() else "\n" for line in lines if text)


def _fault(parsed: Parsed, at: int, cause: str) -> CandidateError:
    return rejected(f"{parsed.path}, line {parsed.text.count(chr(10), 0, max(at, 0)) + 1}: {cause}")
