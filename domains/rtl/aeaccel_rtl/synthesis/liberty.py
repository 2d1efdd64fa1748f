"""The syntax of Liberty files: nested groups of attributes."""

from __future__ import annotations

import gzip
import math
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from aeaccel import InputError

MAX_MEGABYTES = 1024
"""Of a library, once unpacked."""
_MAX_DEPTH = 32

_KEPT = """library cell pin ff latch ff_bank latch_bank statetable bus bundle timing internal_power
    leakage_power lu_table_template power_lut_template operating_conditions wire_load power rise_power
    fall_power cell_rise cell_fall rise_transition fall_transition rise_constraint fall_constraint"""
_GROUPS = frozenset(_KEPT.split())
"""Other groups, such as the current-source models that fill most of a large file, are passed over."""

_STRING = r'"[^"]*+"'
_COMMENT = r"/\*.*?(?:\*/|\Z)|//[^\n]*+"
_GAP = rf"(?:[\s\\;]++|{_COMMENT})*+"
_STATEMENT = re.compile(
    rf"""{_GAP}(?:(?P<end>\}})|(?P<name>[\w.]++){_GAP}(?:
        :{_GAP}(?P<value>{_STRING}|(?:[^;\n}}/]|/(?![*/]))++)
        |\((?P<arguments>(?:[^")]++|{_STRING})*+)\){_GAP}(?P<open>\{{)?))""",
    re.DOTALL | re.VERBOSE,
)
_BRACE = re.compile(rf'(?:[^"{{}}/]++|{_STRING}|{_COMMENT}|/)*+([{{}}])', re.DOTALL)
_NOISE = re.compile(r"\\\s*|/\*.*?(?:\*/|\Z)", re.DOTALL)


@dataclass
class Group:
    kind: str
    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    """As written, with the punctuation: `: 1.5` or `(1, pf)`."""
    groups: list[Group] = field(default_factory=list)

    def get(self, attribute: str, default: str = "") -> str:
        """Without punctuation or quotes."""
        text = self.attributes.get(attribute)
        if text is None:
            return default
        return (text[1:] if text[0] == ":" else text[1:-1]).replace('"', "").strip()

    def numbers(self, attribute: str) -> tuple[float, ...]:
        """Raises `ValueError`."""
        values = tuple(map(float, self.get(attribute).replace(",", " ").split()))
        if not math.isfinite(sum(values)):
            raise ValueError(f"{attribute} holds a number that is not finite")
        return values

    def number(self, attribute: str, default: float = 0.0) -> float:
        value, *more = self.numbers(attribute) or (default,)
        if more:
            raise ValueError(f"{attribute} must be one number, not {self.get(attribute)[:40]!r}")
        return value

    def all(self, *kinds: str) -> list[Group]:
        return [group for group in self.groups if group.kind in kinds]

    def lines(self, without: tuple[str, ...] = ()) -> Iterator[str]:
        """As Liberty text, less the groups of some kinds."""
        yield f"{self.kind} ({self.name}) {{"
        yield from (f"{name} {text};" for name, text in self.attributes.items())
        for group in self.groups:
            if group.kind not in without:
                yield from group.lines(without)
        yield "}"


def read_liberty(path: Path) -> Group:
    """The file's `library` group."""
    try:
        with gzip.open(path) if _is_gzipped(path) else path.open("rb") as stream:
            data = stream.read((MAX_MEGABYTES << 20) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if len(data) > MAX_MEGABYTES << 20:
        raise InputError(f"{path} is over the limit of {MAX_MEGABYTES} MB for a Liberty file")
    text = data.decode("utf-8-sig", errors="replace")
    return _parse(text.replace("\r\n", "\n").replace("\r", "\n"), path)


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def _parse(text: str, path: Path) -> Group:
    root = Group("", "")
    stack, position = [root], 0
    while found := _STATEMENT.match(text, position):
        end, name, value, arguments, opens = found.groups()
        position = found.end()
        if end:
            stack.pop()
            if len(stack) < 2:
                break
        elif value:
            stack[-1].attributes[name] = f": {_NOISE.sub('', value).strip()}"
        elif not opens:
            stack[-1].attributes[name] = f"({_NOISE.sub('', arguments)})"
        elif len(stack) > _MAX_DEPTH:
            raise InputError(f"{path}: its groups are nested over {_MAX_DEPTH} deep. Is a }} missing?")
        elif name in _GROUPS:
            stack.append(Group(name, arguments.replace('"', "").strip()))
            stack[-2].groups.append(stack[-1])
        else:
            position = _skip(text, position)
    if not root.all("library"):
        raise InputError(
            f"{path} is not a Liberty file: it has no library (...) group. "
            "Give the cells' .lib or .lib.gz, in ASCII or UTF-8 and not in UTF-16."
        )
    if len(stack) > 1:
        rest = text[position:].lstrip("; \t\r\n")
        line = text.count("\n", 0, len(text) - len(rest)) + 1
        cause = f"cannot read {rest[:40]!r}" if rest else "the file ends early"
        raise InputError(f"{path}:{line}: {cause}, inside {stack[-1].kind} ({stack[-1].name})")
    return root.all("library")[0]


def _skip(text: str, position: int) -> int:
    """To the end of the group that has just opened."""
    depth = 1
    while depth and (found := _BRACE.match(text, position)):
        depth += 1 if found[1] == "{" else -1
        position = found.end()
    return len(text) if depth else position
