"""Rewrites that shorten an expression and keep its value to the last bit, for finite numbers.

Nothing is regrouped, since floating-point sums and products depend on their order.
"""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable

from aeaccel.proposers.source import callee, number
from aeaccel.proposers.syntax.trees import N, literal, rewrite

_FOLDS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_MAX_FOLDED_CHARS = 8


def simplify(tree: N) -> N:
    return rewrite(tree, lambda _, node: _shorten(node))


def _shorten(node: ast.AST) -> ast.AST:
    match node:
        case ast.BinOp():
            return _fold(node) or _drop_neutral(node) or _lift_sign(node) or node
        case ast.AugAssign(target, ast.Add() | ast.Sub() as op, value) if positive := _negated(value):
            return ast.AugAssign(target, _opposite(op), positive)
        case ast.UnaryOp(ast.USub(), ast.UnaryOp(ast.USub(), inner)) if not _may_be_bool(inner):
            return inner
        case ast.Call(ast.Name("abs"), [ast.Call(ast.Name("abs")) as inner], []):
            return inner
        case ast.Call(ast.Name("abs") as name, [ast.UnaryOp(ast.USub(), inner)], []):
            return ast.Call(name, [inner], [])
        case ast.Call(ast.Name("min" | "max"), [a, b], []) if _same(a, b):
            return a
        case ast.IfExp(test, a, b) if _same(a, b) and _is_pure(test):
            return a
    return node


def _fold(node: ast.BinOp) -> ast.expr | None:
    left, right, fold = number(node.left), number(node.right), _FOLDS.get(type(node.op))
    if left is None or right is None or fold is None or (right == 0 and isinstance(node.op, ast.Div)):
        return None
    if max(abs(left), abs(right)) > 1e15:
        return None
    value = fold(left, right)
    return literal(value) if math.isfinite(value) and len(repr(value)) <= _MAX_FOLDED_CHARS else None


def _drop_neutral(node: ast.BinOp) -> ast.expr | None:
    """`1.0 * n` stays unless `n` is plainly real: it makes a float of a count or a test."""
    neutral = {ast.Add: 0, ast.Sub: 0, ast.Mult: 1}.get(type(node.op))
    sides = [(node.right, node.left)] + ([] if isinstance(node.op, ast.Sub) else [(node.left, node.right)])
    for constant, other in sides:
        value = number(constant)
        keeps_type = _is_real(other) or (isinstance(value, int) and not _may_be_bool(other))
        if neutral is not None and value == neutral and keeps_type:
            return other
    return None


def _lift_sign(node: ast.BinOp) -> ast.expr | None:
    if isinstance(node.op, ast.Add | ast.Sub) and (positive := _negated(node.right)):
        return ast.BinOp(node.left, _opposite(node.op), positive)
    return None


def _negated(node: ast.expr) -> ast.expr | None:
    """The node without its leading minus, if it has one."""
    match node:
        case ast.UnaryOp(ast.USub(), inner):
            return inner
        case ast.BinOp(left, ast.Mult() | ast.Div() as op, right) if positive := _negated(left):
            return ast.BinOp(positive, op, right)
    return None


def _opposite(op: ast.operator) -> ast.operator:
    return ast.Sub() if isinstance(op, ast.Add) else ast.Add()


def _is_real(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(op=ast.Div()):
            return True
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult(), right):
            return _is_real(left) or _is_real(right)
    return isinstance(number(node), float)


def _may_be_bool(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare | ast.BoolOp)


def _same(a: ast.expr, b: ast.expr) -> bool:
    return ast.dump(a) == ast.dump(b) and _is_pure(a)


def _is_pure(node: ast.expr) -> bool:
    calls = (call for call in ast.walk(node) if isinstance(call, ast.Call | ast.NamedExpr))
    return all(isinstance(call, ast.Call) and callee(call) in ("abs", "min", "max") for call in calls)
