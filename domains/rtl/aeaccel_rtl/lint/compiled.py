"""Compiling a design with pyslang, and the findings in its syntax. It runs in the sandbox."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from pyslang import DiagnosticEngine, DiagnosticSeverity
from pyslang.ast import SymbolKind
from pyslang.syntax import SyntaxKind

from aeaccel_rtl.confined import rejected
from aeaccel_rtl.design import Design
from aeaccel_rtl.lint.behaviour import behaviour_findings, code
from aeaccel_rtl.lint.finding import Finding
from aeaccel_rtl.slang import parse

_PURE = re.compile(r"\$(signed|unsigned|clog2|bits|size|left|right|low|high|countones|onehot0?|dimensions)")
_CHECKING = re.compile(r"\$(fatal|error|warning|info|display|time|past|rose|fell|stable|changed|isunknown)")
_ASSERTION = re.compile(
    r"(Immediate)?(Assert|Assume|Cover)(Property)?Statement|(Property|Sequence)Declaration"
)
_HARMLESS = re.compile(
    r"(syn_)?(keep|keep_hierarchy|dont_touch|preserve|use_dsp|ram_?style|rom_?style|async_reg|mark_debug"
    r"|max_?fan(out)?|(fsm_)?encoding|src|top|use_dsp48|multstyle|shreg_extract|srl_?style|iob|noprune"
    r"|dont_(merge|retime|replicate)|(extract|direct)_(enable|reset))",
    re.IGNORECASE,
)
_RULES = {
    "initial": ["InitialBlock"],
    "delay": ["DelayControl", "Delay3", "WaitStatement", "SpecifyBlock"],
    "event": ["EventControl", "EventControlWithExpression", "ImplicitEventControl", "RepeatedEventControl"],
    "strength": ["DriveStrength", "PullStrength", "ChargeStrength"],
    "statement": [
        *(
            "FinalBlock",
            "ProceduralForceStatement",
            "ProceduralAssignStatement",
            "BindDirective",
            "DPIImport",
        ),
        *("UdpDeclaration", "ParallelBlockStatement", "ProgramDeclaration", "ConfigDeclaration"),
    ],
    "system": ["SystemName"],
    "attribute": ["AttributeSpec"],
    "unknown": ["IntegerVectorExpression", "UnbasedUnsizedLiteralExpression"],
}
_RULE_OF = {getattr(SyntaxKind, kind): rule for rule, kinds in _RULES.items() for kind in kinds}


def compiled_findings(design: Design) -> Iterator[Finding]:
    driver = parse(design)
    compilation, files = driver.createCompilation(), driver.sourceManager

    def place(location: Any) -> str:
        location = files.getFullyExpandedLoc(location)
        name = files.getFileName(location)
        return f"{name}, line {files.getLineNumber(location)}" if name else ", ".join(design.sources)

    engine = driver.diagEngine
    errors = [d for d in compilation.getAllDiagnostics() if _is_error(engine, d)]
    if errors:
        raise rejected("\n".join(f"{place(d.location)}: {_cause(engine, d)}" for d in errors[:5]))
    _check_parameters(compilation, design)
    nodes: list[Any] = []
    for tree in driver.syntaxTrees:
        tree.root.visit(lookup_table=dict.fromkeys(_RULE_OF, nodes.append))
    for node in nodes:
        if text := _offence(rule := _RULE_OF[node.kind], node):
            rule = "floating" if rule == "unknown" and re.search("[zZ?]", code(node)) else rule
            yield Finding(rule, text, place(node.sourceRange.start))
    for rule, text, location in behaviour_findings(compilation):
        yield Finding(rule, text, place(location))


def _is_error(engine: DiagnosticEngine, diagnostic: Any) -> bool:
    """Only true errors. Of the warnings that slang promotes, `read_slang` refuses those that matter."""
    return bool(diagnostic.isError()) and (
        engine.getSeverity(diagnostic.code, diagnostic.location) != DiagnosticSeverity.Ignored
    )


def _cause(engine: DiagnosticEngine, diagnostic: Any) -> str:
    cause: str = engine.formatMessage(diagnostic)
    if cause.startswith("unknown module"):
        return (
            f"{cause}. Give its file too; a memory macro or a cell needs only an empty module with its ports."
        )
    if cause.startswith(("use of undeclared", "could not resolve")):
        return f"{cause}. A design cannot read a signal outside itself, such as a test bench's."
    return cause


def _check_parameters(compilation: Any, design: Design) -> None:
    """slang passes over an override of a parameter that does not exist."""
    body = compilation.getRoot().topInstances[0].body
    known = [p.name for p in body.parameters if p.kind == SymbolKind.Parameter and not p.isLocalParam]
    for name in design.parameters:
        if name not in known:
            raise rejected(
                f"module {design.top} has no parameter {name}; it has: {', '.join(known) or 'none'}"
            )


def _offence(rule: str, node: Any) -> str | None:
    """The text that breaks the rule, if this use does."""
    match rule:
        case "system":
            name = node.systemIdentifier.valueText
            harmless = _PURE.fullmatch(name) or (
                _CHECKING.fullmatch(name) and any(map(_checks, _around(node)))
            )
            return None if harmless else code(node.parent)
        case "initial" if _checks(node):
            return None
        case "event":
            waits = node.parent.kind in (
                SyntaxKind.TimingControlStatement,
                SyntaxKind.TimingControlExpression,
            )
            heads = node.parent.parent.kind in (SyntaxKind.AlwaysBlock, SyntaxKind.AlwaysFFBlock)
            return code(node.parent) if waits and not heads else None
        case "attribute":
            owner = node.parent.parent
            on = owner.header.name.valueText if owner.kind == SyntaxKind.ModuleDeclaration else code(owner)
            return None if _HARMLESS.fullmatch(node.name.valueText) else f"(* {code(node)} *) {on}"
        case "delay":  # `q <= #1 d` is an old and harmless habit.
            outer = node.parent.parent
            habit = outer and outer.kind == SyntaxKind.NonblockingAssignmentExpression
            return None if habit else code(node.parent)
        case "unknown":
            token = node.value if node.kind == SyntaxKind.IntegerVectorExpression else node.literal
            unknown = re.search(r"[xz?]", token.rawText, re.IGNORECASE)
            return code(node.parent) if unknown and not _tolerated(node) else None
    return code(node)


def _around(node: Any) -> Iterator[Any]:
    while node := node.parent:
        yield node


def _checks(node: Any) -> bool:
    """Whether it is an assertion, or an initial block that assigns nothing, as a check of parameters is."""
    if node.kind != SyntaxKind.InitialBlock:
        return bool(_ASSERTION.fullmatch(node.kind.name))
    kinds: list[str] = []
    node.visit(lambda part: kinds.append(part.kind.name))
    calls = kinds.count("InvocationExpression") > kinds.count("SystemName")
    return not calls and not any(re.search("Assignment|crement|EqualsValue", kind) for kind in kinds)


def _tolerated(literal: Any) -> bool:
    """A wildcard in a pattern, or a default value, which the prover treats as any value."""
    node, parent = literal, literal.parent
    while parent.kind in (SyntaxKind.ConcatenationExpression, SyntaxKind.MultipleConcatenationExpression):
        node, parent = parent, parent.parent
    if parent.kind == SyntaxKind.StandardCaseItem:
        case = parent.parent
        keyword = case.caseKeyword.valueText
        return (
            keyword == "casex" or bool(case.matchesOrInside) or (keyword == "casez" and "x" not in code(node))
        )
    if parent.kind in (SyntaxKind.WildcardEqualityExpression, SyntaxKind.WildcardInequalityExpression):
        return bool(parent.right.sourceRange.start == node.sourceRange.start)
    if parent.kind in (SyntaxKind.AssignmentExpression, SyntaxKind.NonblockingAssignmentExpression):
        kinds = [outer.kind for outer in _around(parent)]
        arm = next((k for k in kinds if k in (SyntaxKind.DefaultCaseItem, SyntaxKind.StandardCaseItem)), None)
        first = (
            not arm
            and SyntaxKind.ConditionalStatement not in kinds
            and SyntaxKind.ContinuousAssign not in kinds
        )
        return (first or arm == SyntaxKind.DefaultCaseItem) and not re.search("[zZ?]", code(node))
    return bool(parent.kind == SyntaxKind.RangeList)
