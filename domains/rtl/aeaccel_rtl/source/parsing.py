"""Finding the top module's items in its file. It runs in the sandbox."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from pyslang.ast import VisitAction
from pyslang.parsing import TokenKind
from pyslang.syntax import SyntaxKind

from aeaccel_rtl.confined import rejected
from aeaccel_rtl.design import Design
from aeaccel_rtl.slang import parse
from aeaccel_rtl.source.items import Item, Kind
from aeaccel_rtl.source.lexing import TOKEN, Expander, Span, code, conditionals, merged, names

_KINDS: dict[Kind, str] = {
    "header": """PortDeclaration SpecifyBlock SpecparamDeclaration TimeUnitsDeclaration ModuleDeclaration
        InterfaceDeclaration ProgramDeclaration""",
    "signal": "NetDeclaration DataDeclaration GenvarDeclaration UserDefinedNetDeclaration",
    "function": "FunctionDeclaration TaskDeclaration",
    "definition": """ParameterDeclarationStatement TypedefDeclaration ForwardTypedefDeclaration LetDeclaration
        PackageImportDeclaration PropertyDeclaration SequenceDeclaration NetTypeDeclaration
        ClassDeclaration ClockingDeclaration""",
}
_KIND_OF = {getattr(SyntaxKind, name): kind for kind, listed in _KINDS.items() for name in listed.split()}
_KEYWORDS = {name.removesuffix("Keyword").lower() for name in TokenKind.__members__ if "Keyword" in name}


class Parsed:
    """A design's syntax, preprocessed as Yosys does it."""

    def __init__(self, design: Design) -> None:
        self.design, self.driver = design, parse(design)
        self._files, tree = self.driver.sourceManager, self.driver.syntaxTrees[0]
        if errors := [found for found in tree.diagnostics if found.isError()]:
            say = self.driver.diagEngine.formatMessage
            raise rejected("\n".join(f"{self.place(found.location)}: {say(found)}" for found in errors[:5]))
        root: Any = tree.root
        self.members = list(root.members)
        modules = (member for member in self.members if member.kind == SyntaxKind.ModuleDeclaration)
        self.modules = {module.header.name.valueText: module for module in reversed(list(modules))}
        if design.top not in self.modules:
            raise rejected(f"{', '.join(design.sources)}: there is no module {design.top}")
        self.top = self.modules[design.top]
        self._buffer = self._files.getFullyExpandedLoc(self.top.endmodule.location).buffer
        self.path = self.path_of(self.top.endmodule.location)
        self.text = design.files[self.path]
        self._wide = [found.start() for found in re.finditer(rb"[\x80-\xbf]", self.text.encode())]

    @cached_property
    def expand(self) -> Expander:
        return Expander(self.design.files)

    def path_of(self, location: Any) -> str:
        full = self._files.getFullPath(self._files.getFullyExpandedLoc(location).buffer)
        return next((name for name in self.design.files if Path(name).resolve() == full), str(full))

    def line(self, location: Any) -> int:
        return int(self._files.getLineNumber(self._files.getFullyExpandedLoc(location)))

    def place(self, location: Any) -> str:
        return f"{self.path_of(location)}, line {self.line(location)}"

    def offset(self, location: Any, end: bool = False) -> int:
        """In the top module's file. What a macro or an include makes starts and ends where that does."""
        while self._files.isMacroLoc(location):
            used = self._files.getExpansionRange(location)
            location = used.end if end else used.start
        included = False
        while location.buffer != self._buffer:
            location, included = self._files.getIncludedFrom(location.buffer), True
            if not location.buffer:
                return -1
            location = self._files.getFullyExpandedLoc(location)
        at: int = location.offset - bisect_left(self._wide, location.offset)  # slang counts bytes.
        if included:
            at = self.text.rfind("`include", 0, at + len("`include"))
            return token.end() if end and (token := TOKEN.match(self.text, at)) else at
        return at

    def span(self, node: Any) -> Span:
        extent = node.sourceRange
        return self.offset(extent.start), self.offset(extent.end, end=True)

    @cached_property
    def body(self) -> Span:
        """From the header's semicolon to `endmodule`."""
        return self.span(self.top.header)[1], self.offset(self.top.endmodule.location)

    @cached_property
    def ports(self) -> set[str]:
        found: set[str] = set()
        if self.top.header.ports:
            kinds = (SyntaxKind.Declarator, SyntaxKind.PortReference)
            add = dict.fromkeys(kinds, lambda node: found.add(node.name.valueText))
            self.top.header.ports.visit(lookup_table=add)
        return found

    def items(self, start: int, end: int) -> list[Item]:
        """All the code between two offsets in the body, but for `generate` and `endgenerate`."""
        regions = conditionals(self.text, start, end)
        members = [(_balanced(self.span(member), regions), member) for member in _members(self.top)]
        spans = merged(span for span, _ in members)
        parts: list[list[Any]] = [[] for _ in spans]
        for span, member in members:
            parts[bisect_left(spans, (span[0] + 1,)) - 1].append(member)
        found = [self._item(span, part) for span, part in zip(spans, parts, strict=True)]
        known = self.ports.union(*(item.declares for item in found), names(str(self.top.header)))
        for (_, first), (last, _) in pairwise([(0, start), *spans, (end, 0)]):
            found += [self._hidden(*span, known) for span in _stretches(code(self.text, first, last))]
        return sorted(found)

    def _hidden(self, start: int, end: int, known: set[str]) -> Item:
        """Under other macros, it may declare any name that nothing else does."""
        used = names(self.expand(self.text[start:end]))
        unknown = (name for name in used - known if name.replace("_", "") not in _KEYWORDS)
        return Item(start, end, "hidden", tuple(unknown), tuple(used))

    def _item(self, span: Span, members: list[Any]) -> Item:
        text = self.text[span[0] : span[1]]
        kinds = [_kind(member) for member in members]
        kind: Kind = "header" if "header" in kinds else "mixed" if kinds[1:] else kinds[0]
        used = names(expanded := self.expand(text))
        if re.search(r"\.\s*\*", expanded):
            used = used.union(*(names(str(self.modules[name].header)) for name in used & self.modules.keys()))
        declares = tuple(name for member in members for name in _declared(member))
        declarators = self._declarators(members[0], span) if kind == "signal" else ()
        return Item(*span, kind, declares, tuple(used), declarators)

    def _declarators(self, member: Any, span: Span) -> tuple[tuple[str, int, int, int], ...]:
        found, previous = [], span[0]
        listed = member.identifiers if member.kind == SyntaxKind.GenvarDeclaration else member.declarators
        for node in list(listed)[::2]:
            start, end = self.span(node)
            value = end = self._spaced(end)
            if member.kind == SyntaxKind.NetDeclaration and node.initializer:
                value = self._spaced(start + len(self.text[start : self.span(node.initializer)[0]].rstrip()))
            if not previous < start < value <= end < span[1] or conditionals(self.text, *span):
                return ()
            found.append((node.getFirstToken().valueText, start, value, end))
            previous = end
        return tuple(found)

    def _spaced(self, end: int) -> int:
        """An escaped name needs the space after it."""
        return end + bool(re.search(r"\\\S+$", self.text[self.text.rfind("\n", 0, end) + 1 : end]))


def _stretches(tokens: list[re.Match[str]]) -> Iterator[Span]:
    """Each directive stands apart, so that none joins the next when an item between them goes."""
    run: list[re.Match[str]] = []
    for token in (*tokens, None):
        apart = not token or token[0].startswith(("`if", "`endif", "`define", "`undef", "`include"))
        if token and not apart and token[0] not in ("generate", "endgenerate"):
            run.append(token)
            continue
        if run:
            yield run[0].start(), run[-1].end()
        if token and apart:
            yield token.span()
        run = []


def _members(scope: Any) -> Iterator[Any]:
    for member in scope.members:
        yield from _members(member) if member.kind == SyntaxKind.GenerateRegion else (member,)


def _balanced(span: Span, regions: list[Span]) -> Span:
    """Widened over the conditionals that it only starts or ends in."""
    start, end = span
    for first, last in regions:
        if first < start < last < end or start < first < end < last:
            start, end = min(start, first), max(end, last)
    return start, end


def _kind(member: Any) -> Kind:
    parameter = member.kind == SyntaxKind.ParameterDeclarationStatement
    if parameter and member.parameter.keyword.kind == TokenKind.ParameterKeyword:
        return "header"
    return _KIND_OF.get(member.kind, "logic")


def _declared(member: Any) -> list[str]:
    """The names that it adds to the module's scope. An import adds `*`."""
    found: list[str] = []

    def named(node: Any) -> None:
        found.append(node.name.valueText)

    def block(node: Any) -> Any:
        generated = node.kind == SyntaxKind.GenerateBlock
        label = (node.beginName if generated else node.blockName) or node.label
        if label:
            named(label)
        return VisitAction.Skip if label or generated else VisitAction.Advance

    if member.kind == SyntaxKind.PackageImportDeclaration:
        return ["*"]
    if member.kind == SyntaxKind.GenvarDeclaration:
        return [node.identifier.valueText for node in list(member.identifiers)[::2]]
    if _kind(member) == "function":
        return [member.prototype.name.getLastToken().valueText]
    if _kind(member) == "logic":
        blocks = dict.fromkeys((SyntaxKind.GenerateBlock, SyntaxKind.SequentialBlockStatement), block)
        member.visit(lookup_table={SyntaxKind.InstanceName: named, **blocks})
        return found
    if hasattr(member, "name"):
        named(member)
    fields = {SyntaxKind.StructUnionMember: lambda _: VisitAction.Skip}
    member.visit(lookup_table={SyntaxKind.Declarator: named, SyntaxKind.TypeAssignment: named, **fields})
    return found
