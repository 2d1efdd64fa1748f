"""Turn a policy into a structure and its numbers, so that policies that differ in numbers compile once."""

from __future__ import annotations

import ast
from typing import Any

from aeaccel import CandidateError, Outcome
from aeaccel_scheduling.facts import MAX_CONSTANTS
from aeaccel_scheduling.language import assigned

# What the compiler adds to a policy's scope.
CONSTANTS, FINITE, EXACT, POWER = "_ae_constants", "_ae_finite", "_ae_exact", "_ae_power"
_TO_INTEGER = {"int", "round", "math.floor", "math.ceil", "math.trunc"}
_INTEGER_ONLY = (ast.Subscript, ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift)


def lift(tree: ast.Module) -> tuple[ast.Module, list[float]]:
    """Rewrite a checked policy as functions whose first argument holds the numbers."""
    lifter = _Lifter(tree)
    functions: list[ast.stmt] = []
    for node in tree.body:
        if isinstance(node, ast.Assign):
            lifter.globals[ast.unparse(node.targets[0])] = lifter.visit(node.value)
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            lifter.locals = assigned(node.body) | {arg.arg for arg in node.args.args}
            node.args.args.insert(0, ast.arg(CONSTANTS))
            node.body = [lifter.visit(statement) for statement in node.body]
            functions.append(node)
    if len(lifter.values) > MAX_CONSTANTS:
        raise CandidateError(Outcome.INVALID, f"a policy may hold at most {MAX_CONSTANTS} numbers")
    return ast.Module(functions, []), lifter.values


def _call(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(args), [])


def _needs_integers(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="range" | "enumerate")) | ast.Call(ast.Name(id="round"), [_, _]):
            return True
    return isinstance(node, _INTEGER_ONLY)


def _literal(node: ast.AST) -> int | float | None:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return value
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()) if (inner := _literal(node.operand)) is not None:
            return -inner if isinstance(node.op, ast.USub) else inner
    return None


class _Lifter(ast.NodeTransformer):
    def __init__(self, tree: ast.Module) -> None:
        self.values: list[float] = []
        self.globals: dict[str, ast.expr] = {}
        self.locals: set[str] = set()
        self._functions = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
        # Where nothing is counted or indexed, 2 and 2.0 behave alike, and so share a structure.
        self._keep_integers = any(map(_needs_integers, ast.walk(tree)))

    def _number(self, value: float) -> ast.expr:
        self.values.append(value)
        field = ast.Attribute(ast.Name(CONSTANTS, ast.Load()), f"c{len(self.values) - 1}", ast.Load())
        return _call(EXACT, field) if self._keep_integers and isinstance(value, int) else field

    def visit(self, node: ast.AST) -> Any:
        value = _literal(node)
        return ast.copy_location(super().visit(node) if value is None else self._number(value), node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return node if node.id in self.locals else self.globals.get(node.id, node)

    def visit_Tuple(self, node: ast.Tuple) -> ast.AST:
        # Compiled code can index a table only if its entries have one type.
        values = [value for value in map(_literal, node.elts) if value is not None]
        if len(values) == len(node.elts) and any(isinstance(value, float) for value in values):
            return ast.Tuple([self._number(float(value)) for value in values], node.ctx)
        return self.generic_visit(node)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        return self.generic_visit(ast.ListComp(node.elt, node.generators))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        # `x - 2` is `x + -2` to the last bit, so a weight may change its sign in either spelling.
        weight = node.right
        while isinstance(weight, ast.BinOp) and isinstance(weight.op, ast.Mult | ast.Div):
            weight = weight.left
        flip = isinstance(node.op, ast.Sub) and _literal(weight) is not None
        left = self.visit(node.left)
        first = len(self.values)
        right = self.visit(node.right)
        if flip:
            self.values[first] = -self.values[first]
        if isinstance(node.op, ast.Pow):
            return _call(POWER, left, right)
        return ast.BinOp(left, ast.Add() if flip else node.op, right)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        value = ast.BinOp(ast.Name(ast.unparse(node.target), ast.Load()), node.op, node.value)
        return ast.Assign([node.target], self.visit_BinOp(value))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = ast.unparse(node.func)
        self.generic_visit(node)
        if name in self._functions:
            node.args.insert(0, ast.Name(CONSTANTS, ast.Load()))
        elif name in _TO_INTEGER and node.args:
            node.args[0] = _call(FINITE, node.args[0], ast.Constant(2.0**53))
        elif name.startswith("math.") and not name.startswith("math.is"):
            return _call(FINITE, node, ast.Constant(float("inf")))
        return node
