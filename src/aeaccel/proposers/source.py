"""Python files as trees with text offsets, and edits that leave all other text as it was."""

from __future__ import annotations

import ast
import itertools
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from aeaccel.program.blocks import Program

Located = ast.expr | ast.stmt


@dataclass(frozen=True)
class Edit:
    """Put `text` in place of `files[path][start:end]`, which lies inside one block."""

    path: str
    start: int
    end: int
    text: str


def splice(program: Program, edits: Iterable[Edit]) -> Program:
    """Apply edits that do not overlap. Insertions at one place keep their order, whatever their text."""
    backwards = sorted(edits, key=lambda edit: (edit.start, edit.end))[::-1]
    texts = []
    for block in program.blocks:
        text = block.text
        for edit in backwards:
            if edit.path == block.path and block.start <= edit.start and edit.end <= block.end:
                text = text[: edit.start - block.start] + edit.text + text[edit.end - block.start :]
        texts.append(text)
    return program.with_blocks(texts)


class Source:
    """One parsed file. Its tree is shared through a cache, so nothing may change it."""

    def __init__(self, path: str, text: str, blocks: tuple[tuple[int, int], ...]) -> None:
        self.path, self.text, self.blocks = path, text, blocks
        with warnings.catch_warnings(action="ignore"):
            self.tree = ast.parse(text)
        # Bytes, since the parser counts columns in them and breaks lines only where `bytes` does.
        self._lines = text.encode().splitlines(keepends=True)
        self._starts = [0, *itertools.accumulate(len(line.decode()) for line in self._lines)]

    def span(self, node: Located) -> tuple[int, int]:
        assert node.end_lineno is not None and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def lines(self, node: ast.stmt) -> tuple[int, int]:
        """The span of the whole lines that a statement lies on."""
        assert node.end_lineno is not None
        return self._starts[node.lineno - 1], self._starts[node.end_lineno]

    def indent(self, node: ast.stmt) -> str | None:
        """The space before a statement, or None if it shares a line with another."""
        (first, last), (start, end) = self.lines(node), self.span(node)
        before, after = self.text[first:start], self.text[end:last].strip()
        return before if not before.strip() and after[:1] in ("", "#") else None

    def may_change(self, start: int, end: int) -> bool:
        return any(low <= start and end <= high for low, high in self.blocks)

    def touches_block(self, node: Located) -> bool:
        start, end = self.span(node)
        return any(start < high and low < end for low, high in self.blocks)

    def _offset(self, line: int, column: int) -> int:
        return self._starts[line - 1] + len(self._lines[line - 1][:column].decode())


def sources(program: Program) -> Iterator[Source]:
    """The Python files that hold a block and parse."""
    for path, text in program.files.items():
        blocks = tuple((block.start, block.end) for block in program.blocks if block.path == path)
        if blocks and path.endswith(".py") and (source := _parse(path, text, blocks)):
            yield source


@lru_cache(maxsize=128)
def _parse(path: str, text: str, blocks: tuple[tuple[int, int], ...]) -> Source | None:
    try:
        return Source(path, text, blocks)
    except (SyntaxError, ValueError, RecursionError):
        return None


def number(node: ast.AST) -> float | None:
    """The value of a numeric literal, with its sign if it has one."""
    match node:
        case ast.UnaryOp(ast.USub(), ast.Constant() as operand):
            value = number(operand)
            return None if value is None else -value
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            return value
    return None


def callee(call: ast.Call) -> str:
    """The last part of a called name: `sqrt` for `math.sqrt(x)`."""
    match call.func:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
    return ""
