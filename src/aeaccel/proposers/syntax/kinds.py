"""A guess at each expression's type, from annotations, assignments and the way that it is used."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from enum import Enum, auto

from aeaccel.proposers.source import callee


class Kind(Enum):
    REAL = auto()
    """A number, or an array of them."""
    INTEGER = auto()
    TEST = auto()
    OTHER = auto()
    UNKNOWN = auto()


NUMBERS = (Kind.REAL, Kind.INTEGER)
Scope = Mapping[str, Kind]

_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift)
_REAL_CALLS = {"float", "sqrt", "exp", "log", "log2", "log10", "log1p", "sin", "cos", "tanh", "hypot", "pow"}
_REAL_CALLS |= {"fabs", "mean", "std", "dot", "norm", "maximum", "minimum", "clip", "where", "square"}
_INTEGER_CALLS = {"int", "len", "floor", "ceil", "argmax", "argmin"}
_LIKE_ARGUMENT_CALLS = {"abs", "min", "max", "sum", "round"}
_CONTAINER_CALLS = {"list", "dict", "set", "tuple", "str", "sorted", "range", "zip", "enumerate", "len"}
_ANNOTATIONS = {"float": Kind.REAL, "int": Kind.INTEGER, "bool": Kind.TEST}
_ANNOTATIONS |= dict.fromkeys(("ndarray", "NDArray", "Array", "Tensor"), Kind.REAL)


def annotated(annotation: ast.expr | None) -> Kind:
    match annotation:
        case None:
            return Kind.UNKNOWN
        case ast.Subscript(base):
            return annotated(base)
        case ast.Name(name) | ast.Attribute(attr=name):
            return _ANNOTATIONS.get(name, Kind.OTHER)
    return Kind.OTHER


def _path(node: ast.AST) -> str:
    """A key for what a name, field or element refers to. A list's elements share one; a dict's do not."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(base, name) | ast.Subscript(base, ast.Constant(str() as name)):
            return f"{_path(base)}.{name}"
        case ast.Subscript(base, index) if not isinstance(index, ast.Slice):
            return f"{_path(base)}[]"
        case ast.Call(function):
            return f"{_path(function)}()"
    return "?"


class Usage:
    """What some code's use of its values says about them."""

    def __init__(self, trees: Iterable[ast.AST]) -> None:
        self._seen: dict[Kind, set[str]] = {Kind.INTEGER: set(), Kind.REAL: set(), Kind.OTHER: set()}
        for tree in trees:
            for node in ast.walk(tree):
                self._note(node)

    def of_name(self, name: str) -> Kind:
        return next((kind for kind, paths in self._seen.items() if name in paths), Kind.UNKNOWN)

    def kind(self, node: ast.expr, scope: Scope) -> Kind:
        match node:
            case ast.Constant(value):
                return {bool: Kind.TEST, int: Kind.INTEGER, float: Kind.REAL}.get(type(value), Kind.OTHER)
            case ast.Name(name) if scope.get(name, Kind.UNKNOWN) is not Kind.UNKNOWN:
                return scope[name]
            case ast.Compare() | ast.UnaryOp(ast.Not()):
                return Kind.TEST
            case ast.BoolOp(values=parts):
                return Kind.TEST if all(self.kind(part, scope) is Kind.TEST for part in parts) else Kind.OTHER
            case ast.UnaryOp(operand=operand):
                return self._mixed([operand], scope)
            case ast.BinOp(left, op, right):
                return self._operated(self._mixed([left, right], scope), op)
            case ast.IfExp(_, body, orelse):
                return self._mixed([body, orelse], scope)
            case ast.Call():
                return self._called(node, scope)
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self.of_name(_path(node))
        return Kind.OTHER

    def _mixed(self, parts: list[ast.expr], scope: Scope) -> Kind:
        kinds = {self.kind(part, scope) for part in parts}
        if Kind.OTHER in kinds:
            return Kind.OTHER
        return Kind.INTEGER if kinds <= {Kind.INTEGER, Kind.TEST} else Kind.REAL

    @staticmethod
    def _operated(operands: Kind, op: ast.operator) -> Kind:
        if isinstance(op, _BITWISE) or operands is Kind.OTHER:
            return Kind.OTHER
        return Kind.REAL if isinstance(op, ast.Div) else operands

    def _called(self, call: ast.Call, scope: Scope) -> Kind:
        name = callee(call)
        if name in _LIKE_ARGUMENT_CALLS and not call.keywords:
            return self._mixed(call.args, scope) if len(call.args) > 1 and name != "round" else Kind.REAL
        if name in _INTEGER_CALLS | _REAL_CALLS:
            return Kind.INTEGER if name in _INTEGER_CALLS else Kind.REAL
        return Kind.OTHER if name in _CONTAINER_CALLS else self.of_name(_path(call))

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.BinOp(left, op, right) | ast.AugAssign(ast.expr() as left, op, right):
                if not isinstance(op, _BITWISE) and not any(map(_is_container, (left, right))):
                    self._add(Kind.REAL, left, right)
            case ast.UnaryOp(ast.USub(), operand):
                self._add(Kind.REAL, operand)
            case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), *_], others):
                self._add(Kind.REAL, left, *others)
            case ast.Subscript(base, index):
                self._add(Kind.OTHER, base)
                self._add(Kind.INTEGER, index)
            case ast.Attribute(base) | ast.For(iter=base) | ast.comprehension(iter=base):
                self._add(Kind.OTHER, base)
            case ast.Call(function, args):
                name = callee(node)
                self._add(Kind.OTHER, function)
                if name == "range":
                    self._add(Kind.INTEGER, *args)
                elif name in _REAL_CALLS or name == "abs" or (name in ("min", "max") and len(args) > 1):
                    self._add(Kind.REAL, *args)
                elif name in _CONTAINER_CALLS | _LIKE_ARGUMENT_CALLS:
                    self._add(Kind.OTHER, *args)

    def _add(self, kind: Kind, *nodes: ast.expr) -> None:
        self._seen[kind].update(path for path in map(_path, nodes) if "?" not in path)


def _is_container(node: ast.expr) -> bool:
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_text or isinstance(node, ast.List | ast.Tuple | ast.JoinedStr | ast.ListComp)
