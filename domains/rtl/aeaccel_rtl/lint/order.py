"""Following a block's statements in order, bit by bit, to see what it reads before it has written it.

Synthesis gives such a read the value that the block ends with, and simulation the one from its last run.
Where an index or a loop's bounds are not constant, the benefit of the doubt goes to the design.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pyslang.ast import (
    EvalContext,
    ExpressionKind,
    RangeSelectionKind,
    StatementKind,
    SymbolKind,
    VisitAction,
)

Masks = dict[Any, int]
"""Some bits of each signal."""
SIGNALS = (SymbolKind.Net, SymbolKind.Variable)
NAMES = (ExpressionKind.NamedValue, ExpressionKind.HierarchicalValue)
SELECTS = (ExpressionKind.ElementSelect, ExpressionKind.RangeSelect, ExpressionKind.MemberAccess)
_ALL = -1
_MAX_TURNS = 2048
"""Of all a block's loops together. The rest are followed once, with no value for their counters."""


class Order:
    def __init__(self, block: Any, body: Any) -> None:
        self.early: Masks = defaultdict(int)
        """What may be read before the block has written it."""
        self.stale: set[Any] = set()
        """The signals that are then written."""
        self.deferred: Masks = defaultdict(int)
        """What is written with `<=`."""
        self._written: Masks = {}
        self._turns = _MAX_TURNS
        self._context = EvalContext(block)
        self._context.pushEmptyFrame()
        handlers: dict[Any, Any] = {
            StatementKind.Conditional: self._conditional,
            StatementKind.Case: self._case,
            StatementKind.ForLoop: self._loop,
            StatementKind.VariableDeclaration: self._declaration,
            ExpressionKind.Assignment: self._assignment,
            **dict.fromkeys((*NAMES, *SELECTS), self._read),
        }
        self._handlers = {
            kind: lambda node, handle=handle: handle(node) or VisitAction.Skip
            for kind, handle in handlers.items()
        }
        self._follow(body)

    def parts(self, expression: Any) -> Iterator[tuple[Any, int, bool]]:
        """The signals and bits that a name or a select stands for, and whether the bits are certain."""
        if expression.kind == ExpressionKind.Concatenation:
            for operand in expression.operands:
                yield from self.parts(operand)
            return
        low: int | None = 0
        width = expression.type.bitstreamWidth
        while expression.kind in SELECTS:
            offset = self._offset(expression)
            low = None if low is None or offset is None else low + offset
            expression = expression.value
        if expression.kind in NAMES and expression.symbol.kind in SIGNALS:
            yield expression.symbol, _ALL if low is None else (1 << width) - 1 << low, low is not None

    def _offset(self, select: Any) -> int | None:
        if select.kind == ExpressionKind.MemberAccess:
            return getattr(select.member, "bitOffset", None)
        whole, numbers = select.value.type, [self._number(index) for index in _indices(select)]
        known = [number for number in numbers if number is not None]
        if len(known) < len(numbers) or not whole.hasFixedRange:
            return None
        kind = select.selectionKind if len(known) > 1 else RangeSelectionKind.Simple
        if kind != RangeSelectionKind.Simple:
            known[1] = known[0] + (known[1] - 1) * (1 if kind == RangeSelectionKind.IndexedUp else -1)
        bounds = whole.fixedRange
        inside = bounds.lower <= min(known) <= bounds.upper
        return (min(known) - bounds.lower) * (whole.bitstreamWidth // bounds.width) if inside else None

    def _number(self, expression: Any) -> int | None:
        value = expression.eval(self._context)
        return int(value.value) if value and expression.type.isIntegral and not value.hasUnknown() else None

    def _follow(self, *nodes: Any) -> None:
        for node in nodes:
            if node is not None:
                node.visit(lookup_table=self._handlers)

    def _read(self, expression: Any) -> None:
        for signal, bits, _ in self.parts(expression):
            self.early[signal] |= bits & ~self._written.get(signal, 0)
        while expression.kind in SELECTS:
            self._follow(*_indices(expression))
            expression = expression.value
        if expression.kind not in NAMES:
            self._follow(expression)

    def _assignment(self, assignment: Any) -> None:
        self._follow(assignment.right, assignment.left if assignment.isCompound else None)
        target = assignment.left
        while target.kind in SELECTS:
            self._follow(*_indices(target))
            target = target.value
        for signal, bits, certain in self.parts(assignment.left):
            if assignment.isNonBlocking:
                self.deferred[signal] |= bits * certain
                continue
            if certain and bits & self.early[signal]:
                self.stale.add(signal)
            self._written[signal] = self._written.get(signal, 0) | bits

    def _declaration(self, statement: Any) -> None:
        self._follow(statement.symbol.initializer)
        if statement.symbol.lifetime.name == "Automatic":
            self._written[statement.symbol] = _ALL

    def _conditional(self, statement: Any) -> None:
        tests = [condition.expr for condition in statement.conditions]
        self._follow(*tests)
        if len(tests) == 1 and (value := self._number(tests[0])) is not None:
            self._follow(statement.ifTrue if value else statement.ifFalse)
        else:
            self._either([statement.ifTrue, statement.ifFalse])

    def _case(self, statement: Any) -> None:
        """It is taken to be complete. If it is not, there is a latch, which is found later."""
        self._follow(statement.expr, *(label for item in statement.items for label in item.expressions))
        arms = [item.stmt for item in statement.items]
        self._either([*arms, statement.defaultCase] if statement.defaultCase or not arms else arms)

    def _either(self, arms: list[Any]) -> None:
        before, ends = self._written, []
        for arm in arms:
            self._written = dict(before)
            self._follow(arm)
            ends.append(self._written)
        for end in ends:
            self._written = {signal: bits & end.get(signal, 0) for signal, bits in self._written.items()}

    def _loop(self, loop: Any) -> None:
        starts = {counter: counter.initializer for counter in loop.loopVars}
        for start in loop.initializers:
            self._follow(start)
            if start.kind == ExpressionKind.Assignment and start.left.kind in NAMES:
                starts[start.left.symbol] = start.right
        for counter, start in starts.items():
            self._written[counter] = _ALL
            if value := start.eval(self._context):
                self._context.createLocal(counter, value)
        going = loop.stopExpr and self._number(loop.stopExpr)
        while going:
            self._turns -= 1
            self._follow(loop.body)
            stepped = self._turns > 0 and all(step.eval(self._context) for step in loop.steps)
            going = self._number(loop.stopExpr) if stepped else None
        for counter in starts:
            self._context.deleteLocal(counter)
        if going is None:
            self._follow(loop.stopExpr, loop.body)


def _indices(select: Any) -> list[Any]:
    if select.kind == ExpressionKind.RangeSelect:
        return [select.left, select.right]
    return [select.selector] if select.kind == ExpressionKind.ElementSelect else []
