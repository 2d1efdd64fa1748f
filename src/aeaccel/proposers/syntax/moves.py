"""Single changes that go straight to the cascade. Each gives None if it finds no place to apply."""

from __future__ import annotations

import ast
import copy
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from aeaccel.proposers.source import Edit, callee, number
from aeaccel.proposers.syntax.draft import Draft
from aeaccel.proposers.syntax.kinds import NUMBERS, Kind
from aeaccel.proposers.syntax.sites import Expression, Place, Statement
from aeaccel.proposers.syntax.trees import expression, literal, loaded, needs, stored

T = TypeVar("T")

_OPERATORS: dict[type[ast.AST], tuple[type[ast.operator], ...]] = {
    ast.Add: (ast.Sub, ast.Sub, ast.Mult),
    ast.Sub: (ast.Add, ast.Add, ast.Mult),
    ast.Mult: (ast.Add, ast.Sub, ast.Div),
    ast.Div: (ast.Mult, ast.Sub),
}
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_PAIRS = {"min": "max", "minimum": "maximum", "argmin": "argmax", "floor": "ceil", "sin": "cos"}
_TWINS = _PAIRS | {second: first for first, second in _PAIRS.items()}


@dataclass(frozen=True)
class Change:
    edit: Edit
    description: str
    borrowed: bool = False


def _pick(draft: Draft, options: Iterable[T]) -> T | None:
    listed = list(options)
    return draft.rng.choice(listed) if listed else None


def _replace(site: Expression, new: ast.expr, borrowed: bool = False) -> Change:
    return Change(site.replaced(new), f"replace {ast.unparse(site.node)} with {ast.unparse(new)}", borrowed)


def delete(draft: Draft) -> Change | None:
    """Remove a statement that no later one needs for a name."""
    site = _pick(draft, (site for site in draft.statements if _is_optional(site)))
    return Change(site.replaced(), f"delete {_headline(site.node)}") if site else None


def _is_optional(site: Statement) -> bool:
    if site.function is None or len(site.siblings) < 2:
        return False
    if not isinstance(site.node, ast.Assign | ast.AugAssign | ast.If | ast.For):
        return False
    if isinstance(site.node, ast.If) and site.node is site.function.body[-1]:
        return False
    fresh = stored(site.node) - set(site.scope)
    later = (n for n in ast.walk(site.function) if isinstance(n, ast.Name) and n.id in fresh)
    return not fresh or all(n.lineno <= (site.node.end_lineno or 0) for n in later)


def _headline(node: ast.stmt) -> str:
    return ast.unparse(node).partition("\n")[0]


def hoist(draft: Draft) -> Change | None:
    """Keep one operand in place of the whole."""
    pair = _pick(draft, ((site, part) for site in draft.inner for part in _operands(site)))
    return pair and _replace(*pair)


def _operands(site: Expression) -> list[ast.expr]:
    match site.node:
        case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
            parts = [left, right]
        case ast.BoolOp(_, parts):
            pass
        case ast.Call(_, parts) if len(parts) > 1 or callee(site.node) not in ("len", "sum", "min", "max"):
            pass
        case _:
            return []
    return [
        part
        for part in parts
        if number(part) is None and not isinstance(part, ast.Starred | ast.GeneratorExp)
    ]


def swap(draft: Draft) -> Change | None:
    """Another operator, comparison or function of the same family."""
    pair = _pick(draft, ((site, new) for site in draft.inner for new in _relatives(site)))
    return pair and _replace(*pair)


def _relatives(site: Expression) -> list[ast.expr]:
    match site.node:
        case ast.BinOp(left, op, right):
            others = _OPERATORS.get(type(op), ())
            return [ast.BinOp(left, o(), right) for o in others if o is not ast.Div or site.kind is Kind.REAL]
        case ast.Compare(left, [test], others) if isinstance(test, _ORDERINGS):
            return [
                ast.Compare(left, [other()], others) for other in _ORDERINGS if not isinstance(test, other)
            ]
        case ast.BoolOp(logic, values):
            return [ast.BoolOp(ast.Or() if isinstance(logic, ast.And) else ast.And(), values)]
        case ast.Call(function, args, keywords) if twin := _TWINS.get(callee(site.node)):
            function = copy.copy(function)
            setattr(function, "id" if isinstance(function, ast.Name) else "attr", twin)
            return [ast.Call(function, args, keywords)] if site.has(loaded(function)) else []
        case ast.Constant(bool() as value):
            return [ast.Constant(not value)]
    return []


def nudge(draft: Draft) -> Change | None:
    """Scale one literal."""
    site = _pick(draft, (site for site in draft.expressions if number(site.node) is not None))
    if site is None:
        return None
    old = number(site.node) or 0
    new = old * 2 ** draft.rng.gauss(0, 0.7) if old else draft.rng.gauss(0, 1)
    if site.kind is Kind.INTEGER:
        return _replace(site, literal(round(new) + (round(new) == old)))
    return _replace(site, literal(float(f"{new:.3g}")))


def replace(draft: Draft) -> Change | None:
    """Put other material in place of a real value or a test."""
    site = _pick(draft, (s for s in draft.inner if s.kind is not Kind.INTEGER and number(s.node) is None))
    if site is None or (palette := draft.material.at(site)) is None:
        return None
    if site.kind is Kind.TEST:
        logic = draft.rng.choice([ast.And(), ast.Or()])
        joins = not palette.dialect.arrays and draft.rng.random() < 0.5
        return _replace(site, ast.BoolOp(logic, [site.node, palette.test()]) if joins else palette.test())
    if draft.rng.random() < 0.6:
        return _replace(site, expression(palette.atom()))
    term = palette.term(around=ast.unparse(site.node))
    return None if isinstance(term.tree, ast.Compare) else _replace(site, term.tree)


def guard(draft: Draft) -> Change | None:
    """Make an update depend on a new test."""
    site = _pick(
        draft, (s for s in draft.statements if isinstance(s.node, ast.AugAssign) and len(s.indent) < 12)
    )
    if site is None or (palette := draft.material.at(site)) is None or palette.dialect.arrays:
        return None
    start, end = site.lines
    header = f"if {ast.unparse(palette.test())}:"
    body = textwrap.indent(site.source.text[start:end], "\t" if "\t" in site.indent else "    ")
    return Change(
        Edit(site.source.path, start, end, f"{site.indent}{header}\n{body}"), f"guard with {header[:-1]}"
    )


def cross_expression(draft: Draft) -> Change | None:
    """Put an inspiration's expression in place of one of the same kind."""
    site = _pick(draft, (site for site in draft.inner if number(site.node) is None))
    if site is None:
        return None
    lent = (other for found in draft.lent() for other in found.expressions if other.kind is site.kind)
    other = _pick(draft, (other for other in lent if _alike(site, other) and number(other.node) is None))
    return _replace(site, other.node, True) if other and site.has(needs(other.node)) else None


def cross_statement(draft: Draft) -> Change | None:
    """Take over an inspiration's assignment, or add one of its updates that this program lacks."""
    own = {_text(site) for site in draft.statements}
    lent = (other for found in draft.lent() for other in found.statements if _text(other) not in own)
    other = _pick(
        draft, (o for o in lent if isinstance(o.node, ast.Assign | ast.AugAssign | ast.If | ast.For))
    )
    if other is None:
        return None
    names, lines = stored(other.node), ast.unparse(other.node).split("\n")
    wanted = needs(other.node) - (names - set(other.scope))
    sites = [site for site in draft.statements if _alike(site, other) and site.has(wanted)]
    if isinstance(other.node, ast.Assign):
        site = _pick(draft, (s for s in sites if isinstance(s.node, ast.Assign) and stored(s.node) == names))
        edit = site.replaced(*lines) if site else None
    else:
        site = _pick(draft, (s for s in sites if any(s.scope.get(name) in NUMBERS for name in names)))
        edit = site.preceded(*lines) if site else None
    return Change(edit, f"borrow {lines[0]}", True) if edit else None


def _text(site: Statement) -> str:
    return site.source.text[slice(*site.source.span(site.node))]


def _alike(a: Place, b: Place) -> bool:
    """Whether two places are in the same function, where the same names mean the same."""
    return a.source.path == b.source.path and (a.function and a.function.name) == (
        b.function and b.function.name
    )


MOVES: dict[str, tuple[Callable[[Draft], Change | None], float]] = {
    "delete": (delete, 1.0),
    "hoist": (hoist, 1.0),
    "swap": (swap, 0.7),
    "nudge": (nudge, 0.5),
    "replace": (replace, 1.0),
    "guard": (guard, 0.4),
    "cross_expression": (cross_expression, 0.4),
    "cross_statement": (cross_statement, 0.6),
}
"""Each with its prior share of the budget."""
