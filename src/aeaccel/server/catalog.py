"""All that one server holds: its sessions, and an experiment for each run folder."""

from __future__ import annotations

import logging
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Any

from aeaccel.errors import InputError, RunError
from aeaccel.server.errors import FailedPrecondition, NotFound, PermissionDenied, ResourceExhausted
from aeaccel.server.experiment import PAUSED, RUNNING, Experiment
from aeaccel.server.messages import Config
from aeaccel.server.policy import Policy
from aeaccel.server.reporter import Reporter
from aeaccel.store.store import SERVED, Store

MAX_ACTIVE = 30
"""Running experiments in one project and location."""
KEPT_OPEN = 8
"""Runs that stay open, with their lists in memory, though they are not running."""
DEFAULT_ENGINE = "alpha-evolve-experiment-engine"

_SCHEMA = "CREATE TABLE IF NOT EXISTS sessions (id INTEGER PRIMARY KEY, engine TEXT NOT NULL, title TEXT)"

log = logging.getLogger("aeaccel")


class Catalog:
    def __init__(self, folder: Path, policy: Policy, db: sqlite3.Connection) -> None:
        self._folder, self._policy, self._db = folder, policy, db
        self._experiments: dict[str, Experiment] = {}
        self._reporter = Reporter(folder)
        self._last_id = db.execute("SELECT coalesce(max(id), 0) FROM sessions").fetchone()[0]

    @classmethod
    @asynccontextmanager
    async def open(cls, folder: Path, policy: Policy) -> AsyncIterator[Catalog]:
        """Experiments that were running go on. On leaving they keep that state, for the next server."""
        with closing(sqlite3.connect(folder / "sessions.db")) as db:
            db.execute(_SCHEMA)
            catalog = cls(folder, policy, db)
            try:
                for run in sorted(folder.glob("*/run.db")):
                    if run.parent.name.isdecimal():
                        catalog._take_up(run.parent)
                yield catalog
            finally:
                for experiment in list(catalog._experiments.values()):
                    await experiment.halt(RUNNING, "the server stopped; it goes on when that starts again")
                    experiment.close()
                catalog.tidy()
                catalog._reporter.close()

    def new_session(self, engine: str, title: str | None) -> dict[str, Any]:
        id = self._new_id()
        with self._db:
            self._db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (id, engine, title))
        return _session(id, engine, title)

    def sessions(self, engine: str) -> dict[int, dict[str, Any]]:
        return {
            row[0]: _session(*row)
            for row in self._db.execute("SELECT * FROM sessions WHERE engine = ?", (engine,))
        }

    def session(self, engine: str, id: str) -> dict[str, Any]:
        row = self._db.execute("SELECT * FROM sessions WHERE id = ?", (id,)).fetchone()
        if not row:
            raise NotFound(
                f"this server has no session {id}. With `ae`, run: ae config --session '[create new]'"
            )
        if row[1] != engine:
            raise PermissionDenied(f"session {id} belongs to another project, location or engine")
        return _session(*row)

    def engines(self, collection: str) -> dict[int, dict[str, Any]]:
        """Any name serves as an engine, so these are the default and those that have been used."""
        used = self._db.execute("SELECT engine, min(id) FROM sessions GROUP BY engine").fetchall()
        first = dict(used) | {f"{collection}/engines/{DEFAULT_ENGINE}": 0}
        return {id: {"name": name} for name, id in first.items() if name.startswith(f"{collection}/")}

    def new_experiment(self, session: str, config: Config) -> Experiment:
        self._policy.admit(config, location=session.split("/")[3])
        experiment = Experiment.create(self._folder / str(self._new_id()), session, config, self._policy)
        self._experiments[experiment.folder.name] = experiment
        return experiment

    def experiments(self, session: str) -> dict[int, Experiment]:
        return {int(id): found for id, found in self._experiments.items() if found.session == session}

    def experiment(self, name: str) -> Experiment:
        """The session in the name does not count: Google's command puts its current one there."""
        experiment = self._experiments.get(name.rpartition("/")[2])
        if not experiment:
            raise NotFound(f"there is no experiment {name}")
        if _place(experiment.name) != _place(name):
            raise PermissionDenied("this experiment belongs to another project or location")
        return experiment

    def run(self, experiment: Experiment, max_programs: int | None = None) -> None:
        place = _place(experiment.name)
        if (
            sum(e.state == RUNNING and _place(e.name) == place for e in self._experiments.values())
            >= MAX_ACTIVE
        ):
            raise ResourceExhausted(f"{MAX_ACTIVE} experiments are running in this project and location")
        try:
            experiment.run(max_programs)
        except InputError as error:
            raise FailedPrecondition(str(error)) from None

    async def delete(self, experiment: Experiment) -> None:
        experiment.check_delete()
        del self._experiments[experiment.folder.name]
        await experiment.delete()

    def tidy(self) -> None:
        """Ask for the reports that are due, and close the runs that have long been idle."""
        for id, experiment in self._experiments.items():
            if experiment.is_report_due:
                experiment.is_report_due = False
                self._reporter.ask(id)
        idle = [experiment for experiment in self._experiments.values() if experiment.is_closable]
        for experiment in sorted(idle, key=lambda experiment: experiment.used)[:-KEPT_OPEN]:
            experiment.close()

    def _take_up(self, run: Path) -> None:
        """One damaged run must not keep the others from being served."""
        try:
            with Store.open(run) as store:
                if not store.fact(SERVED):
                    return
                experiment = Experiment(store, self._policy)
            if experiment.state == RUNNING:
                experiment.programs  # noqa: B018 - opens it, which shows any damage
        except (InputError, RunError) as error:
            log.warning("Skipped: %s", error)
            return
        self._experiments[run.name], self._last_id = experiment, max(self._last_id, int(run.name))
        if experiment.state == RUNNING:
            try:
                experiment.run()
            except InputError as error:
                experiment.enter(PAUSED, str(error))

    def _new_id(self) -> int:
        """The time in milliseconds, so that an id is not used again after a deletion."""
        self._last_id = max(self._last_id + 1, time.time_ns() // 1_000_000)
        return int(self._last_id)


def _session(id: int, engine: str, title: str | None) -> dict[str, Any]:
    return {"name": f"{engine}/sessions/{id}"} | ({"displayName": title} if title else {})


def _place(name: str) -> list[str]:
    """The project and location."""
    return name.split("/")[:4]
