"""The one look at the user's source, from which a `Layout` is made. It runs in the sandbox."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import replace
from typing import Any

from aeaccel import InputError, Program
from aeaccel_rtl.confined import rejected
from aeaccel_rtl.design import Design
from aeaccel_rtl.source.chunks import chunks
from aeaccel_rtl.source.frame import Frame
from aeaccel_rtl.source.guard import guard
from aeaccel_rtl.source.items import Chunk
from aeaccel_rtl.source.lexing import MARKER, conditionals, line_end, line_start, with_line_ends
from aeaccel_rtl.source.parsing import Parsed
from aeaccel_rtl.source.symbols import effects, signals, spelled


def survey(design: Design) -> dict[str, Any]:
    frame = _frame(Parsed(design))
    parsed = Parsed(replace(design, files={**design.files, frame.path: frame.program()}))
    start = frame.body_start()
    items = parsed.items(start, start + len(frame.body))
    pieces = chunks(parsed, items, start, start + len(frame.body))
    compilation = parsed.driver.createCompilation()
    body = compilation.getRoot().topInstances[0].body
    found = signals(body, parsed.expand(parsed.text))
    for net in (symbol for symbol in body if getattr(symbol, "isImplicit", False)):
        at = bisect_right(pieces, parsed.offset(net.location), key=lambda chunk: chunk.start) - 1
        chunk = pieces[at]._replace(declares=(*pieces[at].declares, net.name))
        if not any(item.kind == "hidden" and net.name in item.mentions for item in items):
            declaration = f"{net.netType.name} {spelled(net.name, parsed.text)};"
            chunk = chunk._replace(implies=(*chunk.implies, (net.name, declaration)))
        pieces[at] = chunk
    place = _guard_place(pieces)
    return {
        "frame": tuple(frame),
        "items": [tuple(item) for item in items],
        "effects": [tuple(effect) for effect in effects(parsed, body, items)],
        "signals": [
            (*signal[:3], *([tuple(word) for word in words] for words in signal[3:])) for signal in found
        ],
        "chunks": [tuple(chunk) for chunk in pieces],
        "place": place,
        "guard": guard(parsed, body, pieces[place - 1].end if place else start),
    }


def _guard_place(pieces: list[Chunk]) -> int:
    """How many chunks come before the guard: all in the last block, but for closing directives."""
    markers = [at for at, chunk in enumerate(pieces) if MARKER.search(chunk.text)]
    place = markers[-1] + bool(pieces[markers[-1]].key) if markers else len(pieces)
    while place and pieces[place - 1].redefines and set(pieces[place - 1].kinds) == {"hidden"}:
        place -= 1
    return place


def _frame(parsed: Parsed) -> Frame:
    text, top = parsed.text, parsed.design.top
    (start, end), last = parsed.body, parsed.span(parsed.top)[1]
    regions = conditionals(text, start, end)
    start = max([start, *(close for first, close in regions if first < 0)])  # An `ifdef chose the header.
    inside = all(parsed.span(member)[0] >= start for member in parsed.top.members)
    if not (0 < start <= end and inside) or any(close > end for _, close in regions):
        raise rejected(
            f"{parsed.place(parsed.top.header.name.location)}: a macro, an include or an `ifdef cuts across "
            f"the body of {top}. Preprocess the file first."
        )
    start = line_end(text, start)
    end, last = max(start, line_start(text, end)), line_end(text, last)
    head, body, closing = (
        part if part.endswith("\n") or not part else part + with_line_ends("\n", text)
        for part in (text[:start], text[start:end], text[end:last])
    )
    return Frame(parsed.path, head, body, closing, text[last:], _marked(parsed, start, end))


def _marked(parsed: Parsed, start: int, end: int) -> bool:
    """Whether the user chose blocks inside the top module. Those anywhere else are refused."""
    files = {path: text for path, text in parsed.design.files.items() if MARKER.search(text)}
    try:
        blocks = Program.parse(files, strict=False).blocks if files else ()
    except InputError as error:
        raise rejected(str(error)) from None
    first, last = parsed.span(parsed.top)
    found = False
    for block in blocks:
        if block.path == parsed.path and start < block.start and block.end < end:
            found = True
        elif not (block.path == parsed.path and block.start <= first and last <= block.end):
            lines = [files[block.path].count("\n", 0, at) for at in (block.start, block.end)]
            raise rejected(f"{block.path}, line {lines[0]}: {_misplaced(parsed, block.path, *lines)}")
    return found


def _misplaced(parsed: Parsed, path: str, first: int, last: int) -> str:
    top = parsed.design.top
    for name, module in parsed.modules.items():
        start, end = module.sourceRange.start, module.endmodule.location
        if (
            name != top
            and parsed.path_of(end) == path
            and parsed.line(start) <= last
            and first <= parsed.line(end)
        ):
            return (
                f"these EVOLVE markers are in module {name}, and only the top module evolves. "
                f"Run with --top {name}, or remove them."
            )
    return f"EVOLVE markers must lie between the ports of {top} and its endmodule. Move or remove them."
