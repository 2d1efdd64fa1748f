"""Filtering and ordering an experiment's programs, from columns of scores in memory.

Clients order by any metrics in any mix of directions, which no fixed set of indexes in the store would serve.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from aeaccel.server.errors import InvalidArgument
from aeaccel.store.store import SEED_ID, Store

STATES = INITIALIZED, GENERATING, EVALUATING, COMPLETED = (
    "INITIALIZED",
    "GENERATING",
    "EVALUATING",
    "COMPLETED",
)
MAX_ORDER_KEYS = 10
PACK = 1_000
"""The columns are stored in parts of so many programs, so that opening a run parses no more than that."""

# A part of one metric's column or, with no metric, of the ids. `arrival` is that of its last result.
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS packed (arrival INTEGER NOT NULL, metric TEXT, places BLOB, scores BLOB)"
)

_TERM = re.compile(r"""[( ]*+(?:state(?:_?filter)? ?[=:] ?)?["']?(\w+)["']?[) ]*""", re.IGNORECASE)
_KEY = re.compile(r"(.+?)(?: (asc|desc))?", re.IGNORECASE)

Column = NDArray[np.float64]


@dataclass(frozen=True)
class Query:
    states: tuple[str, ...]
    order: tuple[tuple[str, bool], ...]
    """Each metric, and whether it descends."""

    @classmethod
    def read(cls, filter: str, order_by: str) -> Query:
        filter, order_by = " ".join(filter.split()), " ".join(order_by.split())
        terms = [_TERM.fullmatch(term) for term in re.split(r"(?i) OR |,", filter or COMPLETED)]
        states = {term[1].upper() if term else "" for term in terms}
        if not states <= set(STATES):
            raise InvalidArgument(f"a filter is state = 'A' OR state = 'B', with {', '.join(STATES)}")
        keys = [key for part in order_by.split(",") if (key := _KEY.fullmatch(part.strip()))]
        if len(keys) > MAX_ORDER_KEYS:
            raise InvalidArgument(f"orderBy takes at most {MAX_ORDER_KEYS} metrics")
        return cls(tuple(sorted(states)), tuple((k[1], (k[2] or "").lower() == "desc") for k in keys))


def waiting_state(id: int, token: str | None) -> str:
    """Of a program in the queue. Only a seed program can be there without having been generated."""
    return EVALUATING if token else INITIALIZED if id == SEED_ID else GENERATING


class Listing:
    """A list is a snapshot of its first page's moment, so nothing moves from one page to another."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._finished = array("q")
        """Ids in order of arrival."""
        self._metrics: defaultdict[str, tuple[array[int], array[float]]] = defaultdict(
            lambda: (array("q"), array("d"))
        )
        """For each, the places in `_finished` that report it, and their scores."""
        self._arrival = 0
        store.db.execute(_SCHEMA)
        for arrival, metric, places, scores in store.db.execute("SELECT * FROM packed ORDER BY rowid"):
            self._arrival = arrival
            if metric is None:
                self._finished.frombytes(places)
            else:
                self._metrics[metric][0].frombytes(places)
                self._metrics[metric][1].frombytes(scores)
        self._packed = len(self._finished)
        self.catch_up()

    def catch_up(self) -> None:
        query = "SELECT arrival, program, shown FROM results JOIN reported USING (program) WHERE arrival > ?"
        rows = self._store.db.execute(f"{query} ORDER BY arrival", (self._arrival,))
        for arrival, id, shown in rows:
            entries = from_json(shown)["scores"]["scores"]
            # Of a repeated metric, the first counts.
            for metric, score in {entry["metric"]: entry.get("score") for entry in entries[::-1]}.items():
                if score is not None:
                    places, scores = self._metrics[metric]
                    places.append(len(self._finished))
                    scores.append(score)
            self._finished.append(id)
            self._arrival = arrival
        if len(self._finished) >= self._packed + PACK:
            self._pack()

    def _pack(self) -> None:
        parts: list[tuple[str | None, bytes, bytes]] = [(None, self._finished[self._packed :].tobytes(), b"")]
        for metric, (places, scores) in self._metrics.items():
            if (start := bisect_left(places, self._packed)) < len(places):
                parts.append((metric, places[start:].tobytes(), scores[start:].tobytes()))
        with self._store.db as db:
            db.executemany("INSERT INTO packed VALUES (?, ?, ?, ?)", [(self._arrival, *p) for p in parts])
        self._packed = len(self._finished)

    def moment(self) -> tuple[int, int]:
        """How many programs have finished, and the id that the next new one will get."""
        return len(self._finished), self._store.db.execute(
            "SELECT coalesce(max(id), -1) + 1 FROM programs"
        ).fetchone()[0]

    def select(self, query: Query, moment: Sequence[int], after: int | None, count: int) -> list[int]:
        """The first `count` ids that follow the program `after`."""
        finished = np.array(self._finished)[: moment[0] * (COMPLETED in query.states)]
        ids = np.concatenate([finished, np.array(self._unfinished(query, moment), np.int64)])
        columns = [self._column(name, falling, len(finished), len(ids)) for name, falling in query.order]
        columns.append(-ids.astype(np.float64))
        rows = np.arange(len(ids))
        if after is not None:
            # A waiting program may have left the filter since; it had no scores.
            mark = [column[ids == after].min(initial=np.inf) for column in columns[:-1]]
            rows = rows[_follows(columns, [*mark, -after])]
        return list(ids[_first(columns, rows, count)].tolist())

    def _unfinished(self, query: Query, moment: Sequence[int]) -> list[int]:
        if query.states == (COMPLETED,):
            return []
        queue = self._store.db.execute("SELECT program, token FROM queue")
        ids = [id for id, token in queue if waiting_state(id, token) in query.states]
        since = self._finished[moment[0] :] if COMPLETED in query.states else ()
        return [id for id in (*ids, *since) if id < moment[1]]

    def _column(self, metric: str, falling: bool, finished: int, length: int) -> Column:
        """Smaller values come first, and missing ones last."""
        column = np.full(length, np.inf)
        if metric in self._metrics:
            places, scores = map(np.array, self._metrics[metric])
            known = np.searchsorted(places, finished)
            column[places[:known]] = -scores[:known] if falling else scores[:known]
        return column


def _follows(columns: Sequence[Column], mark: Sequence[float]) -> NDArray[np.bool_]:
    later = np.zeros(len(columns[0]), np.bool_)
    for column, value in zip(columns[::-1], mark[::-1], strict=True):
        later = (column > value) | ((column == value) & later)
    return later


def _first(columns: Sequence[Column], rows: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """The `count` smallest rows, in order. Only they are sorted: each column settles the ties before it."""
    sure = []
    for column in columns:
        if len(rows) > count:
            values = column[rows]
            cut = np.partition(values, count - 1)[count - 1]
            sure.append(rows[values < cut])
            rows, count = rows[values == cut], count - len(sure[-1])
    rows = np.concatenate([*sure, rows])
    return rows[np.lexsort([column[rows] for column in columns[::-1]])]
