"""Where the budget went: failures by cause, and gains, tokens and time by proposer."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from aeaccel.errors import Outcome
from aeaccel.report.exhibit import AnyPicture, Listing, Row, Text
from aeaccel.report.history import History, Result
from aeaccel.report.wording import brief, duration
from aeaccel.store.store import SEED_ID, Store

MAX_CAUSES = 15
MAX_EXAMPLES = 5

_DETAIL = re.compile(r"\B'[^']*'|\b0x[0-9a-f]+|\d[\d.]*(e[-+]?\d+)?")
_CALLS = """
SELECT model, purpose, count(*), sum(status = 'complete'), sum(input_tokens), sum(output_tokens),
       sum(cached_tokens), total(seconds)
FROM exchanges GROUP BY model, purpose
"""


def failures(history: History) -> Iterator[AnyPicture]:
    """Failures whose causes begin alike, numbers and quoted names aside, are counted together."""
    groups = defaultdict(list)
    for result in history.results:
        if result.outcome != Outcome.OK:
            groups[result.outcome, _DETAIL.sub("0", _gist(result)[:200])[:60]].append(result)
    if not groups:
        return
    ranked = sorted(groups.values(), key=len, reverse=True)
    total = len(history.results)
    rows: list[Row] = [
        [_outcome(first), 1 + len(rest), f"{(1 + len(rest)) / total:.1%}", f"#{first.id}", _cause(first)]
        for first, *rest in ranked[:MAX_CAUSES]
    ]
    if rare := sum(map(len, ranked[MAX_CAUSES:])):
        rows.append(["", rare, f"{rare / total:.1%}", "", f"{len(ranked) - MAX_CAUSES:,} rarer causes"])
    outcomes = Counter(_outcome(result) for group in ranked for result in group)
    note = ", ".join(f"{count:,} {name}" for name, count in outcomes.most_common()) + f", of {total:,}."
    yield Listing(
        "Failures by cause", ["outcome", "programs", "share", "first", "its cause"], rows, note=note
    )
    for first, *_ in ranked[:MAX_EXAMPLES]:
        if first.error and first.error.strip() != _cause(first):
            yield Text(f"#{first.id} in full", brief(first.error, 4000), folded=True)


def proposers(history: History, store: Store) -> Iterator[AnyPicture]:
    groups = defaultdict(list)
    seconds: dict[str, float] = defaultdict(float)
    before = 0.0
    for result in history.results:
        if result.id != SEED_ID:
            groups[result.author].append(result)
            seconds[result.author] += max(0.0, result.at - before)
        before = result.at
    steps = Counter(result.author for result in history.lineage)
    rows = [
        [
            author,
            len(own),
            sum(result.outcome == Outcome.OK for result in own),
            sum(result.advance > 0 for result in own),
            sum(result.advance for result in own),
            steps[author],
            round(sum(result.cost for result in own)),
            duration(seconds[author]),
        ]
        for author, own in groups.items()
    ]
    if rows:
        header = ["proposer", "programs", "ok", "new bests", "gain", "steps in the lineage", "cost", "time"]
        note = (
            "Gain is how far it raised the best score on train, and cost is in evaluations. Time is the "
            "wait before each of its results: true with one worker, and rough with several."
        )
        yield Listing("Gains and time", header, sorted(rows, key=lambda row: row[4], reverse=True), note=note)
    if calls := [[*row[:-1], duration(row[-1])] for row in store.db.execute(_CALLS)]:
        header = ["model", "purpose", "calls", "complete", "tokens in", "tokens out", "cached", "time"]
        yield Listing("Tokens", header, calls, note="As each model's server counted them.")


def _gist(result: Result) -> str:
    """A traceback ends with its cause, and other messages begin with it."""
    text = (result.error or "no cause was given").strip()
    traced = result.outcome == Outcome.CRASHED or text.startswith("Traceback")
    return text.rpartition("\n")[2] if traced else text.partition("\n")[0]


def _cause(result: Result) -> str:
    return brief(_gist(result), 200)


def _outcome(result: Result) -> str:
    return result.outcome.replace("_", " ")
