"""Walking a file in the order that it runs, to find its sites and what is in scope at each."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import lru_cache

from aeaccel.proposers.source import Source, callee, number
from aeaccel.proposers.syntax.kinds import NUMBERS, Kind, Scope, Usage, annotated
from aeaccel.proposers.syntax.sites import Expression, Statement
from aeaccel.proposers.syntax.trees import expression, height, loaded, stored

MAX_HEIGHT = 100
"""A deeper statement, such as a sum of more terms, is left as it is: the moves recurse on its tree."""

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp)
_OPERATIONS = ast.BinOp | ast.UnaryOp | ast.BoolOp | ast.Compare | ast.IfExp


@dataclass(eq=False)
class Survey:
    expressions: list[Expression] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    material: list[tuple[str, ast.expr]] = field(default_factory=list)
    """Numeric expressions, in or near the blocks, each with the name of its function."""
    running: set[str] = field(default_factory=set)
    """Variables that are updated from their own value."""


@lru_cache(maxsize=128)
def survey(source: Source, terms: tuple[str, ...]) -> Survey:
    found = Survey()
    _Walker(source, None, terms, found).block(source.tree.body, {})
    return found


class _Walker:
    """Walks one function, or the module's own statements, in the order that they run."""

    def __init__(
        self, source: Source, function: ast.FunctionDef | None, terms: tuple[str, ...], found: Survey
    ) -> None:
        self._source, self._function, self._terms, self._found = source, function, terms, found
        self._usage = Usage([function or source.tree, *(_negative(term) for term in terms)])
        self._steering: set[str] = set()
        """Names in the tests of the enclosing `while` loops. Changing them risks a loop without end."""

    def block(self, body: list[ast.stmt], scope: Scope) -> Scope | None:
        """The scope after the statements, or None if their end is never reached."""
        for node in body:
            if self._is_too_deep(node):
                scope = {**scope, **{name: self._usage.of_name(name) for name in sorted(stored(node))}}
                continue
            after = self._statement(node, scope)
            if self._source.may_change(*self._source.lines(node)) and not self._steers(node):
                indent = self._source.indent(node)
                if indent is not None and not self._source.text.startswith(
                    "elif", self._source.span(node)[0]
                ):
                    place = self._source, self._function, scope
                    self._found.statements.append(Statement(*place, node, indent, body, after or scope))
            if after is None:
                return None
            scope = after
        return scope

    def _is_too_deep(self, node: ast.stmt) -> bool:
        """Each level takes a character, so short statements need no walk."""
        start, end = self._source.span(node)
        return end - start > MAX_HEIGHT and not hasattr(node, "body") and height(node) > MAX_HEIGHT

    def _steers(self, node: ast.stmt) -> bool:
        return bool(self._steering and self._steering & stored(node))

    def _statement(self, node: ast.stmt, scope: Scope) -> Scope | None:
        match node:
            case ast.FunctionDef() | ast.ClassDef():
                scope = {**scope, node.name: Kind.OTHER}
                self._define(node, scope)
            case ast.Import(names) | ast.ImportFrom(names=names):
                return {
                    **scope,
                    **{(alias.asname or alias.name).split(".")[0]: Kind.OTHER for alias in names},
                }
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
                return self._assignment(node, scope)
            case ast.Return(ast.expr() as value):
                self._expression(value, scope, kind=Kind.REAL)
                return None
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                return None
            case ast.Expr(value):
                self._expression(value, scope)
            case ast.If(test, body, orelse):
                self._expression(test, scope)
                ends = [end for branch in (body, orelse) if (end := self.block(branch, scope)) is not None]
                return {name: kind for name, kind in ends[0].items() if name in ends[-1]} if ends else None
            case ast.For(target, iterable, body):
                self._expression(iterable, scope)
                self.block(body, self._looped(target, iterable, scope))
            case ast.While(test, body):
                outer, self._steering = self._steering, self._steering | loaded(test)
                self.block(body, scope)
                self._steering = outer
            case ast.With(items, body):
                return self.block(
                    body, {**scope, **{n: Kind.OTHER for i in items for n in sorted(stored(i))}}
                )
            case ast.Try(body):
                self.block(body, scope)
        return scope

    def _define(self, node: ast.FunctionDef | ast.ClassDef, scope: Scope) -> None:
        if not self._source.touches_block(node):
            return
        if isinstance(node, ast.ClassDef):
            for statement in node.body:
                self._statement(statement, scope)
            return
        walker = _Walker(self._source, node, self._terms, self._found)
        local = stored(node)
        inner = {name: kind for name, kind in scope.items() if name not in local}
        for arg in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
            inner[arg.arg] = walker._parameter(arg, node)
        walker.block(node.body, inner)

    def _parameter(self, arg: ast.arg, function: ast.FunctionDef) -> Kind:
        kind = annotated(arg.annotation)
        kind = self._usage.of_name(arg.arg) if kind is Kind.UNKNOWN else kind
        # A seed such as `return 0.0` says nothing of its inputs. If they are no numbers, trials will tell.
        unused = (
            kind is Kind.UNKNOWN and not self._terms and arg.arg not in loaded(function) | {"self", "cls"}
        )
        return Kind.REAL if unused else kind

    def _assignment(self, node: ast.Assign | ast.AnnAssign | ast.AugAssign, scope: Scope) -> Scope:
        if node.value is None:
            return scope
        if not self._steers(node):
            self._expression(node.value, scope)
        after = dict(scope)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            value = ast.BinOp(target, node.op, node.value) if isinstance(node, ast.AugAssign) else node.value
            if isinstance(target, ast.Name):
                after[target.id] = self._assigned(target.id, value, scope)
                if isinstance(value, ast.BinOp) and getattr(value.left, "id", None) == target.id:
                    self._found.running.add(target.id)
            else:
                after.update({name: self._usage.of_name(name) for name in sorted(stored(target))})
        return after

    def _assigned(self, name: str, value: ast.expr, scope: Scope) -> Kind:
        kind, used = self._usage.kind(value, scope), self._usage.of_name(name)
        return used if kind is Kind.UNKNOWN or (kind in NUMBERS and used is Kind.INTEGER) else kind

    def _looped(self, target: ast.expr, iterable: ast.expr, scope: Scope) -> Scope:
        counts = isinstance(iterable, ast.Call) and callee(iterable) == "range"
        return {
            **scope,
            **{n: Kind.INTEGER if counts else self._usage.of_name(n) for n in sorted(stored(target))},
        }

    def _expression(
        self,
        node: ast.expr,
        scope: Scope,
        root: tuple[ast.expr, bool] | None = None,
        bare: bool = True,
        kind: Kind = Kind.UNKNOWN,
    ) -> None:
        """`kind` is the guess to fall back on."""
        if (
            root is None
            and node.lineno == node.end_lineno
            and self._source.may_change(*self._source.span(node))
        ):
            root = node, bare or self._bracketed(node)
        inferred = self._usage.kind(node, scope)
        kind = kind if inferred is Kind.UNKNOWN else inferred
        if kind in NUMBERS:
            self._found.material.append((self._function.name if self._function else "", node))
        if root and kind in (*NUMBERS, Kind.TEST):
            self._found.expressions.append(Expression(self._source, self._function, scope, node, kind, *root))
        for child, inner in self._children(node, scope):
            self._expression(child, inner, root, not isinstance(node, _OPERATIONS))

    def _children(self, node: ast.expr, scope: Scope) -> list[tuple[ast.expr, Scope]]:
        """Indexes, ranges, exponents and text are left out: random code there nearly always fails."""
        match node:
            case ast.BinOp(left, ast.Pow()):
                return [(left, scope)]
            case ast.Call(_, args, keywords) if callee(node) not in ("range", "print"):
                return [(arg, scope) for arg in (*args, *(keyword.value for keyword in keywords))]
            case ast.Lambda(args, body):
                return [(body, {**scope, **{arg.arg: self._usage.of_name(arg.arg) for arg in args.args}})]
            case ast.Dict(_, values):
                return [(value, scope) for value in values]
            case _ if isinstance(node, _COMPREHENSIONS):
                for loop in node.generators:
                    scope = self._looped(loop.target, loop.iter, scope)
                return [(node.elt, scope)]
            case _ if isinstance(node, _OPERATIONS | ast.List | ast.Tuple) and number(node) is None:
                return [(child, scope) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return []

    def _bracketed(self, node: ast.expr) -> bool:
        start, end = self._source.span(node)
        return self._source.text[start - 1 : start] + self._source.text[end : end + 1] == "()"


def _negative(term: str) -> ast.expr:
    """The term in a use that shows it to be a number."""
    return ast.UnaryOp(ast.USub(), expression(term))
