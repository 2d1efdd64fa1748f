"""What the preprocessor would hide from the parser: directives, and pragmas in comments."""

from __future__ import annotations

import re
from collections.abc import Iterator

from aeaccel_rtl.design import Design
from aeaccel_rtl.lint.finding import Finding

_TOKEN = re.compile(
    r'(?P<comment>//[^\r\n]*|/\*.*?\*/)|"(?:\\.|[^"\\\n])*"|\\\S+|`(?P<directive>\w+)', re.DOTALL
)
_PRAGMA = re.compile(
    r"translate[_ ]o(ff|n)|synthesis_o(ff|n)\b|(full|parallel)_case|dc_(tcl_)?script|black_box"
    r"|pragma\s+protect",
    re.IGNORECASE,
)
_PAST_BARE_CR = re.compile(r"\r[^\S\n]*\S.*")
_RESUMES = re.compile(r"(translate[_ ]|synthesis_)on|endcase|\Z", re.IGNORECASE)
_TOOL = re.compile(
    r"\b(SYNTHESIS|YOSYS|FORMAL|VERILATOR\w*|SYSTEMC|COCOTB_SIM|VCS|INCA|XCELIUM|QUESTA|MODEL_TECH|DC"
    r"|XILINX_SIMULATOR|SV_COV_\w+|SLANG\w*|__\w+__|verilator3?)\b"
)
_TESTS = ("ifdef", "ifndef", "elsif")
_OWN = ("define", "undef", "timescale", "default_nettype", "resetall")
_OTHERS = ("undefineall", "line", "pragma", "begin_keywords", "unconnected_drive", "celldefine", "protect")


def text_findings(design: Design, exempt: str = "") -> Iterator[Finding]:
    for name, text in design.files.items():
        text = text.replace(exempt, "\n" * exempt.count("\n")) if exempt else text
        tokens = [token for token in _TOKEN.finditer(text) if token.lastgroup]
        for at, token in enumerate(tokens):
            if found := _judge(text, tokens, at):
                yield Finding(*found, f"{name}, line {text.count(chr(10), 0, token.start()) + 1}")


def _judge(text: str, tokens: list[re.Match[str]], at: int) -> tuple[str, str] | None:
    token = tokens[at]
    if token["comment"]:
        rest = _PAST_BARE_CR.match(text, token.end()) if token[0].startswith("//") else None
        return ("line end", token[0] + rest[0]) if rest else _pragma(text, token)
    word = token["directive"]
    line = re.compile(r"(?:\\\r?\n|[^\n])*").match(text, token.start())
    assert line
    if word in _TESTS:
        test = re.compile(r"`\w+(?:\s|/\*.*?\*/)*(\w+|[^\n]*)", re.DOTALL).match(text, token.start())
        assert test
        # A name that is not spelt out might be any tool's.
        plain = test[1].isidentifier() and not _TOOL.search(test[1])
        return ("macro", test[0]) if plain else ("tool", text[token.start() : _end_of_test(text, tokens, at)])
    if word == "include":
        return "include", line[0].partition("//")[0]
    if word in _OWN:
        hidden = _TOOL.search(line[0]) or re.search(r"``|`(ifn?def|elsif)", line[0])
        return "tool" if hidden else "macro", line[0]
    return ("directive", line[0]) if word in _OTHERS else None


def _pragma(text: str, comment: re.Match[str]) -> tuple[str, str] | None:
    """With all the code that it governs."""
    found = _PRAGMA.search(comment[0])
    if not found:
        return None
    if found[0].lower().endswith("on"):
        return "pragma", comment[0]
    ends = (end for end in _RESUMES.finditer(text, comment.end()))
    end = next(end for end in ends if not end[0] or (end[0] == "endcase") == found[0].endswith("case"))
    return "pragma", text[comment.start() : end.end()]


def _end_of_test(text: str, tokens: list[re.Match[str]], at: int) -> int:
    depth = 1
    for token in tokens[at + 1 :]:
        depth += (token["directive"] in ("ifdef", "ifndef")) - (token["directive"] == "endif")
        if not depth:
            return token.end()
    return len(text)
