"""Unified diffs in time that is close to linear. On large programs difflib alone is quadratic or worse."""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import Match, SequenceMatcher

CONTEXT = 3
FINE_WORK = 20_000
"""How many pairs of lines difflib may compare in one file, between the anchors."""


def unified(old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    """The lines of the diff between two sets of files."""
    for path in dict.fromkeys([*old, *new]):
        if old.get(path) == new.get(path):
            continue
        a, b = (files[path].split("\n") if path in files else [] for files in (old, new))
        for group in _Anchored(a, b).get_grouped_opcodes(CONTEXT):
            yield f"@@ {path}, line {group[0][3] + 1}"
            for tag, a0, a1, b0, b1 in group:
                yield from (f"{' ' if tag == 'equal' else '-'}{line}" for line in a[a0:a1])
                yield from (f"+{line}" for line in b[b0:b1] if tag != "equal")


class _Anchored(SequenceMatcher[str]):
    """Patience diff: lines that occur once on each side are anchors, and only small gaps are searched."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._old, self._new, self._work = old, new, FINE_WORK

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        runs, a, b = [[0, 0, 0]], 0, 0
        for next_a, next_b in [*_anchors(old, new), (len(old), len(new))]:
            within = self._gap(a, next_a, b, next_b) if a < next_a and b < next_b else []
            for i, j, size in [*within, (next_a, next_b, int(next_a < len(old)))]:
                last = runs[-1]
                if (last[0] + last[2], last[1] + last[2]) == (i, j):
                    last[2] += size
                elif size:
                    runs.append([i, j, size])
            a, b = next_a + 1, next_b + 1
        return [*map(Match._make, runs), Match(len(old), len(new), 0)]

    def _gap(self, a0: int, a1: int, b0: int, b1: int) -> list[tuple[int, int, int]]:
        old, new = self._old[a0:a1], self._new[b0:b1]
        head = _shared(old, new)
        tail = _shared(old[head:][::-1], new[head:][::-1])
        old, new = old[head : len(old) - tail], new[head : len(new) - tail]
        found: list[Match] = []
        if 1 < len(old) * len(new) <= self._work:
            self._work -= len(old) * len(new)
            found = SequenceMatcher(None, old, new).get_matching_blocks()
        middle = [(a0 + head + i, b0 + head + j, size) for i, j, size in found]
        return [(a0, b0, head), *middle, (a1 - tail, b1 - tail, tail)]


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (at for at, (ours, theirs) in enumerate(zip(old, new, strict=False)) if ours != theirs)
    return next(differing, min(len(old), len(new)))


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest chain of unique lines that is in the same order on both sides."""
    olds, news = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if news[line] == 1}
    source = {places[line]: at for at, line in enumerate(old) if olds[line] == 1 and line in places}
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for place in source:
        length = bisect.bisect_left(ends, place)
        before[place] = ends[length - 1] if length else None
        ends[length : length + 1] = [place]
    chain, last = [], ends[-1] if ends else None
    while last is not None:
        chain.append((source[last], last))
        last = before[last]
    return chain[::-1]
