"""The condition that holds only for the parameters and macros of the proof. It runs in the sandbox."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pyslang.ast import SymbolKind
from pyslang.syntax import SyntaxKind

from aeaccel_rtl.confined import rejected
from aeaccel_rtl.source.lexing import code, conditionals, directives, with_line_ends
from aeaccel_rtl.source.parsing import Parsed
from aeaccel_rtl.source.symbols import spelled

_QUOTE = '`define AEACCEL_TEXT(x) `"x`"'
_NEVER = "&& 1'b0"
_LITERAL = re.compile(r"\d[\d_]*|(?P<size>\d*)\s*'(?P<signed>s?)[bodh]\s*[\da-f_]+", re.IGNORECASE)
_CONSTANT = re.compile(
    r"""(?=.*\d)[(-]*[\d$](\$clog2|'s?[bodh][\da-f_]+|clog2|[-+*/%<>()\d_.\s])*(?<=[\w)])"""
)


def guard(parsed: Parsed, body: Any, at: int) -> str:
    """For a `generate if` at offset `at`. It is empty if nothing can change the module's meaning."""
    tests = [test for symbol in body.parameters for test in _parameter(symbol, parsed.text)]
    macros = _Macros(parsed, at).lines()
    if types := [test for test in tests if test.startswith("type(")]:
        # Icarus takes type parameters but cannot compare them, so it gets the original.
        macros += ["`ifdef __ICARUS__", _NEVER, "`else", *(f"&& {test}" for test in types), "`endif"]
        tests = [test for test in tests if test not in types]
    if not tests and not macros:
        return ""
    first, *rest = tests or ["1'b1"]
    lines = [first, *(f"&& {test}" for test in rest), *macros]
    return with_line_ends("".join(f"      {line}\n" for line in lines), parsed.text)


def _parameter(symbol: Any, text: str) -> Iterator[str]:
    # Some tools let a body's `parameter` be overridden although the header has a list.
    declaration = symbol.syntax.parent
    if symbol.isLocalParam and declaration.keyword.valueText != "parameter":
        return
    name = spelled(symbol.name, text)
    if symbol.kind == SymbolKind.TypeParameter:
        if symbol.syntax.assignment:
            default = " ".join(token[0] for token in code(str(symbol.syntax.assignment.type)))
            yield f"type({name}) == type({re.sub(r' ?(::?|[][]) ?', lambda m: m[1], default)})"
        return
    value, declared = symbol.value.value, declaration.type
    untyped = declared.kind == SyntaxKind.ImplicitType and not len(declared.dimensions)
    if symbol.type.isIntegral and (word := _as_string(symbol)):
        yield f"{name} == {word}"
    elif untyped and symbol.type.isIntegral:
        yield f"{next(_equal(name, symbol.type, value))} && {_alike(name, value.bitWidth, value.isSigned)}"
    elif untyped and symbol.type.isFloating:
        yield f"{name} == {value!r} && ({name} - {name} + 1) / 2 > 0"
    else:
        yield from _equal(name, symbol.type, value)


def _as_string(symbol: Any) -> str | None:
    written = symbol.syntax.initializer and str(symbol.syntax.initializer.expr).strip().startswith('"')
    if not written or symbol.value.value.hasUnknown:
        return None
    size = (symbol.type.bitWidth + 7) // 8
    letters = (int(symbol.value.value) % 256**size).to_bytes(size).lstrip(b"\0")
    return json.dumps(letters.decode()) if re.fullmatch(rb"[ -~]*", letters) else None


def _equal(name: str, shape: Any, value: Any) -> Iterator[str]:
    shape = shape.canonicalType
    if shape.isUnpackedStruct:
        fields = [field for field in shape if field.kind == SymbolKind.Field]
        for field, part in zip(fields, value, strict=True):
            yield from _equal(f"{name}.{field.name}", field.type, part.value)
    elif shape.isUnpackedArray:
        left, right = (
            (shape.fixedRange.left, shape.fixedRange.right) if shape.hasFixedRange else (0, len(value))
        )
        if not shape.hasFixedRange:
            yield f"$size({name}) == {len(value)}"
        for at, part in enumerate(value):
            index = left + at if left <= right else left - at
            yield from _equal(f"{name}[{index}]", shape.arrayElementType, part.value)
    elif shape.isString:
        escaped = (chr(c) if 32 <= c < 127 and c not in b'"\\' else f"\\{c:03o}" for c in value.encode())
        yield f'{name} == "{"".join(escaped)}"'
    elif shape.isFloating:
        yield f"{name} == {float(value)!r}"
    elif value.hasUnknown:
        yield f"{name} === {value.bitWidth}'b{''.join(str(value[at]) for at in range(value.bitWidth))[::-1]}"
    elif value.bitWidth == 32 and abs(int(value)) < 2**31:
        yield f"{name} == {int(value)}"
    else:
        yield f"{name} == {value.bitWidth}'d{int(value) % 2**value.bitWidth}"


def _alike(name: str, width: int, signed: bool) -> str:
    """An untyped value takes its width and sign from its override. `~(x ^ x)` is all ones of x's type."""
    ones = f"~({name} ^ {name})"
    return f"$unsigned({ones}) == {width}'h{2**width - 1:x} && {ones} {'<' if signed else '>'} 0"


class _Macros:
    """Those that the design tests or uses, and that something outside their own file could change."""

    def __init__(self, parsed: Parsed, at: int) -> None:
        self._parsed, self._at = parsed, at
        self._tested: set[str] = set()
        self._used: dict[str, set[str]] = defaultdict(set)
        self._defined: dict[str, set[str]] = defaultdict(set)
        self._calls: dict[str, str] = {}
        self._lost: set[str] = set()
        self._skippable: set[str] = set()
        """Those whose definitions a condition may pass over, in favour of someone else's."""
        for path, text in parsed.design.files.items():
            self._scan(path, text)

    def _scan(self, path: str, text: str) -> None:
        sources = self._parsed.design.sources
        earlier = (
            path in sources[: sources.index(self._parsed.path)] if self._parsed.path in sources else False
        )
        tokens = [token for token in directives(text) if not token["comment"]]
        regions = conditionals(text, 0, len(text)) if tokens else []
        for token, following in zip(tokens, [*tokens[1:], None], strict=False):
            if name := token["define"]:
                self._defined[name].add(path)
                if any(start < token.start() < end for start, end in regions):
                    self._skippable.add(name)
                if formals := re.match(r"\(([^)]*)\)", token["value"]):
                    self._calls[name] = f"({','.join(f'a{at}' for at in range(formals[1].count(',') + 1))})"
                for inner in re.findall(r"`(\w+)", token["value"]):
                    self._used[inner].add(path)
            elif token["test"] == "undef":
                if earlier or (path == self._parsed.path and token.start() < self._at):
                    self._lost.add(token["tested"])
            elif token["test"]:
                if not (following and _guards_its_file(text, token, following)):
                    self._tested.update(re.findall(r"\w+", token["tested"]))
            elif token["macro"]:
                self._used[token["macro"]].add(path)

    def lines(self) -> list[str]:
        given = self._tested | self._parsed.design.defines.keys()
        used = {name for name in self._used if name in given or name in self._defined}
        shared = {name for name in used if len(self._used[name] | self._defined[name]) > 1}
        watched = sorted(self._tested | (used & (given | self._skippable)) | shared)
        if lost := sorted(self._lost.intersection(given, watched)):
            raise rejected(
                f"macro {lost[0]} can be set from outside, but an `undef hides it before the end of "
                f"{self._parsed.design.top}, so no rewrite could be tied to its value. Move the `undef below."
            )
        values, lines = self._values(watched, used), []
        for name in watched:
            if name not in values:
                lines += [f"`ifdef {name}", _NEVER, "`endif"] if name in given | self._skippable else []
            elif name in used and (test := self._test(name, values[name], name in given)):
                lines += [f"`ifdef {name}", f"&& {test}", "`else", _NEVER, "`endif"]
            elif name in given:
                lines += [f"`ifndef {name}", _NEVER, "`endif"]
        quotes = any("AEACCEL_TEXT" in line for line in lines)
        return [_QUOTE, *lines, "`undef AEACCEL_TEXT"] if quotes else lines

    def _test(self, name: str, value: str, settable: bool) -> str | None:
        """Numbers are compared as such. Anything else can only be compared as text, as SystemVerilog does."""
        if literal := _LITERAL.fullmatch(value):
            signed = "'" not in value or bool(literal["signed"])
            return f"(`{name}) == {value} && {_alike(f'(`{name})', int(literal['size'] or 32), signed)}"
        if re.fullmatch(r'"[^"]*"', value) or (_CONSTANT.fullmatch(value) and not settable):
            return f"(`{name}) == ({value})"
        if settable and not re.search(r'["\\\n]', value):
            return f'`AEACCEL_TEXT(`{name}{self._calls.get(name, "")}) == "{value}"'
        return None

    def _values(self, watched: list[str], used: set[str]) -> dict[str, str]:
        """What the defined ones expand to at the guard's place, as the preprocessor itself tells."""
        if not watched:
            return {}
        probes = [_QUOTE]
        for name in watched:
            text = f"`AEACCEL_TEXT(`{name}{self._calls.get(name, '')})" if name in used else '""'
            probes += [f"`ifdef {name}", f"localparam aeaccel_probe_{name} = {text};", "`endif"]
        parsed = self._parsed
        text = "\n".join([parsed.text[: self._at], *probes, parsed.text[self._at :]])
        probed = Parsed(replace(parsed.design, files={**parsed.design.files, parsed.path: text}))
        found: list[Any] = []
        probed.top.visit(lookup_table={SyntaxKind.Declarator: found.append})
        return {
            node.name.valueText.removeprefix("aeaccel_probe_"): node.getLastToken().rawText[1:-1].strip()
            for node in found
            if node.name.valueText.startswith("aeaccel_probe_")
        }


def _guards_its_file(text: str, test: re.Match[str], following: re.Match[str]) -> bool:
    """`ifndef X, an empty `define X, and more to come: it only keeps a file from being read twice."""
    if test["test"] != "ifndef" or following["define"] != test["tested"]:
        return False
    if [token[0] for token in code(following["value"])] not in ([], ["1"]):
        return False
    alone = re.compile(r"(\s|//[^\n]*)*`e(ndif|lse)").match(text, following.end())
    return not alone and len(re.findall(rf"\b{test['tested']}\b", re.sub(r"//.*", "", text))) == 2
