"""Findings that need the elaborated design: drivers, sensitivity lists and qualified cases."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any

from pyslang.analysis import AnalysisManager, DriverKind
from pyslang.ast import (
    EdgeKind,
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

Offence = tuple[str, str, Any]
"""The rule, the text and its location."""

_SIGNALS = (SymbolKind.Net, SymbolKind.Variable)


def code(syntax: Any) -> str:
    """A node's text without its comments."""
    return re.sub(r"//[^\n]*|/\*.*?\*/", "", str(syntax), flags=re.DOTALL)


def behaviour_findings(compilation: Any) -> Iterator[Offence]:
    root = compilation.getRoot()
    for statement in _find(root, StatementKind.Case, StatementKind.Conditional):
        if statement.check != UniquePriorityCheck.None_ and not _harmless(statement, EvalContext(root)):
            yield "qualifier", code(statement.syntax), statement.sourceRange.start
    for item in _find(root, SymbolKind.ProceduralBlock, SymbolKind.ContinuousAssign):
        if _misses_a_signal(item):
            yield "sensitivity", code(item.syntax), item.location
    yield from _driver_findings(compilation)


def _find(node: Any, *kinds: Any) -> list[Any]:
    found: list[Any] = []
    node.visit(lookup_table={**dict.fromkeys(kinds, found.append), SymbolKind.GenerateBlock: _if_chosen})
    return found


def _if_chosen(block: Any) -> VisitAction:
    return VisitAction.Skip if block.isUninstantiated else VisitAction.Advance


def _harmless(statement: Any, context: Any) -> bool:
    """Whether the promise of `unique` or `priority` plainly holds for every input."""
    if statement.kind != StatementKind.Case:
        return False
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


def _misses_a_signal(item: Any) -> bool:
    """Only `always_comb` sees what the functions that it calls read, and a list sees only what it names."""
    if item.kind == SymbolKind.ContinuousAssign:
        return not (hidden := _read_by_calls(item.assignment)) <= (hidden and _named(item.assignment))
    if item.procedureKind != ProceduralBlockKind.Always or item.body.kind != StatementKind.Timed:
        return False
    timing, body = item.body.timing, item.body.stmt
    events = list(timing.events) if timing.kind == TimingControlKind.EventList else [timing]
    if any(event.kind == TimingControlKind.SignalEvent and event.edge != EdgeKind.None_ for event in events):
        return False
    heard = _named(body if timing.kind == TimingControlKind.ImplicitEvent else timing)
    written = {s for assignment in _find(body, ExpressionKind.Assignment) for s in _named(assignment.left)}
    local = {s for s in _named(body) if s.kind == SymbolKind.Variable and s.initializer}  # Loop counters.
    return not _named(body) | _read_by_calls(body) <= heard | written | local


def _named(node: Any) -> set[Any]:
    values = _find(node, ExpressionKind.NamedValue, ExpressionKind.HierarchicalValue)
    return {value.symbol for value in values if value.symbol.kind in _SIGNALS}


def _read_by_calls(node: Any) -> set[Any]:
    """The signals from outside that the called functions read."""
    seen, signals, waiting = set(), set(), [node]
    while waiting:
        for call in _find(waiting.pop(), ExpressionKind.Call):
            if not call.isSystemCall and (function := call.subroutine) not in seen:
                seen.add(function)
                waiting.append(function.body)
                own = {*_find(function, SymbolKind.Variable), function.returnValVar}
                signals |= _named(function.body) - own
    return signals


def _driver_findings(compilation: Any) -> Iterator[Offence]:
    """Yosys settles a clash of drivers without a word, and makes an x of a variable that has none."""
    root = compilation.getRoot()
    signals, read = _find(root, *_SIGNALS), None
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
