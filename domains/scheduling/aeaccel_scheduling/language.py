"""The Python in which policies are written: arithmetic on the facts, with no state and no way out.

The score cache is right only for a pure function, and the compiled code must decide as plain Python would.
"""

from __future__ import annotations

import ast
import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from aeaccel import CandidateError, Outcome
from aeaccel_scheduling.facts import RECORDS, Views

BUILTINS = {"abs", "bool", "enumerate", "float", "int", "len", "max", "min", "range", "round", "sum", "zip"}
MATH = {name for name in dir(math) if not name.startswith("_")}
_EXPRESSIONS = (
    *(ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.IfExp, ast.Compare, ast.Call, ast.Constant, ast.Attribute),
    *(ast.Subscript, ast.Slice, ast.Name, ast.Tuple, ast.List, ast.ListComp, ast.GeneratorExp),
)
FULLEST_DEVICE, FIRST_DEVICE, RANDOM = range(3)
SETTINGS: dict[str, tuple[object, ...]] = {
    "TIES": ("fullest device", "first device", "random"),
    "OPENS_EARLY": (False, True),
}
"""What a policy may say about itself at the top level. The first value is the default."""


@dataclass(frozen=True)
class Parsed:
    tree: ast.Module
    """Without docstrings, annotations and settings."""
    facts: frozenset[str]
    """Those that it reads."""
    settings: dict[str, int]
    """Each as an index into `SETTINGS`."""


def parse(source: str, views: Views) -> Parsed:
    """Check a policy, or raise an `INVALID` outcome with the line."""
    try:
        tree = _Bare().visit(ast.parse(source))
        settings = _take_settings(tree)
        _check_module(tree)
        facts = _facts(tree, views)
    except SyntaxError as error:
        raise CandidateError(Outcome.INVALID, f"line {error.lineno or 1}: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise CandidateError(Outcome.INVALID, "its expressions are nested too deeply") from None
    return Parsed(ast.Module(tree.body, []), facts, settings)


def _take_settings(tree: ast.Module) -> dict[str, int]:
    settings = dict.fromkeys(SETTINGS, 0)
    for node in list(tree.body):
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in SETTINGS:
                if not isinstance(value, ast.Constant) or value.value not in SETTINGS[name]:
                    raise _refuse(node, f"{name} must be {' or '.join(map(repr, SETTINGS[name]))}")
                settings[name] = SETTINGS[name].index(value.value)
                tree.body.remove(node)
    return settings


def _facts(tree: ast.Module, views: Views) -> frozenset[str]:
    known, read = {name for view in views.values() for name in view.names or ()}, set()
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value=ast.Name(id="math"), attr=name) if name in MATH:
                pass
            case ast.Attribute(attr=name) if name in known:
                read.add(name)
            case ast.Attribute(value=ast.Name(id=owner), attr=name):
                facts = ", ".join(views[owner].names or ()) if owner in views else ""
                cause = f"there is no {owner}.{name}" + (f"; {owner} has {facts}" if facts else "")
                raise _refuse(node, textwrap.shorten(cause, 320))
            case ast.Attribute(attr=name):
                raise _refuse(node, f"there is no fact named {name}")
    return frozenset(read)


def _refuse(node: ast.AST, cause: str) -> SyntaxError:
    return SyntaxError(cause, ("", getattr(node, "lineno", 1), 0, ""))


class _Bare(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return ast.copy_location(ast.Pass(), node) if isinstance(node.value, ast.Constant) else node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return ast.copy_location(ast.Assign([node.target], node.value) if node.value else ast.Pass(), node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)


def _check_module(tree: ast.Module) -> None:
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    known = set(BUILTINS)
    for node in tree.body:
        match node:
            case ast.Import(names=[ast.alias(name="math", asname=None)]):
                known.add("math")
            case ast.FunctionDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
                if name in known or name == "math":
                    raise _refuse(node, f"the name {name} is already taken")
                if isinstance(node, ast.Assign):
                    _check_expression(node.value, known)
                known.add(name)
            case ast.Pass():
                pass
            case _:
                raise _refuse(node, "the top level may hold only `import math`, constants and functions")
    if "score" not in functions or len(functions["score"].args.args) != len(RECORDS):
        raise _refuse(functions.get("score", tree), f"a policy defines score({', '.join(RECORDS)})")
    for function in functions.values():
        spec = function.args
        if function.decorator_list or spec.vararg or spec.kwarg or spec.kwonlyargs or spec.posonlyargs:
            raise _refuse(function, "a function takes plain arguments and has no decorator")
        for default in spec.defaults:
            if not isinstance(default.operand if isinstance(default, ast.UnaryOp) else default, ast.Constant):
                raise _refuse(default, "an argument's default must be a number")
        _check_block(function.body, (known - assigned(function.body)) | {arg.arg for arg in spec.args})


def assigned(nodes: Iterable[ast.AST]) -> set[str]:
    names = (name for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _check_block(block: list[ast.stmt], known: set[str]) -> set[str] | None:
    """The names that surely have a value after the block, or None if its end is never reached."""
    for node in block:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                _check_expression(child, known)
        match node:
            case ast.Return() | ast.Break() | ast.Continue():
                return None
            case ast.Assign():
                known = known | assigned(node.targets)
            case ast.AugAssign(target=ast.Name(id=name)):
                _check_name(node, name, known)
            case ast.If():
                ends = [_check_block(branch, known) for branch in (node.body, node.orelse)]
                if ends == [None, None]:
                    return None
                known = set.intersection(*(end for end in ends if end is not None))
            case ast.For() | ast.While():
                _check_block(node.body, known | assigned([node.target] if isinstance(node, ast.For) else []))
                _check_block(node.orelse, known)
            case ast.Pass():
                pass
            case _:
                raise _refuse(node, "a function may hold only assignments, if, for, while and return")
    return known


def _check_name(node: ast.AST, name: str, known: set[str]) -> None:
    if name not in known:
        raise _refuse(node, f"{name} may have no value here. Built in: {', '.join(sorted(BUILTINS))}")


def _check_expression(node: ast.expr, known: set[str]) -> None:
    match node:
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            raise _refuse(node, "a policy may assign only to plain names, and never changes its arguments")
        case ast.Name(id=name, ctx=ast.Load()):
            _check_name(node, name, known)
        case ast.Constant(value=value) if not isinstance(value, int | float) or abs(value) > 1e300:
            raise _refuse(node, "the only literals are numbers, True and False")
        case ast.ListComp() | ast.GeneratorExp():
            known = known | assigned(loop.target for loop in node.generators)
        case _ if not isinstance(node, _EXPRESSIONS):
            raise _refuse(node, f"{ast.unparse(node)[:40]} is not arithmetic on the facts")
    for child in ast.iter_child_nodes(node):
        wrapped = isinstance(child, ast.keyword | ast.comprehension)
        for part in ast.iter_child_nodes(child) if wrapped else [child]:
            if isinstance(part, ast.expr):
                _check_expression(part, known)
