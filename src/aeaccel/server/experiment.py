"""One experiment: a run folder, and the states that it goes through."""

from __future__ import annotations

import asyncio
import logging
import math
import shutil
import sqlite3
import time
from contextlib import AsyncExitStack, ExitStack
from pathlib import Path
from typing import Any

from aeaccel.controller import Controller
from aeaccel.errors import InputError, RunError
from aeaccel.lifecycle import TICK_SECONDS, ungrouped
from aeaccel.models.secrets import redact
from aeaccel.proposers.context import RunContext
from aeaccel.report.writing import FILE as REPORT
from aeaccel.server.errors import FailedPrecondition, ResourceExhausted
from aeaccel.server.messages import Config, NewProgram, Submission
from aeaccel.server.policy import Policy
from aeaccel.server.programs import Programs, program_name, timestamp
from aeaccel.server.reading import read_program
from aeaccel.server.search import PATIENCE, build_controller, build_task
from aeaccel.server.stats import Stats
from aeaccel.store.store import SEED_ID, SERVED, Lease, Store

CREATED, RUNNING, PAUSED, COMPLETED, FAILED = "created", "running", "paused", "completed", "failed"
ENDED = COMPLETED, FAILED

log = logging.getLogger("aeaccel")


class Halt(Exception):
    """Ends a search from outside. Its arguments are the state to leave it in, and the reason."""


class Experiment:
    """No method awaits between reading the state and acting on it, so requests need no lock."""

    def __init__(self, store: Store, policy: Policy) -> None:
        self.folder, self._policy = store.folder, policy
        fixed = store.fact(SERVED)
        self.session: str = fixed["session"]
        self.name = f"{self.session}/alphaEvolveExperiments/{self.folder.name}"
        self.config, self._created = Config.model_validate(fixed["config"]), fixed["created"]
        self._facts = {key: store.fact(key) for key in ("state", "reason", "seconds", "ended")}
        self._max_time: float = store.fact("settings")["max_time"]
        self.is_report_due = self.state in ENDED and not (self.folder / REPORT).exists()
        self.used = self._submitted = 0.0
        self._opened = ExitStack()
        self._programs: Programs | None = None
        self._stats: Stats | None = None
        self._context: RunContext | None = None
        self._halt: asyncio.Future[Halt] | None = None
        self._sittings: set[asyncio.Task[None]] = set()

    @classmethod
    def create(cls, folder: Path, session: str, config: Config, policy: Policy) -> Experiment:
        facts = {
            SERVED: {"session": session, "config": config.to_json(), "created": time.time()},
            "task": {"name": config.title, "metric": "score", "origin": None, "marks": []},
            "settings": policy.settings_for(config, config.run_settings.max_duration).model_dump(mode="json"),
            "folder": str(folder.absolute()),
            "state": CREATED,
            "seconds": 0.0,
            "operations": [],
        }
        with Store.create(folder, facts, None) as store:
            return cls(store, policy)

    @property
    def state(self) -> str:
        return str(self._facts["state"])

    @property
    def programs(self) -> Programs:
        """Opens the run if it is closed."""
        self.used = time.monotonic()
        if not self._programs:
            with ExitStack() as stack:
                store = stack.enter_context(Store.open(self.folder, write=True, served=True))
                self._programs = Programs(store, self._seconds)
                self._opened = stack.pop_all()
        return self._programs

    @property
    def is_closable(self) -> bool:
        return bool(self._programs and not self._sittings)

    def close(self) -> None:
        self._opened.close()
        self._programs = self._stats = None

    def show(self) -> dict[str, Any]:
        stats, facts = self._counted(), self._facts
        shown = {
            "name": self.name,
            "createTime": timestamp(self._created),
            "endTime": facts["ended"] and timestamp(facts["ended"]),
            "state": self.state.upper(),
            "stateReason": facts["reason"],
            "config": self.config.to_json(),
            "initialAlphaEvolveProgram": stats.records and program_name(self.name, SEED_ID),
            "stats": stats.to_json(),
        }
        return {key: value for key, value in shown.items() if value}

    def add(self, message: NewProgram) -> int:
        self._require("take a program", CREATED, RUNNING, PAUSED, COMPLETED)
        program = read_program(message.content.files, self.config.program_language, self._policy.lenient)
        id = self.programs.add(program, message)
        self._after_result()
        return id

    def acquire(self, count: int) -> list[Lease]:
        """Nothing, and no error, unless it is running: Google's command retries errors for ever."""
        return self.programs.acquire(count, self._policy.lease) if self.state == RUNNING else []

    def submit(self, submission: Submission) -> None:
        """In any state: an evaluation that was paid for is kept."""
        self.programs.submit(submission)
        self._after_result()

    def check_start(self) -> None:
        self._require("start", CREATED)
        if not self._counted().records:
            raise FailedPrecondition("the experiment has no seed program; create one before the start")

    def check_resume(self) -> None:
        self._require("resume", PAUSED, COMPLETED)
        if self.programs.store.tokens() >= (self._policy.settings.max_tokens or math.inf):
            raise ResourceExhausted("the experiment has spent the server's quota of tokens, max_tokens")

    def run(self, max_programs: int | None = None) -> None:
        """Begin a sitting. A resume after `maxDuration` has passed gets as long again."""
        programs, config, max_time = self.programs, self.config.model_copy(deep=True), self._max_time
        config.run_settings.max_programs = max_programs or config.run_settings.max_programs
        if self.state != RUNNING and self._seconds() >= max_time:
            max_time = self._seconds() + config.run_settings.max_duration
        seed, stack = programs.store.record(SEED_ID), AsyncExitStack()
        assert seed
        settings = self._policy.settings_for(config, max_time)
        task = build_task(config, seed.source, programs.described, programs.metric)
        context = RunContext(task, settings, programs.store, None, stack)
        controller = build_controller(context, programs.ledger)
        fixed = programs.store.fact(SERVED) | {"config": config.to_json()}
        self.enter(RUNNING, None, {"settings": settings.model_dump(mode="json"), SERVED: fixed})
        self.config, self._max_time, self._context = config, max_time, context
        self._submitted, self._halt = time.monotonic(), asyncio.get_running_loop().create_future()
        sitting = asyncio.create_task(self._sit(controller, stack, self._halt))
        self._sittings.add(sitting)
        sitting.add_done_callback(self._sittings.discard)

    async def stop(self) -> None:
        self._require("stop", RUNNING)
        await self.halt(PAUSED, "a client stopped it")

    async def halt(self, state: str, reason: str | None) -> None:
        if self._halt and not self._halt.done():
            self._halt.set_result(Halt(state, reason))
        if self._sittings:
            await asyncio.wait(self._sittings)

    def check_delete(self) -> None:
        self._require("be deleted", CREATED, PAUSED, COMPLETED, FAILED)

    async def delete(self) -> None:
        await self.halt(self.state, None)
        self.close()
        # A half-removed folder must not pass for an experiment.
        await asyncio.to_thread(shutil.rmtree, self.folder.rename(self.folder.with_suffix(".deleted")))

    def enter(self, state: str, reason: str | None, more: dict[str, Any] | None = None) -> None:
        ended = time.time() if state in ENDED else None
        facts = {
            "state": state,
            "reason": reason and redact(reason),
            "ended": ended,
            "seconds": self._seconds(),
        }
        result = {"result": self.programs.result()} if state == COMPLETED else {}
        self.programs.store.set_facts(facts | result | (more or {}))
        self._facts |= facts
        self.is_report_due = state in ENDED
        log.info("Experiment %s: %s%s", self.folder.name, state, f" ({facts['reason']})" if reason else "")

    def _require(self, action: str, *states: str) -> None:
        if self.state not in states:
            allowed = " or ".join(states).upper()
            raise FailedPrecondition(
                f"the experiment is {self.state.upper()}; to {action} it must be {allowed}"
            )

    def _seconds(self) -> float:
        """The clock stands while the experiment does not run."""
        return self._context.seconds() if self._context else float(self._facts["seconds"])

    def _counted(self) -> Stats:
        if self._programs:
            self._stats = self._stats or Stats(self._programs.store)
            self._stats.update(self._programs.store)
        elif not self._stats:
            with Store.open(self.folder) as store:
                self._stats = Stats(store)
        return self._stats

    def _after_result(self) -> None:
        self._submitted, self.is_report_due = time.monotonic(), self.state in ENDED
        if self.state == COMPLETED:
            self.programs.store.set_facts({"result": self.programs.result()})
        if self.state != RUNNING:
            self.programs.publish()

    async def _sit(self, controller: Controller, stack: AsyncExitStack, halt: asyncio.Future[Halt]) -> None:
        async with stack:
            state, reason = await self._search(controller, halt)
            self.programs.ledger.listener = None
            try:
                self.enter(state, reason)
                self.programs.publish()
            except sqlite3.Error as error:  # The store still says running, so a restart takes it up.
                self._facts |= {"state": PAUSED, "reason": f"its store cannot be written: {error}"}
            self._context = None

    async def _search(self, controller: Controller, halt: asyncio.Future[Halt]) -> tuple[str, str | None]:
        """The state in which the sitting ends, and why."""
        try:
            with ungrouped():
                async with asyncio.TaskGroup() as group:
                    watcher = group.create_task(self._watch(halt))
                    await controller.catch_up()
                    reason = await controller.search()
                    watcher.cancel()
        except Halt as halted:
            return halted.args[0], halted.args[1]
        except (InputError, RunError, sqlite3.Error) as error:
            # FAILED is final, which a search that has got somewhere should not be for an outage.
            return PAUSED if self._has_proposed() else FAILED, str(error)
        except Exception as error:
            log.exception("Experiment %s failed", self.folder.name)
            return FAILED, f"{type(error).__name__}: {error}"
        barren = self.programs.ledger.duds >= PATIENCE and not self._has_proposed()
        return FAILED if barren else COMPLETED, reason

    def _has_proposed(self) -> bool:
        query = "SELECT 1 FROM programs WHERE files IS NOT NULL AND parents != '[]'"
        return bool(self.programs.store.db.execute(query).fetchone())

    async def _watch(self, halt: asyncio.Future[Halt]) -> None:
        idle = self.config.run_settings.idle_timeout or math.inf
        while (left := self._submitted + idle - time.monotonic()) > 0:
            await asyncio.wait([halt], timeout=min(left, TICK_SECONDS))
            if halt.done():
                raise halt.result()
            self.programs.store.set_facts({"seconds": self._seconds()})
            self.programs.publish()
        raise Halt(PAUSED, f"no evaluation came within the idleTimeout of {idle:g} s")
