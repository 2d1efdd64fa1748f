"""Constructs that make simulation, proof and synthesis see different circuits.

The user's original may hold any of them. The rules bind only what a rewrite adds.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from aeaccel_rtl.confined import Tools, confined, rejected
from aeaccel_rtl.design import Design
from aeaccel_rtl.lint.finding import Finding
from aeaccel_rtl.lint.text import text_findings


class Lint:
    def __init__(self, tools: Tools, original: Design) -> None:
        """Raises `CandidateError` if the original does not compile."""
        self._allowed = {found.key for found in (*text_findings(original), *_compiled(tools, original))}
        self._initialises = any(rule == "initial" for rule, _ in self._allowed)
        self.floats = any(rule == "floating" for rule, _ in self._allowed)
        """Whether the original drives a z."""

    def check(self, tools: Tools, rewrite: Design, own_macros: bool = False, exempt: str = "") -> None:
        """A rewrite that is a design in its own right may have `own_macros`, and include its own files.

        `exempt` is text of ours.
        """
        # The text comes first, so that a new `include is never even opened.
        self._refuse(f for f in text_findings(rewrite, exempt) if not (own_macros and _its_own(f, rewrite)))
        self._refuse(f for f in _compiled(tools, rewrite) if not (self._initialises and f.rule == "initial"))

    def _refuse(self, findings: Iterable[Finding]) -> None:
        if new := [found for found in findings if found.key not in self._allowed]:
            raise rejected("\n".join(dict.fromkeys(found.message for found in new[:5])))


def _its_own(found: Finding, design: Design) -> bool:
    if found.rule == "include" and (name := re.match(r'`include\s*"(?:\.\.?/)*([^"]+)"', found.text)):
        return any(f"/{file}".endswith(f"/{name[1]}") for file in design.files)
    return found.rule == "macro"


def _compiled(tools: Tools, design: Design) -> list[Finding]:
    return [Finding(*found) for found in confined(tools, _in_sandbox, design)]


def _in_sandbox(design: Design) -> list[tuple[str, ...]]:
    from aeaccel_rtl.lint.compiled import compiled_findings

    return [tuple(found) for found in compiled_findings(design)]
