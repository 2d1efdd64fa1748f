"""Pure functions on syntax trees. None changes its argument, so trees may share their branches."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar, cast

N = TypeVar("N", bound=ast.AST)


def rewrite(node: N, rule: Callable[[ast.AST, ast.AST], ast.AST]) -> N:
    """Rebuild a tree from the leaves up. `rule` gets each old node and its rebuilt copy."""
    rebuilt = node
    for field, value in ast.iter_fields(node):
        old = value if isinstance(value, list) else [value]
        new = [rewrite(child, rule) if isinstance(child, ast.AST) else child for child in old]
        if new != old:
            rebuilt = copy.copy(rebuilt)
            setattr(rebuilt, field, new if isinstance(value, list) else new[0])
    return cast(N, rule(node, rebuilt))


def substitute(tree: N, target: ast.AST, replacement: ast.AST) -> N:
    return rewrite(tree, lambda old, new: replacement if old is target else new)


def fill(tree: N, **parts: ast.expr) -> N:
    """Put expressions in place of names."""
    return rewrite(tree, lambda old, new: parts.get(old.id, new) if isinstance(old, ast.Name) else new)


@lru_cache(maxsize=4096)
def expression(text: str) -> ast.expr:
    return ast.parse(text.strip(), mode="eval").body


def literal(value: float) -> ast.expr:
    """As the parser would give it, so that `(-2) ** x` keeps its brackets."""
    return ast.UnaryOp(ast.USub(), ast.Constant(-value)) if value < 0 else ast.Constant(value + 0)


def leftmost(value: ast.expr) -> tuple[ast.expr, ast.BinOp | None]:
    """The first factor of a product, and the operation that it is part of."""
    product: ast.BinOp | None = None
    while isinstance(value, ast.BinOp) and isinstance(value.op, ast.Mult | ast.Div):
        product = value
        value = product.left
    return value, product


def height(node: ast.AST) -> int:
    levels, level = 0, [node]
    while level:
        levels, level = levels + 1, [child for parent in level for child in ast.iter_child_nodes(parent)]
    return levels


def stored(node: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


def loaded(node: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}


def needs(node: ast.AST) -> frozenset[str]:
    """The names that must have a value before the node runs."""
    own = {name for n in ast.walk(node) if isinstance(n, ast.comprehension) for name in stored(n.target)}
    own |= {n.arg for n in ast.walk(node) if isinstance(n, ast.arg)}
    updated = {name for n in ast.walk(node) if isinstance(n, ast.AugAssign) for name in stored(n.target)}
    return frozenset((loaded(node) | updated) - own)
