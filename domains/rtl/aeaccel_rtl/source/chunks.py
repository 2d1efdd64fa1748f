"""The pieces in which two bodies are compared. Each stays outside the guard, or moves into it, whole."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from aeaccel_rtl.source.items import Chunk, Item
from aeaccel_rtl.source.lexing import MARKER, Span, code, conditionals, directives, line_end, merged
from aeaccel_rtl.source.parsing import Parsed


def chunks(parsed: Parsed, items: Sequence[Item], start: int, end: int) -> list[Chunk]:
    """Items, but for those that an `ifdef or a generate region ties together. A marker is one too."""
    text, found = parsed.text, list[Chunk]()
    markers = [token.span() for token in directives(text, start, end) if MARKER.search(token[0])]
    spans = [item[:2] for item in items] + conditionals(text, start, end) + markers
    for first, last in merged([*spans, *_regions(text, start, end)]):
        inside = items[bisect_left(items, (first,)) : bisect_left(items, (last,))]
        stop = min(line_end(text, last), end)
        if len(inside) == 1 and inside[0][:2] == (first, last) and _assigns_port(parsed, inside[0]):
            found += _split(parsed, inside[0], start, stop)
        else:
            found.append(_chunk(parsed, (first, stop), text[start:stop], inside))
        start = stop
    return found


def _regions(text: str, start: int, end: int) -> Iterator[Span]:
    opened = None
    for token in code(text, start, end) if "generate" in text else ():
        if token[0] == "generate" and opened is None:
            opened = token.start()
        elif token[0] == "endgenerate" and opened is not None:
            yield opened, token.end()
            opened = None


def _chunk(parsed: Parsed, span: Span, text: str, items: Sequence[Item]) -> Chunk:
    declares = tuple(name for item in items for name in item.declares)
    kinds = tuple(item.kind for item in items)
    brought = parsed.expand(text)
    tokens = list(directives(brought)) if "`" in brought else []
    redefines = [t["define"] or t["tested"] for t in tokens if t["define"] or t["test"] == "undef"]
    macros = [t["macro"] or t["tested"] for t in tokens if t["macro"] or t["tested"]]
    pinned = "header" in kinds or not parsed.ports.isdisjoint(declares) or bool(redefines)
    # Nested keywords can be taken out of our own text only, and hidden text may declare anything.
    pinned |= bool(re.search(r"^\s*generate\b", brought[len(text) :], re.MULTILINE))
    pinned |= "hidden" in kinds and any(token[0] == "parameter" for token in code(text))
    mentions = tuple(name for item in items for name in item.mentions)
    key = " ".join(token[0].replace("\r", "") for token in code(text))
    return Chunk(*span, text, key, kinds, declares, mentions, pinned, tuple(macros), tuple(redefines))


def _assigns_port(parsed: Parsed, item: Item) -> bool:
    assigns = any(value < end for _, _, value, end in item.declarators)
    return assigns and not parsed.ports.isdisjoint(item.declares)


def _split(parsed: Parsed, item: Item, start: int, stop: int) -> Iterator[Chunk]:
    """In `output y; wire y = a;` the declaration must stay outside while its value may move."""
    text, span = parsed.text, (item.start, stop)
    bare = text[start : item.start] + item.declaration(text, bare=True) + text[item.end : stop]
    yield _chunk(parsed, span, bare, [item._replace(mentions=tuple(token[0] for token in code(bare)))])
    for _, first, value, last in item.declarators:
        if value < last:
            assignment = item._replace(kind="logic", declares=())
            yield _chunk(parsed, span, f"  assign {text[first:last]};\n", [assignment])
