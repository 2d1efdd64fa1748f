"""The truth about a run. Each method that writes commits before it returns."""

from __future__ import annotations

import hashlib
import json
import secrets
import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from aeaccel.errors import InputError, Outcome
from aeaccel.program.blocks import Program
from aeaccel.records import Exchange, Record
from aeaccel.store import database
from aeaccel.task.evaluation import Evaluation

SEED_ID = 0
LEASE_SECONDS = 60.0
SERVED = "experiment"
"""The fact that only a run of `aeaccel serve` has."""

_COUNTS = (
    "model",
    "purpose",
    "status",
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "seconds",
    "attempts",
)
_RECORDS = "SELECT * FROM programs LEFT JOIN results ON program = id"


@dataclass(frozen=True)
class Lease:
    """The right to submit one program's result, until it expires and another worker takes the program."""

    program: int
    token: str


class Store:
    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.folder = folder
        self.db = db
        self._text = lru_cache(maxsize=256)(lambda blob: self._blob(blob).decode(errors="surrogatepass"))

    @classmethod
    @contextmanager
    def open(cls, folder: str | Path, *, write: bool = False, served: bool = False) -> Iterator[Store]:
        """A writer is the only one, so leases left by a dead process are void.

        A `served` run is the exception: its leases are with clients, which outlive the server.
        """
        if write and not served:
            with cls.open(folder) as reader:
                if reader.fact(SERVED):
                    raise InputError(
                        f"{folder} is an experiment of `aeaccel serve`, and only its clients have the "
                        "evaluator. Serve the folder above it, and resume it from a client."
                    )
        with database.connect(Path(folder), write=write) as db:
            with db:
                db.execute(
                    "UPDATE queue SET token = NULL, expires = 0" if write and not served else "SELECT 1"
                )
            yield cls(Path(folder), db)

    @classmethod
    @contextmanager
    def create(cls, folder: Path, facts: Mapping[str, Any], seed: Program | None) -> Iterator[Store]:
        with database.connect(folder, write=True, create=True) as db:
            store = cls(folder, db)
            db.executemany("INSERT INTO facts VALUES (?, ?)", [(k, json.dumps(v)) for k, v in facts.items()])
            if seed:
                store.add(Record(SEED_ID, seed, Evaluation(), description="the seed program"))
            db.commit()
            yield store

    def fact(self, key: str) -> Any:
        row = self.db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def set_facts(self, facts: Mapping[str, Any]) -> None:
        with self.db:
            self.db.executemany(
                "REPLACE INTO facts VALUES (?, ?)", [(k, json.dumps(v)) for k, v in facts.items()]
            )

    def add(self, record: Record, exchange: Exchange | None = None) -> None:
        """Queue a program, together with the reply that made it. The record's evaluation is not read."""
        program = record.program
        with self.db:
            files = program and {path: self._put_text(text) for path, text in program.files.items()}
            self.db.execute(
                "INSERT INTO programs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    record.id,
                    time.time(),
                    record.proposer,
                    json.dumps(record.parents),
                    record.island,
                    record.description.encode(errors="replace").decode(),
                    json.dumps(dict(record.notes)),
                    record.cost,
                    files and json.dumps(files),
                    program and program.key,
                    exchange and self._put_exchange(exchange),
                ),
            )
            self.db.execute("INSERT INTO queue (program) VALUES (?)", (record.id,))

    def add_exchange(self, exchange: Exchange) -> None:
        with self.db:
            self._put_exchange(exchange)

    def acquire(self, seconds: float = LEASE_SECONDS) -> Lease | None:
        """Lease the oldest program that nobody holds."""
        row = self.db.execute("SELECT min(program) FROM queue WHERE expires <= ?", (time.time(),)).fetchone()
        return None if row[0] is None else self.seize(row[0], seconds)

    def seize(self, program: int, seconds: float = LEASE_SECONDS) -> Lease:
        """Lease a queued program, which voids any earlier token."""
        lease = Lease(program, secrets.token_hex(16))
        with self.db:
            self.db.execute(
                "UPDATE queue SET token = ?, expires = ? WHERE program = ?",
                (lease.token, time.time() + seconds, program),
            )
        return lease

    def heartbeat(self, leases: list[Lease], seconds: float = LEASE_SECONDS) -> None:
        rows = [(time.time() + seconds, lease.program, lease.token) for lease in leases]
        with self.db:
            self.db.executemany("UPDATE queue SET expires = ? WHERE program = ? AND token = ?", rows)

    def submit(
        self, lease: Lease, record: Record, artifacts: bytes | None, size_penalty: float, at: float
    ) -> bool:
        """Store a result. False, with nothing stored, if the lease has gone to another worker."""
        result = record.evaluation
        with self.db:
            ended = self.db.execute(
                "DELETE FROM queue WHERE program = ? AND token = ?", (record.id, lease.token)
            )
            if not ended.rowcount:
                return False
            self.db.execute(
                "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    record.id,
                    at,
                    result.outcome.value,
                    len(result.stages),
                    result.score,
                    None if result.score is None else record.rank(size_penalty)[1],
                    record.program and record.program.size,
                    record.gain,
                    record.advance,
                    artifacts and self._put(artifacts),
                    _dump(result),
                ),
            )
        return True

    def find(self, program: Program) -> int | None:
        """The id of an equal program."""
        row = self.db.execute("SELECT id FROM programs WHERE key = ?", (program.key,)).fetchone()
        return row[0] if row else None

    def record(self, id: int) -> Record | None:
        """A program that is still queued has an evaluation with no stages."""
        row = self.db.execute(f"{_RECORDS} WHERE id = ?", (id,)).fetchone()
        return self._record(row) if row else None

    def finished(self, after: int = 0, limit: int = -1) -> Iterator[Record]:
        """In order of arrival, less the first `after`."""
        query = (
            "SELECT * FROM results JOIN programs ON program = id WHERE arrival > ? ORDER BY arrival LIMIT ?"
        )
        return map(self._record, self.db.execute(query, (after, limit)))

    def queued(self) -> list[Record]:
        return [
            self._record(row)
            for row in self.db.execute(f"{_RECORDS} WHERE id IN (SELECT program FROM queue)")
        ]

    def top(self, count: int) -> list[Record]:
        """The best sound programs in the order of `Record.rank`, one to each score, all at one depth."""
        ranked = self.db.execute(
            "SELECT program, depth, score FROM results WHERE score IS NOT NULL "
            "ORDER BY depth DESC, fitness DESC, size, program"
        ).fetchall()
        chosen: dict[float, int] = {}
        for id, depth, score in ranked:
            if len(chosen) == count or depth < ranked[0]["depth"]:
                break
            chosen.setdefault(score, id)
        return [record for id in chosen.values() if (record := self.record(id))]

    def evaluation(self, id: int) -> Evaluation | None:
        row = self.db.execute("SELECT evaluation FROM results WHERE program = ?", (id,)).fetchone()
        return _load(row[0]) if row else None

    def artifacts(self, id: int) -> bytes | None:
        row = self.db.execute("SELECT artifacts FROM results WHERE program = ?", (id,)).fetchone()
        return self._blob(row[0]) if row and row[0] else None

    def inherited(self, record: Record) -> bytes | None:
        """The artifacts of its first parent."""
        return self.artifacts(record.parents[0]) if record.parents else None

    def exchange(self, program: int) -> Exchange | None:
        query = "SELECT * FROM exchanges WHERE id = (SELECT exchange FROM programs WHERE id = ?)"
        return next(map(self._exchange, self.db.execute(query, (program,))), None)

    def exchanges(self) -> Iterator[Exchange]:
        return map(self._exchange, self.db.execute("SELECT * FROM exchanges ORDER BY id"))

    def tokens(self) -> int:
        return int(self.db.execute("SELECT total(input_tokens + output_tokens) FROM exchanges").fetchone()[0])

    def held_out(self, split: str, key: bytes) -> Evaluation | None:
        query = "SELECT evaluation FROM held_out WHERE split = ? AND key = ?"
        row = self.db.execute(query, (split, key)).fetchone()
        return _load(row[0]) if row else None

    def add_held_out(self, split: str, key: bytes, evaluation: Evaluation) -> None:
        with self.db:
            self.db.execute("INSERT INTO held_out VALUES (?, ?, ?)", (split, key, _dump(evaluation)))

    def forget_held_out_failures(self) -> None:
        """When the seed fails too, the fault may be the evaluator's, and a resume should try again."""
        with self.db:
            self.db.execute("DELETE FROM held_out WHERE json_extract(evaluation, '$.outcome') != 'ok'")

    def files(self, column: str) -> dict[str, str]:
        """The texts that a program's `files` column stands for."""
        return {path: self._text(blob) for path, blob in json.loads(column).items()}

    def _record(self, row: sqlite3.Row) -> Record:
        files = row["files"] and self.files(row["files"])
        return Record(
            id=row["id"],
            program=Program.parse(files, strict=False) if files else None,
            evaluation=_load(row["evaluation"]) if row["evaluation"] else Evaluation(),
            proposer=row["proposer"],
            parents=tuple(json.loads(row["parents"])),
            island=row["island"],
            description=row["description"],
            notes=json.loads(row["notes"]),
            cost=row["cost"],
            gain=row["gain"] or 0.0,
            advance=row["advance"] or 0.0,
        )

    def _exchange(self, row: sqlite3.Row) -> Exchange:
        prompt, reply, detail = json.loads(zlib.decompress(row["texts"]))
        counts = {name: row[name] for name in _COUNTS}
        return Exchange(prefix=self._text(row["prefix"]), prompt=prompt, reply=reply, detail=detail, **counts)

    def _put_exchange(self, exchange: Exchange) -> int | None:
        texts = zlib.compress(json.dumps([exchange.prompt, exchange.reply, exchange.detail]).encode(), 1)
        values = (*(getattr(exchange, name) for name in _COUNTS), self._put_text(exchange.prefix), texts)
        return self.db.execute(
            "INSERT INTO exchanges VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values
        ).lastrowid

    def _put_text(self, text: str) -> int | None:
        return self._put(text.encode(errors="surrogatepass"))

    def _put(self, data: bytes) -> int | None:
        digest = hashlib.blake2b(data, digest_size=16).digest()
        if row := self.db.execute("SELECT id FROM blobs WHERE digest = ?", (digest,)).fetchone():
            return int(row[0])
        return self.db.execute(
            "INSERT INTO blobs VALUES (NULL, ?, ?)", (digest, zlib.compress(data, 1))
        ).lastrowid

    def _blob(self, id: int) -> bytes:
        return zlib.decompress(self.db.execute("SELECT data FROM blobs WHERE id = ?", (id,)).fetchone()[0])


def _dump(evaluation: Evaluation) -> str:
    return json.dumps({name: value for name, value in vars(evaluation).items() if name != "artifacts"})


def _load(text: str) -> Evaluation:
    values = json.loads(text)
    kinds = {"outcome": Outcome, "cases": tuple, "stages": tuple}
    return Evaluation(**{**values, **{name: kind(values[name]) for name, kind in kinds.items()}})
