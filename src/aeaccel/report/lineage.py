"""The steps from the seed to the best program, each with its diff, within a budget of time and bytes."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from aeaccel.report.diffs import unified
from aeaccel.report.history import History, Result, thinned
from aeaccel.report.wording import brief, counted, figure, shown, signed
from aeaccel.store.store import Store

MAX_STEPS = 400
MIN_STEPS = 4
MAX_LINES_READ = 300_000
MAX_BYTES_READ = 20 << 20
MAX_DIFF_BYTES = 2_000_000
MAX_STEP_BYTES = 200_000
_MARKUP_BYTES = 30


@dataclass(frozen=True)
class Step:
    id: int
    author: str
    score: str
    change: str
    description: str
    diff: Sequence[tuple[str, str]]
    """Runs of lines, each with the first character that they share."""


def steps(history: History, store: Store) -> Iterator[Step]:
    """In a lineage too long to show, neighbouring steps share one diff, and the largest gains keep theirs."""
    line = history.lineage
    if len(line) < 2:
        return
    first, last = store.record(line[0].id), store.record(line[-1].id)
    assert first and last
    texts = [*first.source.files.values(), *last.source.files.values()]
    lines, size = sum(text.count("\n") + 1 for text in texts) // 2, sum(map(len, texts)) // 2
    limit = max(MIN_STEPS, min(MAX_STEPS, MAX_LINES_READ // (lines + 1), MAX_BYTES_READ // (size + 1)))
    stops, old, left = _stops(line, limit), first, MAX_DIFF_BYTES
    for done, (start, end) in enumerate(itertools.pairwise(stops)):
        new = store.record(line[end].id)
        assert new
        share = min(MAX_STEP_BYTES, left // (len(stops) - 1 - done))
        diff = _runs(unified(old.source.files, new.source.files), share)
        left -= sum(_weight(text) for _, text in diff)
        crossed = "".join(f" With #{parent}." for parent in new.parents[1:4])
        merged = f"{counted(end - start, 'step')} from #{old.id}, in one diff."
        description = brief(new.description, 300) + crossed if end == start + 1 else merged
        author = ", ".join(dict.fromkeys(result.author for result in line[start + 1 : end + 1]))
        rise = _rise(line[start], line[end])
        score = line[end].outcome if line[end].score is None else figure(line[end].score)
        yield Step(new.id, brief(author, 80), score, signed(rise) if rise else "", description, diff)
        old = new


def _rise(old: Result, new: Result) -> float:
    return 0.0 if old.score is None or new.score is None or old.depth != new.depth else new.score - old.score


def _stops(line: Sequence[Result], limit: int) -> list[int]:
    if len(line) - 1 <= limit:
        return list(range(len(line)))
    leaps = sorted(range(1, len(line)), key=lambda at: -_rise(line[at - 1], line[at]))[: limit // 4]
    return sorted({*thinned(range(len(line)), limit // 2), *leaps, *(at - 1 for at in leaps)})


def _runs(lines: Iterable[str], room: int) -> list[tuple[str, str]]:
    kept = []
    for line in lines:
        if (room := room - _weight(line[:1500])) < 0:
            kept.append("@@ The rest is left out here; `aeaccel show` prints any program.")
            break
        kept.append(line.removesuffix("\r"))
    safe = shown("\n".join(kept)).split("\n")
    return [(mark, "\n".join(run)) for mark, run in itertools.groupby(safe, key=lambda line: line[:1])]


def _weight(text: str) -> int:
    """About its bytes in the page, where a special or control character takes five or six."""
    odd = sum(map(text.count, "<>&'\"")) if text.isascii() and text.isprintable() else _odd(text)
    return len(text) + 5 * odd + _MARKUP_BYTES


def _odd(text: str) -> int:
    return sum(not (" " <= character <= "~") or character in "<>&'\"" for character in text)
