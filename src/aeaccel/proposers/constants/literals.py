"""The numeric literals of a program's blocks, and the program with other values in their place."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from aeaccel.program.blocks import Program
from aeaccel.proposers.source import Edit, Source, callee, number, sources, splice

_COUNTING_CALLS = {"range", "arange", "zeros", "ones", "empty", "eye", "randint", "integers", "prange"}
_FIXED_CALLS = {"seed", "default_rng", "RandomState", "Random", "PRNGKey", "reshape", "enumerate", "print"}
_FIXED_KEYWORDS = {"axis", "dim", "seed", "ndim", "ddof"}
_NOT_CODE = {"annotation", "returns", "pattern"}
_REAL_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div)
_SIGN = re.compile(r"[\s()\\]*([+-])=?[\s()\\]*")


class Role(Enum):
    REAL = auto()
    INTEGER = auto()
    EITHER = auto()
    """Written as an integer where a real number may do. A trial run decides."""
    FIXED = auto()


@dataclass(frozen=True)
class Literal:
    path: str
    start: int
    end: int
    value: float
    """In `a - 2 * x` it is -2: the operator is its sign."""
    role: Role
    sign: int | None = None
    """The offset of that operator."""
    tight: bool = False
    """A negative value needs brackets here, as the base of a power does."""

    def edits(self, value: float, tidy: bool) -> Iterator[Edit]:
        if self.sign is not None:
            yield Edit(self.path, self.sign, self.sign + 1, "-" if tidy and value < 0 else "+")
            value = abs(value) if tidy else value
        yield Edit(
            self.path, self.start, self.end, f"({value!r})" if self.tight and value < 0 else repr(value)
        )


@dataclass(frozen=True)
class Template:
    """A program with holes for its literals."""

    program: Program
    literals: tuple[Literal, ...]

    @classmethod
    def of(cls, program: Program) -> Template:
        return cls(program, tuple(literal for source in sources(program) for literal in _literals(source)))

    @property
    def values(self) -> list[float]:
        return [literal.value for literal in self.literals]

    @property
    def structure(self) -> str:
        """Equal for programs that differ only in their literals."""
        return self.trial([0] * len(self.literals)).key.hex()

    def trial(self, values: Sequence[float]) -> Program:
        """Only literals differ between trials (`a + -2 * x`), so a harness can keep its compiled code."""
        pairs = zip(self.literals, values, strict=True)
        return splice(
            self.program, (edit for literal, value in pairs for edit in literal.edits(value, False))
        )

    def child(self, values: Sequence[float]) -> Program:
        """The same computation as a person would write it. Unchanged literals keep their spelling."""
        changed = [
            (one, value) for one, value in zip(self.literals, values, strict=True) if value != one.value
        ]
        return splice(
            self.program, (edit for literal, value in changed for edit in literal.edits(value, True))
        )


@lru_cache(maxsize=128)
def _literals(source: Source) -> tuple[Literal, ...]:
    found = []
    pending: list[tuple[ast.AST, ast.AST, Role, int | None]] = [(source.tree, source.tree, Role.EITHER, None)]
    while pending:
        node, parent, role, sign = pending.pop()
        if isinstance(node, ast.JoinedStr | ast.Assert | ast.Raise):
            continue
        if isinstance(node, ast.stmt) and not source.touches_block(node):
            continue
        if isinstance(node, ast.expr) and (value := number(node)) is not None:
            role = Role.REAL if isinstance(value, float) else role
            if _is_tunable(value, role, parent) and source.may_change(*source.span(node)):
                value = -value if sign is not None and source.text[sign] == "-" else value
                found.append(
                    Literal(source.path, *source.span(node), value, role, sign, _is_tight(node, parent))
                )
            continue
        for field, children in ast.iter_fields(node):
            for child in children if isinstance(children, list) else [children]:
                if isinstance(child, ast.AST) and field not in _NOT_CODE:
                    pending.append((child, node, _role(node, field, role), _sign(source, node, field, sign)))
    return tuple(sorted(found, key=lambda literal: literal.start))


def _is_tunable(value: float, role: Role, parent: ast.AST) -> bool:
    is_hinge = value == 0 and isinstance(parent, ast.Call) and callee(parent) in ("max", "maximum")
    if role is Role.FIXED or is_hinge or abs(value) >= 1e15:
        return False
    return role is not Role.INTEGER or abs(value) > 1


def _is_tight(node: ast.AST, parent: ast.AST) -> bool:
    return isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Pow) and parent.left is node


def _role(node: ast.AST, field: str, inherited: Role) -> Role:
    """The role of an integer literal in this field of the node."""
    match node:
        case ast.Slice():
            return Role.INTEGER
        case ast.Subscript() if field == "slice":
            return Role.FIXED
        case ast.keyword(name) if name in _FIXED_KEYWORDS:
            return Role.FIXED
        case ast.Compare(ops=[ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()]):
            return Role.FIXED
        case ast.Call() if callee(node) in _FIXED_CALLS:
            return Role.FIXED
        case ast.Call() if callee(node) in _COUNTING_CALLS:
            return Role.INTEGER
        case ast.Call() if callee(node) in ("int", "floor", "ceil"):
            return Role.EITHER
        case ast.AugAssign(op=ast.Add() | ast.Sub(), value=ast.Constant(1)):
            return Role.FIXED
        case ast.BinOp(op=ast.Pow()) if field == "left":
            return inherited
        case ast.BinOp(op=op) | ast.AugAssign(op=op) if not isinstance(op, _REAL_OPERATORS):
            return Role.FIXED if inherited is Role.FIXED else Role.INTEGER
        case ast.stmt():
            return Role.EITHER
    return inherited


def _sign(source: Source, node: ast.AST, field: str, inherited: int | None) -> int | None:
    """The offset of the + or - that a literal in this field may take as its sign."""
    match node, field:
        case (ast.BinOp(ast.expr() as left, ast.Add() | ast.Sub(), right), "right") | (
            ast.AugAssign(ast.expr() as left, ast.Add() | ast.Sub(), right),
            "value",
        ):
            gap = _SIGN.fullmatch(source.text, source.span(left)[1], source.span(right)[0])
            return gap.start(1) if gap and source.may_change(*gap.span(1)) else None
        case ast.BinOp(op=ast.Mult() | ast.Div()), "left":
            return inherited
    return None
