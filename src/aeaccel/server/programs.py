"""An experiment's programs as clients meet them: added, leased, scored and listed."""

from __future__ import annotations

import hmac
import json
import logging
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from pydantic_core import from_json

from aeaccel.errors import Outcome, RunError
from aeaccel.ledger import Ledger
from aeaccel.program.blocks import Program
from aeaccel.records import Record
from aeaccel.server.errors import FailedPrecondition, InvalidArgument, NotFound
from aeaccel.server.listing import COMPLETED, Listing, Query, waiting_state
from aeaccel.server.messages import Insight, Insights, NewProgram, Reported, Submission
from aeaccel.server.paging import Page
from aeaccel.server.reading import echo, read_evaluation
from aeaccel.store.best import write_best
from aeaccel.store.store import SEED_ID, Lease, Store
from aeaccel.task.evaluation import Evaluation

CLIENT = "client"
MAX_LEASES = 3
"""A program that breaks every evaluator must not go round for ever."""

# Results as clients gave them, with their order, blanks and repeated labels. Only the server reads it.
_SCHEMA = "CREATE TABLE IF NOT EXISTS reported (program INTEGER PRIMARY KEY, shown TEXT NOT NULL)"
_PROGRAM = (
    "SELECT created, parents, description, notes, files, shown, token, expires FROM programs "
    "LEFT JOIN reported ON reported.program = id LEFT JOIN queue ON queue.program = id WHERE id = ?"
)


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def program_name(experiment: str, id: int) -> str:
    """Google's command knows a program by the last part alone, so that part holds the experiment's id."""
    return f"{experiment}/alphaEvolvePrograms/{experiment.rpartition('/')[2]}-{id}"


class Programs:
    """Where a method takes `experiment`, it is the name that the client used, and answers go by it."""

    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self.store, self._clock = store, clock
        store.db.execute(_SCHEMA)
        self._size_penalty: float = store.fact("settings")["size_penalty"]
        self.metric: str = store.fact("task")["metric"]
        seed = store.record(SEED_ID)
        self.described: Mapping[str, Mapping[str, str]] = seed.notes["files"] if seed else {}
        """The language and description of each of the seed's files."""
        self._listing = Listing(store)
        self._leases: Counter[int] = Counter()
        self._published: Record | None = None

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.store, self._size_penalty, self._clock)

    @cached_property
    def best(self) -> Record | None:
        return next(iter(self.store.top(1)), None)

    def add(self, program: Program, message: NewProgram) -> int:
        """The first program is the seed, which may come without a score and wait for one."""
        id, reported = self.ledger.stored, message.evaluation
        if not reported and id != SEED_ID:
            raise InvalidArgument("evaluation: only the seed program may come without one")
        keep = {"program_language", "description"}
        files = {
            f.path: f.model_dump(by_alias=True, exclude_none=True, include=keep)
            for f in message.content.files
        }
        if id == SEED_ID:
            self.described = files
        proposer, description = "seed" if id == SEED_ID else CLIENT, message.content.description
        self.ledger.add(Record(id, program, Evaluation(), proposer, (), 0, description, {"files": files}))
        if reported:
            self._finish(self.store.seize(id, 0), reported)
        return id

    def acquire(self, count: int, seconds: float) -> list[Lease]:
        leases: list[Lease] = []
        while len(leases) < count and (lease := self.store.acquire(seconds)):
            self._leases[lease.program] += 1
            if self._leases[lease.program] <= MAX_LEASES:
                leases.append(lease)
            else:
                cause = Insight(label="error", text=f"its lease expired {MAX_LEASES} times with no result")
                self._finish(lease, Reported(insights=Insights(insights=[cause])), Outcome.TIMED_OUT)
        return leases

    def submit(self, submission: Submission) -> None:
        id = self.find(submission.program)
        held = self.store.db.execute("SELECT token, expires FROM queue WHERE program = ?", (id,)).fetchone()
        if not held or not held["token"]:
            raise FailedPrecondition(f"{submission.program} is not under evaluation")
        if not hmac.compare_digest(held["token"].encode(), submission.lock_token.encode()):
            raise FailedPrecondition("the lock token is wrong, or has expired and the program has a new one")
        if held["expires"] <= time.time():
            raise FailedPrecondition(
                "the lock token has expired. For slow evaluators, raise the server's --lease."
            )
        self._finish(Lease(id, held["token"]), submission.evaluation)

    def find(self, name: str) -> int:
        found = re.fullmatch(r"(\w+)-([0-9]{1,15})", name.rpartition("/")[2])
        query = "SELECT 1 FROM programs WHERE id = ? AND files IS NOT NULL"
        if (
            found
            and found[1] == self.store.folder.name
            and self.store.db.execute(query, (found[2],)).fetchone()
        ):
            return int(found[2])
        raise NotFound(f"this experiment has no program {name}")

    def show(self, experiment: str, id: int) -> dict[str, Any]:
        created, parents, description, notes, files, shown, token, expires = self.store.db.execute(
            _PROGRAM, (id,)
        ).fetchone()
        said = from_json(notes).get("files", self.described)
        texts = self.store.files(files).items()
        program = {
            "name": program_name(experiment, id),
            "createTime": timestamp(created),
            "state": COMPLETED if expires is None else waiting_state(id, token),
            "parentPrograms": [program_name(experiment, parent) for parent in from_json(parents)],
            "content": {
                "description": description[:1000],
                "files": [{"path": path, "content": text, **said.get(path, {})} for path, text in texts],
            },
        }
        return program | {"evaluation": from_json(shown)} if expires is None else program

    def page(self, experiment: str, parameters: Mapping[str, str]) -> bytes:
        filter = " OR ".join(parameters[key] for key in ("stateFilter", "filter") if parameters.get(key))
        query = Query.read(filter, parameters.get("orderBy", ""))
        page = Page.read(parameters, f"{self.store.folder.name} {query}", width=3)
        moment, after = (page.place[:2], page.place[2]) if page.place else (self._listing.moment(), None)
        ids = self._listing.select(query, moment, after, page.size + 1)
        with self.store.db as db:
            db.execute("BEGIN")  # Or each query would take and drop the file's lock.
            return page.fill("alphaEvolvePrograms", ids, lambda id: self.show(experiment, id), moment)

    def result(self) -> dict[str, Any]:
        """The `result` fact. There are no held-out cases, so the best on the clients' scores wins."""
        warning = None if self.best else "No program was correct."
        return {"winner": self.best and self.best.id, "split": "train", "baselines": {}, "warning": warning}

    def publish(self) -> None:
        """Bring `best/` up to date. Clients use the API, so a failure here stops nothing."""
        if self.best is not self._published:
            self._published = self.best
            try:
                write_best(self.store, self.best, None)
            except RunError as error:
                logging.getLogger("aeaccel").warning("%s", error)

    def _finish(self, lease: Lease, reported: Reported, outcome: Outcome | None = None) -> None:
        seed, best = lease.program == SEED_ID, self.best
        if seed and reported.scores.scores:
            self.metric = reported.scores.scores[0].metric
            self.store.set_facts({"task": self.store.fact("task") | {"metric": self.metric}})
        evaluation = read_evaluation(reported, self.metric, seed=seed)
        if outcome and not seed:
            evaluation = Evaluation.failure(outcome, evaluation.cause)
        with self.store.db as db:  # One commit takes both rows, so neither exists without the other.
            db.execute("REPLACE INTO reported VALUES (?, ?)", (lease.program, json.dumps(echo(reported))))
            record = self.ledger.submit(lease, evaluation)
        self._listing.catch_up()
        del self._leases[lease.program]
        if record and record.evaluation.score is not None:
            self.best = max(best or record, record, key=lambda r: r.rank(self._size_penalty))
