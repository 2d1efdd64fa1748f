"""The places in a file's blocks that may change, each with the names that surely have a value there."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable
from dataclasses import dataclass

from aeaccel.proposers.source import Edit, Source
from aeaccel.proposers.syntax.kinds import Kind, Scope
from aeaccel.proposers.syntax.simplify import simplify
from aeaccel.proposers.syntax.trees import substitute

_BUILTINS = frozenset(dir(builtins))


@dataclass(frozen=True)
class Place:
    source: Source
    function: ast.FunctionDef | None
    scope: Scope

    def has(self, names: Iterable[str]) -> bool:
        return all(name in self.scope or name in _BUILTINS for name in names)


@dataclass(frozen=True)
class Expression(Place):
    node: ast.expr
    kind: Kind
    root: ast.expr
    """The largest expression around it on its line. A change rewrites this much."""
    bare: bool
    """The root needs no brackets, whatever it becomes."""

    def around(self, replacement: ast.expr) -> ast.expr:
        return substitute(self.root, self.node, replacement)

    def written(self, root: ast.expr) -> Edit:
        text = ast.unparse(root)
        plain = self.bare or isinstance(
            root, ast.Name | ast.Call | ast.Attribute | ast.Subscript | ast.Constant
        )
        return Edit(self.source.path, *self.source.span(self.root), text if plain else f"({text})")

    def replaced(self, replacement: ast.expr) -> Edit:
        return self.written(simplify(self.around(replacement)))


@dataclass(frozen=True)
class Statement(Place):
    """A statement on lines of its own. Its scope is that before it runs."""

    node: ast.stmt
    indent: str
    siblings: list[ast.stmt]
    after: Scope

    @property
    def lines(self) -> tuple[int, int]:
        return self.source.lines(self.node)

    def replaced(self, *lines: str) -> Edit:
        """A comment at the end of its line goes with it."""
        return Edit(self.source.path, *self.lines, "".join(f"{self.indent}{line}\n" for line in lines))

    def preceded(self, *lines: str) -> Edit:
        return Edit(self.source.path, self.lines[0], self.lines[0], self.replaced(*lines).text)
