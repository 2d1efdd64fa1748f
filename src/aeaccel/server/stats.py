"""An experiment's counts. Each update reads only the rows that are new."""

from __future__ import annotations

from typing import Any

from aeaccel.store.store import Store

_PROGRAMS = "SELECT count(*), count(files) FROM programs WHERE id >= ?"
_EXCHANGES = "SELECT count(*), total(input_tokens), total(output_tokens) FROM exchanges WHERE id > ?"


class Stats:
    def __init__(self, store: Store) -> None:
        self.records = self._programs = self._waiting = self._calls = self._input = self._output = 0
        self.update(store)

    def update(self, store: Store) -> None:
        records, programs = store.db.execute(_PROGRAMS, (self.records,)).fetchone()
        calls, read, written = store.db.execute(_EXCHANGES, (self._calls,)).fetchone()
        self._waiting = store.db.execute("SELECT count(*) FROM queue").fetchone()[0]
        self.records += records
        self._programs += programs
        self._calls += calls
        self._input += int(read)
        self._output += int(written)

    def to_json(self) -> dict[str, Any]:
        return {
            "candidatesCount": self._programs,
            "evaluatedCandidatesCount": self._programs - self._waiting,
            "inputTokenCount": str(self._input),
            "outputTokenCount": str(self._output),
            "unusableRepliesCount": self.records - self._programs,
        }
