"""Every result of a run, without the programs' text, which is what makes a large run slow to read."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

from aeaccel.store.store import SEED_ID, Store

T = TypeVar("T")

_QUERY = """
SELECT p.id, p.proposer, x.model, json_extract(p.parents, '$[0]'), p.island, r.at, r.outcome, r.depth,
       r.score, r.size, r.advance, p.cost,
       json_extract(r.evaluation, '$.scores', '$.features', '$.insights.error')
FROM results r JOIN programs p ON r.program = p.id LEFT JOIN exchanges x ON p.exchange = x.id
ORDER BY r.arrival
"""


class Result(NamedTuple):
    id: int
    proposer: str
    model: str | None
    parent: int | None
    """The first, from which it was made."""
    island: int
    at: float
    outcome: str
    depth: int
    score: float | None
    size: int | None
    advance: float
    cost: float
    scores: dict[str, float]
    features: dict[str, float]
    error: str | None

    @property
    def author(self) -> str:
        return f"{self.proposer}: {self.model}" if self.model else self.proposer


@dataclass(frozen=True)
class History:
    results: Sequence[Result]
    """In order of arrival."""
    metric: str
    best: int | None

    @classmethod
    def read(cls, store: Store, metric: str, best: int | None) -> History:
        rows = store.db.execute(_QUERY)
        return cls([Result(*row[:-1], *json.loads(row[-1])) for row in rows], metric, best)

    @cached_property
    def by_id(self) -> dict[int, Result]:
        return {result.id: result for result in self.results}

    @cached_property
    def rivals(self) -> list[tuple[Result, float]]:
        """The sound programs that went furthest through the cascade, with their scores."""
        sound = [(result, result.score) for result in self.results if result.score is not None]
        depth = max((result.depth for result, _ in sound), default=0)
        return [pair for pair in sound if pair[0].depth == depth]

    @cached_property
    def lineage(self) -> list[Result]:
        """From its first ancestor to the best program."""
        line: dict[int, Result] = {}
        id = self.best
        while id is not None and id in self.by_id and id not in line:
            line[id] = self.by_id[id]
            id = line[id].parent
        return list(reversed(line.values()))

    @cached_property
    def landmarks(self) -> dict[str, int]:
        return {"seed": SEED_ID} | ({"best": self.best} if self.best else {})


def thinned(items: Sequence[T], limit: int) -> list[T]:
    """At most `limit` items, evenly spread, with the first and the last."""
    if len(items) <= limit:
        return list(items)
    return [items[step * (len(items) - 1) // (limit - 1)] for step in range(limit)]
