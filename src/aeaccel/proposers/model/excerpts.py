"""Bounded views of programs and of untrusted text, for prompts."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from itertools import islice
from pathlib import PurePosixPath

from aeaccel.program.blocks import Program

MAX_SKELETON = 100_000
MAX_SCORES = 20
MAX_DIFF_LINES = 2_000
"""Matching takes quadratic time at worst, and a prompt shows far less than this."""

_CONTROL = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LANGUAGES = {"py": "python", "v": "verilog", "sv": "systemverilog", "cu": "cuda", "rs": "rust"}


def line(text: str, limit: int) -> str:
    """One printable line, which can start no section of a prompt."""
    text = " ".join(_CONTROL.sub(" ", text[: 4 * limit]).split())
    return text if len(text) <= limit else text[: limit - 3] + "..."


def clip(text: str, limit: int) -> str:
    """Keep both ends: a traceback has its cause last, a compiler's report first."""
    if len(text) <= limit:
        return text
    half = max(limit // 2, 1)
    return f"{text[:half]}\n[... {len(text) - 2 * half} characters left out ...]\n{text[-half:]}"


def fence(text: str, path: str = "") -> str:
    """A code fence that nothing in `text` can close."""
    ticks = "`" * (max(map(len, re.findall("`+", text))) + 1) if "```" in text else "```"
    suffix = PurePosixPath(path).suffix[1:] if path else ""
    body = text.replace("\r\n", "\n").removesuffix("\n")
    return f"{ticks}{_LANGUAGES.get(suffix, suffix if suffix.isalnum() else '')}\n{body}\n{ticks}"


def scores(values: Mapping[str, float], main: str) -> str:
    names = sorted(values, key=lambda name: name != main)[:MAX_SCORES]
    return ", ".join(f"{line(name, 60)} = {values[name]:.8g}" for name in names)


def insights(texts: Mapping[str, str], limit: int) -> str:
    """Share `limit` among the insights, so that a long one does not crowd out the short ones."""
    labels = sorted(texts, key=lambda label: label != "error")[:MAX_SCORES]
    shown = {}
    for left, label in zip(
        range(len(labels), 0, -1), sorted(labels, key=lambda k: len(texts[k])), strict=True
    ):
        shown[label] = clip(texts[label].strip(), max(limit // left, 0))
        limit -= len(shown[label])
    return _CONTROL.sub(
        "", "\n".join(f"{line(label, 60)}: {shown[label]}" for label in labels if shown[label])
    )


def skeleton(program: Program) -> dict[str, str]:
    """Each file that has fixed text, with a numbered gap for each block. Long stretches lose their middle."""
    limit = MAX_SKELETON
    while sum(min(len(piece), limit) for piece in program.skeleton) > MAX_SKELETON:
        limit = limit * 3 // 4
    pieces, files = iter(program.skeleton), {}
    for path in program.files:
        gaps = [f"[Block {n}]\n" for n, block in enumerate(program.blocks, 1) if block.path == path]
        fixed = [clip(piece, limit) for piece in islice(pieces, len(gaps) + 1)]
        if "".join(fixed).strip():
            files[path] = "".join(piece + gap for piece, gap in zip(fixed, [*gaps, ""], strict=True))
    return files


def difference(parent: Program, other: Program, limit: int) -> str:
    """The lines in which `other` differs from `parent`, in about `limit` characters."""
    parts = []
    for number, (old, new) in enumerate(zip(parent.blocks, other.blocks, strict=True), 1):
        if old.text != new.text:
            label = f"@@ Block {number}\n" if len(parent.blocks) > 1 else ""
            parts.append(label + _changed_lines(old.text, new.text))
    text = "\n".join(parts)
    if len(text) > limit:
        # What the other program adds is news; what it drops is already in the prompt.
        kept = (row for row in text.split("\n") if not row.startswith("-"))
        text = "\n".join(["[removed lines left out]", *kept])
    if len(text) > limit:
        text = text[: text.rfind("\n", 0, limit) + 1 or limit] + "[... more changes left out]"
    return text


def _changed_lines(old_text: str, new_text: str) -> str:
    """A unified diff with one line of context before each change, and no line numbers."""
    old, new = old_text.splitlines(), new_text.splitlines()
    rows, done = [], 0
    for old_start, old_end, new_start, new_end in _changes(old, new):
        if old_start > done:
            rows += ["@@"] * (old_start > done + 1) + [" " + old[old_start - 1]]
        rows += ["-" + row for row in old[old_start:old_end]] + ["+" + row for row in new[new_start:new_end]]
        done = old_end
    return "\n".join(rows)


def _changes(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """The ranges of `old` to replace, each with its range of `new`."""
    if len(old) == len(new):
        # Tuning leaves each line in its place, and then no search for matching lines is needed.
        places = [at for at, (a, b) in enumerate(zip(old, new, strict=True)) if a != b]
        if {old[at] for at in places}.isdisjoint(new[at] for at in places):
            return [(at, at + 1, at, at + 1) for at in places]
    start = _common(old, new)
    end = _common(old[start:][::-1], new[start:][::-1])
    old, new = (rows[start : len(rows) - end][:MAX_DIFF_LINES] for rows in (old, new))
    codes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [(a + start, b + start, c + start, d + start) for kind, a, b, c, d in codes if kind != "equal"]


def _common(first: list[str], second: list[str]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))
