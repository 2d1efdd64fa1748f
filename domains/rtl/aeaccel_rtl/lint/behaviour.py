"""Findings that need the elaborated design: drivers, sensitivity, order, assertions and qualified cases."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any

from pyslang.analysis import AnalysisManager, DriverKind
from pyslang.ast import (
    EvalContext,
    ExpressionKind,
    ProceduralBlockKind,
    StatementKind,
    SymbolKind,
    TimingControlKind,
    UniquePriorityCheck,
    VariableLifetime,
    VisitAction,
)

from aeaccel_rtl.lint.order import NAMES, SELECTS, SIGNALS, Order

Offence = tuple[str, str, Any]
"""The rule, the text and its location."""


def code(syntax: Any) -> str:
    """A node's text without its comments."""
    return re.sub(r"//[^\n]*|/\*.*?\*/", "", str(syntax), flags=re.DOTALL)


def behaviour_findings(compilation: Any) -> Iterator[Offence]:
    root = compilation.getRoot()
    for statement in _find(root, StatementKind.Case, StatementKind.Conditional):
        if statement.check.name != "None_" and not _harmless(statement, EvalContext(root)):
            yield "qualifier", code(statement.syntax), statement.sourceRange.start
    for item in _find(root, SymbolKind.ContinuousAssign):
        if not (hidden := _read_by_calls(item.assignment)) <= (hidden and _named(item.assignment)):
            yield "sensitivity", code(item.syntax), item.location
    for check in _find(root, StatementKind.ImmediateAssertion, StatementKind.ConcurrentAssertion):
        if _changes_a_signal(check):
            yield "assertion", code(check.syntax), check.sourceRange.start
    clocked = []
    for block in _find(root, SymbolKind.ProceduralBlock):
        if any(
            event.kind == TimingControlKind.SignalEvent and event.edge.name != "None_"
            for event in _events(block)
        ):
            clocked.append(block)
        else:
            yield from _combinational_findings(block)
    yield from _races(clocked)
    yield from _driver_findings(compilation)


def _find(node: Any, *kinds: Any) -> list[Any]:
    found: list[Any] = []
    node.visit(lookup_table={**dict.fromkeys(kinds, found.append), SymbolKind.GenerateBlock: _if_chosen})
    return found


def _if_chosen(block: Any) -> VisitAction:
    return VisitAction.Skip if block.isUninstantiated else VisitAction.Advance


def _harmless(statement: Any, context: Any) -> bool:
    """Whether the promise of `unique` or `priority` plainly holds for every input."""
    ordered = statement.check == UniquePriorityCheck.Priority
    if statement.kind != StatementKind.Case:
        while statement and statement.kind == StatementKind.Conditional:
            statement = statement.ifFalse
        return bool(ordered and statement)
    if ordered and statement.defaultCase:
        return True
    values = [e.eval(context) for item in statement.items for e in item.expressions]
    if not all(values):
        return False
    selector = statement.expr
    while selector.kind == ExpressionKind.Conversion:
        selector = selector.operand
    width = selector.type.bitWidth
    patterns = ["".join(str(value.value[bit]) for bit in range(width)) for value in values]
    if any(
        not any(x + y in ("01", "10") for x, y in zip(*pair, strict=True))
        for pair in itertools.combinations(patterns, 2)
    ):
        return False
    covered = sum(2 ** sum(digit not in "01" for digit in pattern) for pattern in patterns)
    return bool(statement.defaultCase or covered == 2**width)


def _events(block: Any) -> list[Any]:
    if block.body.kind != StatementKind.Timed:
        return []
    timing = block.body.timing
    return list(timing.events) if timing.kind == TimingControlKind.EventList else [timing]


def _combinational_findings(block: Any) -> Iterator[Offence]:
    events = _events(block)
    if not events and block.procedureKind not in (
        ProceduralBlockKind.AlwaysComb,
        ProceduralBlockKind.AlwaysLatch,
    ):
        return
    body = block.body.stmt if events else block.body
    order = Order(block, body)
    # `always_comb` does not wake for what it writes itself.
    late = {signal for signal, bits in order.deferred.items() if bits & order.early[signal] and not events}
    for signal in sorted(order.stale | late, key=lambda signal: signal.name):
        yield "stale", signal.name, block.location
    if events and _misses_a_signal(body, events, order):
        yield "sensitivity", code(block.syntax), block.location


def _misses_a_signal(body: Any, events: list[Any], order: Order) -> bool:
    """Only `always_comb` sees what the functions that it calls read, and a list sees only what it names."""
    local = {s for s in _named(body) if s.kind == SymbolKind.Variable and s.initializer}  # Loop counters.
    own, hidden = _written(body, blocking=True), _read_by_calls(body)
    if events[0].kind == TimingControlKind.ImplicitEvent:
        never_runs = not any(order.early.values()) and set() < _named(body) <= _written(body) | local
        return never_runs or not hidden <= _named(body)
    heard: dict[Any, int] = {}
    for event in (event for event in events if event.kind == TimingControlKind.SignalEvent):
        for signal, bits, _ in order.parts(event.expr):
            heard[signal] = heard.get(signal, 0) | bits
    needed = {**order.early, **dict.fromkeys(hidden, -1)}
    return any(
        bits & ~heard.get(signal, 0) & (1 << signal.type.bitstreamWidth) - 1
        for signal, bits in needed.items()
        if signal not in own and signal not in local
    )


def _races(clocked: list[Any]) -> Iterator[Offence]:
    """A variable that both blocks assign is a loop counter, or has two drivers."""
    own = [_written(block.body, blocking=True) for block in clocked]
    if shared := set[Any]().union(*own):
        for block, written in zip(clocked, own, strict=True):
            read = _named(block.body.stmt) & shared - written
            yield from (("race", name, block.location) for name in sorted(signal.name for signal in read))


def _changes_a_signal(assertion: Any) -> bool:
    return bool(
        _written(assertion) or any(_written(function.body) - own for function, own in _called(assertion))
    )


def _written(node: Any, blocking: bool = False) -> set[Any]:
    found = _find(node, ExpressionKind.Assignment)
    targets = [assignment.left for assignment in found if not (blocking and assignment.isNonBlocking)]
    targets += [step.operand for step in _find(node, ExpressionKind.UnaryOp) if "crement" in step.op.name]
    signals = set()
    while targets:
        target = targets.pop()
        if target.kind in SELECTS:
            targets.append(target.value)
        elif target.kind == ExpressionKind.Concatenation:
            targets += target.operands
        else:
            signals |= _named(target)
    return signals


def _named(node: Any) -> set[Any]:
    return {value.symbol for value in _find(node, *NAMES) if value.symbol.kind in SIGNALS}


def _called(node: Any) -> Iterator[tuple[Any, set[Any]]]:
    """The functions and tasks that it calls, at any depth, each with its own variables."""
    seen, waiting = set(), [node]
    while waiting:
        for call in _find(waiting.pop(), ExpressionKind.Call):
            if not call.isSystemCall and (function := call.subroutine) not in seen:
                seen.add(function)
                waiting.append(function.body)
                yield function, {*_find(function, SymbolKind.Variable), function.returnValVar}


def _read_by_calls(node: Any) -> set[Any]:
    """The signals from outside that the called functions read."""
    return {signal for function, own in _called(node) for signal in _named(function.body) - own}


def _driver_findings(compilation: Any) -> Iterator[Offence]:
    """Yosys settles a clash of drivers without a word, and makes an x of a variable that has none."""
    root = compilation.getRoot().topInstances[0]  # Modules that nothing uses are not analysed.
    signals, read = _find(root, *SIGNALS), None
    compilation.freeze()
    analysis = AnalysisManager()
    analysis.analyze(compilation)
    drivers = {signal: analysis.getDrivers(signal) for signal in signals}
    driven = {signal.location for signal in signals if drivers[signal]}  # Of like instances, one is analysed.
    for signal in signals:
        spans = sorted(driver.bounds for driver in drivers[signal] if driver.kind == DriverKind.Continuous)
        if any(first[1] >= second[0] for first, second in itertools.pairwise(spans)):
            yield "drivers", signal.name, signal.location
        lasting = signal.kind == SymbolKind.Variable and signal.lifetime == VariableLifetime.Static
        if lasting and signal.location not in driven and not signal.initializer:
            read = read or _named(root)
            if signal in read:
                yield "undriven", signal.name, signal.location
