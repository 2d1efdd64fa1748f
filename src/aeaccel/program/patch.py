"""Turning a model's reply into a child: SEARCH/REPLACE patches (the paper's section 2.3), or whole blocks.

An edit applies wholly or not at all. Each `PatchError` is worded for the model, which sees it in a
later prompt.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator

from aeaccel.errors import InputError
from aeaccel.program.blocks import END, START, SURROGATE, Program

MAX_EDITS = 200

_SEARCH = re.compile(r"\s*<{5,9} ?SEARCH\s*")
_DIVIDER = re.compile(r"\s*={5,9}\s*")
_REPLACE = re.compile(r"\s*>{5,9} ?REPLACE\s*")
_FENCE = re.compile(r"\s*(`{3,})[\w+#.-]*\s*")
_LABEL = re.compile(r"\W*block\s+(\d{1,4})\b.*", re.IGNORECASE)

Lines = list[str]


class PatchError(Exception):
    """The reply holds no usable edit."""


def apply_reply(parent: Program, reply: str) -> Program:
    """Apply the reply's SEARCH/REPLACE edits or, if it has none, its fenced rewrites of whole blocks.

    A rewrite follows a line such as `Block 2`. Labels may be left out if every block is given, in order.
    """
    if SURROGATE.search(reply):
        raise PatchError("the reply holds half a surrogate pair, which UTF-8 cannot hold")
    lines = reply.replace("\r\n", "\n").split("\n")
    child = parent
    if edits := _parse_edits(lines):
        for number, (search, replace) in enumerate(edits, 1):
            child = _apply_edit(child, search, replace, number)
    else:
        child = _rewrite(parent, lines)
    if child.key == parent.key:
        raise PatchError("the edit changes nothing")
    return child


def _parse_edits(lines: Lines) -> list[tuple[Lines, Lines]]:
    edits: list[tuple[Lines, Lines]] = []
    sides: list[Lines] = []
    for line in lines:
        if _SEARCH.fullmatch(line):
            if sides:
                break
            sides = [[]]
        elif _REPLACE.fullmatch(line):
            if len(sides) != 2:
                raise PatchError(f"edit {len(edits) + 1} needs one ======= between SEARCH and REPLACE")
            edits.append((_unfence(sides[0]), _unfence(sides[1])))
            sides = []
        elif sides and _DIVIDER.fullmatch(line):
            sides.append([])
        elif sides:
            sides[-1].append(line)
    if sides:
        raise PatchError(f"edit {len(edits) + 1} does not end with >>>>>>> REPLACE")
    if len(edits) > MAX_EDITS:
        raise PatchError(f"a reply may hold at most {MAX_EDITS} edits")
    return edits


def _unfence(lines: Lines) -> Lines:
    filled = [index for index, line in enumerate(lines) if line.strip()]
    lines = lines[filled[0] : filled[-1] + 1] if filled else []
    fenced = len(lines) > 1 and _FENCE.fullmatch(lines[0]) and _FENCE.fullmatch(lines[-1])
    return lines[1:-1] if fenced else lines


def _apply_edit(program: Program, search: Lines, replace: Lines, number: int) -> Program:
    """Match ever more loosely. The first level that matches inside a block decides."""
    if not any(line.strip() for line in search):
        raise PatchError(f"edit {number} has an empty SEARCH; quote the lines to replace")
    quoted = f"the SEARCH of edit {number} ({search[0].strip()[:80]!r})"
    outside = False
    for match in (_match_lines(str.rstrip), _match_lines(str.strip), _match_text):
        children = []
        for path, text in program.files.items():
            for edited in match(text, search, replace):
                if child := _confined(program, path, edited):
                    children.append(child)
                else:
                    outside = True
                if len(children) > 1:
                    raise PatchError(f"{quoted} matches more than one place; quote more lines")
        if children:
            return children[0]
        if outside:
            raise PatchError(f"edit {number} changes a marker or code outside the EVOLVE blocks")
    raise PatchError(f"{quoted} is not in the program; copy the lines exactly")


def _match_lines(normal: Callable[[str], str]) -> Callable[[str, Lines, Lines], Iterator[str]]:
    def match(text: str, search: Lines, replace: Lines) -> Iterator[str]:
        lines = text.split("\n")
        tail = "\r" if "\r\n" in text else ""
        filled = [index for index, line in enumerate(lines) if line.strip()]
        have = [normal(lines[index]) for index in filled]
        want = [normal(line) for line in search if line.strip()]
        for at, line in enumerate(have):
            if line == want[0] and have[at : at + len(want)] == want:
                first, last = filled[at], filled[at + len(want) - 1]
                new = [line + tail for line in _reindent(replace, search, lines[first : last + 1])]
                if new and last == len(lines) - 1:
                    new[-1] = new[-1].removesuffix(tail)
                yield "\n".join([*lines[:first], *new, *lines[last + 1 :]])

    return match


def _match_text(text: str, search: Lines, replace: Lines) -> Iterator[str]:
    """A SEARCH that quotes part of a line, though never part of a name or a number."""
    newline = "\r\n" if "\r\n" in text else "\n"
    wanted = newline.join(search).strip()
    before = r"(?<![\w.])" if re.match(r"\w", wanted) else ""
    after = r"(?!\w|\.\d)" if re.match(r"\w", wanted[-1]) else ""
    for found in re.finditer(before + re.escape(wanted) + after, text):
        yield text[: found.start()] + newline.join(replace).strip() + text[found.end() :]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _reindent(replace: Lines, search: Lines, found: Lines) -> Lines:
    """Give the replacement the indentation that the SEARCH turned out to have in the program."""
    pairs = zip(filter(str.strip, search), filter(str.strip, found), strict=True)
    actual = {_indent(quoted): _indent(real) for quoted, real in reversed(list(pairs))}
    first = next(filter(str.strip, replace), None)
    quoted, real = next((_indent(q), actual[_indent(q)]) for q in search if q.strip())
    # A reply that misquotes the indentation but replaces with the right one must not be shifted again.
    if first is None or all(q == r for q, r in actual.items()) or (_indent(first) == real != quoted):
        return replace

    def shift(line: str) -> str:
        known = [prefix for prefix in actual if line.startswith(prefix)]
        if not line.strip():
            return ""
        if not known:
            return real[: max(0, len(real) - len(quoted) + len(_indent(line)))] + line.lstrip()
        prefix = max(known, key=len)
        return actual[prefix] + line[len(prefix) :]

    return [shift(line) for line in replace]


def _confined(program: Program, path: str, text: str) -> Program | None:
    try:
        child = Program.parse({**program.files, path: text}, strict=False)
    except InputError:
        return None
    return child if child.skeleton == program.skeleton else None


def _fences(lines: Lines) -> Iterator[tuple[int | None, str]]:
    """Each fenced text, with the block number on the line before it if there is one."""
    label, ticks = None, ""
    body: Lines = []
    for line in lines:
        if ticks and line.strip() == ticks:
            yield label, "".join(body)
            label, ticks = None, ""
        elif ticks:
            body.append(line + "\n")
        elif fence := _FENCE.fullmatch(line):
            ticks, body = fence[1], []
        elif line.strip():
            label = int(found[1]) if (found := _LABEL.fullmatch(line)) else None
    if ticks:
        raise PatchError("a code fence is never closed")


def _rewrite(parent: Program, lines: Lines) -> Program:
    pieces: list[tuple[int | None, str]] = []
    for label, text in _fences(lines):
        if START in text or END in text:
            try:
                inner = Program.parse({"the reply": text}, strict=False).blocks
            except InputError as error:
                raise PatchError(str(error)) from None
            pieces += [(label if len(inner) == 1 else None, block.text) for block in inner]
        else:
            pieces.append((label, text))
    if not pieces:
        raise PatchError("the reply holds neither SEARCH/REPLACE edits nor fenced code")
    count = len(parent.blocks)
    labelled = [(label, text) for label, text in pieces if label is not None]
    if not labelled and len(pieces) == count:
        labelled = [(number, text) for number, (_, text) in enumerate(pieces, 1)]
    new = dict(labelled)
    if not new or len(new) < len(labelled) or not all(1 <= label <= count for label in new):
        raise PatchError(f"give each rewritten block once, after a line 'Block N' with N from 1 to {count}")
    old = [block.text for block in parent.blocks]
    return parent.with_blocks([_align(new[n], text) if n in new else text for n, text in enumerate(old, 1)])


def _align(new: str, old: str) -> str:
    """Shift a rewritten block so that it starts at the old one's indentation."""
    have, want = (_indent(next(filter(str.strip, text.split("\n")), "")) for text in (new, old))
    return new if have == want else textwrap.indent(textwrap.dedent(new), want)
