"""The elaborated top module: its signals' shapes, and which item drives which. It runs in the sandbox."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pyslang.ast import ExpressionKind, ProceduralBlockKind, StatementKind, SymbolKind, VisitAction

from aeaccel_rtl.source.items import INDEX, Effects, Item, Signal, Word
from aeaccel_rtl.source.lexing import code
from aeaccel_rtl.source.parsing import Parsed

MAX_WORDS = 20_000

_SIGNALS = (SymbolKind.Net, SymbolKind.Variable)
_DOUBTFUL = re.compile(
    r"assert|assume|cover|expect|bind|force|release|alias|pull(up|down)|r?tran(if[01])?|`(include|define|undef).*"
    r"|\$(f?display\w?|f?write\w?|f?monitor\w?|f?strobe\w?|finish|stop|readmem\w|dump\w+)",
    re.DOTALL,
)
_PRESERVED = re.compile(
    r"\(\*[^)]*\b(syn_)?(keep|dont_touch|preserve)|(translate|synthesis)_off", re.IGNORECASE
)


def spelled(name: str, text: str) -> str:
    return f"\\{name} " if "\\" in text and re.search(rf"\\{re.escape(name)}\s", text) else name


def signals(body: Any, text: str) -> Iterator[Signal]:
    for symbol in body:
        if symbol.kind in _SIGNALS:
            shape, name = symbol.type.canonicalType, spelled(symbol.name, text)
            array = shape.kind == SymbolKind.FixedSizeUnpackedArrayType and shape.range.lower >= 0
            try:
                words = tuple(_words(name, symbol.type, 0))
                element = tuple(_words(name + INDEX, shape.elementType, 0)) if array else ()
            except _Unwritable:
                words = element = ()
            # In Verilog-2005 no `assign` may drive a variable, and in SystemVerilog none with a first value.
            old = re.match(r"(reg|integer|time)\b", str(shape)) or symbol.initializer
            kind: Any = "net" if symbol.kind == SymbolKind.Net else "reg" if old else "logic"
            yield Signal(symbol.name, kind, shape.bitstreamWidth, words, element)


class _Unwritable(Exception):
    pass


def _words(text: str, declared: Any, offset: int) -> Iterator[Word]:
    """Yosys lays out unpacked arrays and structures as if they were packed."""
    shape = declared.canonicalType
    width = shape.bitstreamWidth
    if shape.isScalar:
        yield Word(text, offset, 1, shape.isSigned, None)
    elif shape.isEnum or shape.isSimpleBitVector or shape.isPackedUnion:
        cast = None
        if shape.isEnum:
            cast = (
                (declared.lexicalPath if "::" in str(declared) else declared.name) if declared.isAlias else ""
            )
        ends = shape.fixedRange.left, shape.fixedRange.right
        yield Word(text, offset, width, shape.isSigned, ends, cast)
    elif shape.isStruct or (shape.isArray and shape.hasFixedRange and shape.fixedRange.width <= MAX_WORDS):
        if shape.isIntegral:
            yield Word(text, offset, width, shape.isSigned, None)
        if shape.isStruct:
            for field in reversed([field for field in shape if field.kind == SymbolKind.Field]):
                yield from _words(f"{text}.{field.name}", field.type, offset)
                offset += field.type.bitstreamWidth
        else:
            extent, element = shape.fixedRange, shape.arrayElementType
            for index in range(extent.lower, extent.upper + 1):
                at = offset + abs(index - extent.right) * element.bitstreamWidth
                yield from _words(f"{text}[{index}]", element, at)
    else:
        raise _Unwritable


def effects(parsed: Parsed, body: Any, items: Sequence[Item]) -> list[Effects]:
    starts, members = [item.start for item in items], defaultdict(list)
    for symbol in body:
        members[bisect_right(starts, parsed.offset(symbol.location)) - 1].append(symbol)
    own = {symbol for symbol in body if symbol.kind in _SIGNALS}
    writes = [_Writes(members[at], own) for at in range(len(items))]
    # Processes that only share a loop counter stay apart.
    counters = set().union(*(found.counters for found in writes))
    for item, found in zip(items, writes, strict=True):
        counters -= set(item.mentions).difference(found.counters, item.declares)
    return [
        Effects(
            tuple(sorted(found.driven - counters)),
            tuple(sorted(found.initialised - counters)),
            tuple(symbol.name for symbol in members[at] if symbol.kind not in _SIGNALS and symbol.name),
            found.doubtful or _doubtful(parsed.expand(parsed.text[item.start : item.end])),
        )
        for at, (item, found) in enumerate(zip(items, writes, strict=True))
    ]


def _doubtful(text: str) -> bool:
    return bool(_PRESERVED.search(text)) or any(_DOUBTFUL.fullmatch(token[0]) for token in code(text))


class _Writes:
    """Of the signals in `own`, those that some symbols assign. An output's connection is an assignment."""

    def __init__(self, symbols: list[Any], own: set[Any]) -> None:
        self.driven: set[str] = set()
        self.initialised: set[str] = set()
        self.counters: set[str] = set()
        self.doubtful, self._own = False, own
        for symbol in symbols:
            if symbol.kind == SymbolKind.Net and symbol.initializer:
                self.driven.add(symbol.name)
            self._visit(symbol, self.driven)

    def _visit(self, node: Any, found: set[str]) -> None:
        def step(unary: Any) -> None:
            if "crement" in unary.op.name:
                found.update(self._targets(unary.operand))

        node.visit(
            lookup_table={
                ExpressionKind.Assignment: lambda assignment: found.update(self._targets(assignment.left)),
                ExpressionKind.UnaryOp: step,
                StatementKind.ForLoop: self._loop,
                SymbolKind.ProceduralBlock: self._process,
                SymbolKind.Instance: self._instance,
                SymbolKind.GenerateBlock: lambda block: VisitAction.Skip if block.isUninstantiated else None,
            }
        )

    def _process(self, process: Any) -> Any:
        if process.procedureKind != ProceduralBlockKind.Initial:
            return VisitAction.Advance
        self._visit(process.body, self.initialised)
        return VisitAction.Skip

    def _loop(self, loop: Any) -> None:
        for start in loop.initializers:
            self._visit(start, self.counters)

    def _instance(self, instance: Any) -> None:
        self.doubtful |= instance.isInterface

    def _targets(self, left: Any) -> Iterator[str]:
        if left.kind == ExpressionKind.Concatenation:
            for operand in left.operands:
                yield from self._targets(operand)
        elif left.kind in (
            ExpressionKind.ElementSelect,
            ExpressionKind.RangeSelect,
            ExpressionKind.MemberAccess,
        ):
            yield from self._targets(left.value)
        else:
            values: list[Any] = []
            kinds = (ExpressionKind.NamedValue, ExpressionKind.HierarchicalValue)
            left.visit(lookup_table=dict.fromkeys(kinds, values.append))
            yield from (value.symbol.name for value in values if value.symbol in self._own)
