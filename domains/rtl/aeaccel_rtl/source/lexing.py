"""Verilog as text, with all that the preprocessor hides from a parser."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

Span = tuple[int, int]

TOKEN = re.compile(
    r"""(?P<comment>//[^\r\n]*|/\*.*?\*/)
    |`define\s+(?P<define>\w+)(?P<value>(?:\\\r?\n|[^\r\n])*)
    |`include\s*"(?P<include>[^"\n]*)"
    |`(?P<test>ifdef|ifndef|elsif|undef)\s*(?P<tested>\w+|\([^\r\n]*\))
    |`(?P<macro>\w+)
    |"(?:\\.|[^"\\\n])*"
    |'[sS]?[bodhBODH]\s*[\w?]+|[\d$][\w$]*|\.\s*\w+(?=\s*\()
    |\\(?P<escaped>\S+)
    |(?P<name>[A-Za-z_][\w$]*)
    |[-+*/%<>=!&|^~]+?(?=/[/*]|[^-+*/%<>=!&|^~]|\Z)|\S""",
    re.DOTALL | re.VERBOSE,
)
MARKER = re.compile(r"EVOLVE-BLOCK-(START|END)")
_HIDES = re.compile(r"(?:pragma|synopsys|synthesis)\s+(?:translate|synthesis)_(off|on)\b")
_SPARSE = re.compile(r'//[^\r\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\\\S+|`', re.DOTALL)


def code(text: str, start: int = 0, end: int | None = None) -> list[re.Match[str]]:
    """The tokens, without comments."""
    tokens = TOKEN.finditer(text, start, len(text) if end is None else end)
    return [token for token in tokens if not token["comment"]]


def names(text: str) -> set[str]:
    """The identifiers and keywords, but for the names of ports in `.port(value)`."""
    return {token["name"] or token["escaped"] for token in TOKEN.finditer(text)} - {None}


def directives(text: str, start: int = 0, end: int | None = None) -> Iterator[re.Match[str]]:
    """The tokens that are directives, macros or comments."""
    end = len(text) if end is None else end
    while found := _SPARSE.search(text, start, end):
        token = TOKEN.match(text, found.start(), end)
        assert token
        start = token.end()
        if found[0][0] in "`/":
            yield token


def conditionals(text: str, start: int, end: int) -> list[Span]:
    """Each stretch from `ifdef to `endif or from translate_off to translate_on.

    One that opens before `start` begins at -1, and one that is open at `end` ends past it.
    """
    found, opened, hidden = [], [], None
    for token in directives(text, start, end):
        if token["test"] in ("ifdef", "ifndef"):
            opened.append(token.start())
        elif token["macro"] == "endif":
            found.append((opened.pop() if opened else -1, token.end()))
        elif token["comment"] and (pragma := _HIDES.search(token[0])):
            if pragma[1] == "on" and hidden is not None:
                found.append((hidden, token.end()))
            hidden = token.start() if pragma[1] == "off" else None
    return found + [(first, end + 1) for first in (*opened, hidden) if first is not None]


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def edited(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    pieces, position = list[str](), 0
    for start, end, new in sorted(edits):
        pieces += text[position:start], new
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def line_start(text: str, at: int) -> int:
    """The start of the line if only spaces come before `at`, and else `at`."""
    start = text.rfind("\n", 0, at) + 1
    return at if text[start:at].strip() else start


def line_end(text: str, at: int) -> int:
    """The start of the next line if at most a comment follows `at`, and else `at`."""
    rest = re.compile(r"[ \t]*(?://[^\n]*|/\*(?:(?!\*/)[^\n])*\*/[ \t]*)?\r?\n").match(text, at)
    return rest.end() if rest and not text.endswith("\n", 0, at) else at


def with_line_ends(text: str, like: str) -> str:
    text = text.replace("\r\n", "\n")
    return text.replace("\n", "\r\n") if "\r\n" in like else text


def indentation(body: str) -> str:
    found = re.search(r"^[ \t]+(?=\w)", body, re.MULTILINE)
    return found[0] if found and found[0] != " " else "  "


def fresh(name: str, taken: set[str]) -> str:
    """`name`, numbered if need be. It is then taken."""
    found, number = name, 1
    while found in taken:
        number += 1
        found = f"{name}_{number}"
    taken.add(found)
    return found


class Expander:
    """All that a text could expand to, under any definition that the files hold."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self._texts: dict[str, list[str]] = {}
        for path, text in files.items():
            self._texts.setdefault(f"/{PurePosixPath(path).name}", []).append(text)
            for token in directives(text) if "`define" in text else ():
                if token["define"]:
                    self._texts.setdefault(token["define"], []).append(token["value"])

    def __call__(self, text: str) -> str:
        texts, seen = [text], set()
        for part in texts:
            for token in directives(part) if "`" in part else ():
                key = f"/{PurePosixPath(token['include']).name}" if token["include"] else token["macro"]
                if key not in seen:
                    seen.add(key)
                    texts += self._texts.get(key, ())
        return "\n".join(texts)
