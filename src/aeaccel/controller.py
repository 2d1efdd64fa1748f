"""The loop of the paper's Figure 2: sample, propose, drop duplicates, queue, lease, evaluate, store."""

from __future__ import annotations

import asyncio
import math
import random
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

from aeaccel.errors import CandidateError, Exhausted
from aeaccel.ledger import Ledger
from aeaccel.population.population import Population
from aeaccel.program.blocks import Program
from aeaccel.proposers.bandit import MODEL, Bandit
from aeaccel.proposers.context import RunContext
from aeaccel.proposers.protocol import Proposal, Proposer
from aeaccel.records import Progress, Record, Sample
from aeaccel.store.store import SEED_ID
from aeaccel.task.evaluation import Evaluation

REPLAY_BATCH = 100
UNSCORED = -1e12
"""The score with which a seed program that came without one breeds."""


class Evaluators(Protocol):
    """Whoever leases the ledger's waiting programs and submits their results."""

    @property
    def concurrency(self) -> int:
        """The most proposals under way at once."""

    @property
    def capacity(self) -> int:
        """The most programs that are being proposed, queued or leased."""

    @property
    def patience(self) -> int | None:
        """If set, replies with no program are outside `max_programs`, but so many in a row end the run."""

    def take_up(self, group: asyncio.TaskGroup) -> None:
        """Begin on as many waiting programs as there is room for. It is called after every change."""


class Controller:
    """Starts from whatever the store holds, so a resume is an ordinary start."""

    def __init__(
        self, context: RunContext, ledger: Ledger, proposers: Mapping[str, Proposer], evaluators: Evaluators
    ) -> None:
        self._context, self._settings, self._ledger = context, context.settings, ledger
        self._proposers, self._evaluators = proposers, evaluators
        self._bandit = Bandit(proposers, self._settings.model_share)
        self._population = Population(self._settings)
        self._rng = random.Random(f"{self._settings.seed}:{ledger.stored}")
        self._proposing = 0
        self._duds: list[str] = []
        """Why each reply since the last usable one held no program."""
        self._unbilled: dict[str, float] = {}
        self._retired = ""

    async def catch_up(self) -> None:
        """Replay the stored results, and from then on hear of new ones. It comes before `search`."""
        seen = 0
        while batch := list(self._ledger.store.finished(seen, REPLAY_BATCH)):
            for record in batch:
                if record.proposer in self._proposers:
                    self._bandit.charge(record.proposer, record.cost)
                self._absorb(record)
            seen += len(batch)
            await asyncio.sleep(0)  # A server has other experiments to answer for.
        self._ledger.listener = self._absorb

    async def search(self) -> str:
        """Run until a budget is spent, and say which."""
        left = self._context.seconds_left()
        try:
            async with (
                asyncio.timeout(None if math.isinf(left) else left) as deadline,
                asyncio.TaskGroup() as group,
            ):
                await self._dispatch(group)
        except TimeoutError:
            if not deadline.expired():
                raise
        return self._spent() or self._retired or "the proposers found nothing new"

    def progress(self, phase: str) -> Progress:
        context, outcomes = self._context, dict(self._ledger.outcomes)
        return Progress(phase, outcomes, context.seconds(), context.tokens, self._population.best)

    async def _dispatch(self, group: asyncio.TaskGroup) -> None:
        ledger = self._ledger
        while self._context.seconds_left() > 0:
            ledger.changed.clear()
            self._evaluators.take_up(group)
            while self._has_room() and (name := self._bandit.choose(model_only=not self._population.best)):
                self._proposing += 1
                group.create_task(self._propose(name))
            if not self._proposing and not ledger.waiting:
                return
            await ledger.changed.wait()
        await asyncio.Future()  # Out of time: the deadline cancels what is in flight.

    def _has_room(self) -> bool:
        pending = self._proposing + len(self._ledger.waiting)
        return (
            self._proposing < self._evaluators.concurrency
            and pending < min(self._evaluators.capacity, self._programs_left())
            and SEED_ID not in self._ledger.waiting
            and not self._spent()
        )

    def _programs_left(self) -> float:
        free = self._ledger.duds if self._evaluators.patience else 0
        return (self._settings.max_programs or math.inf) - self._ledger.outcomes.total() + free

    def _spent(self) -> str | None:
        if self._programs_left() <= 0:
            return "max_programs reached"
        if len(self._duds) >= (self._evaluators.patience or math.inf):
            return f"{len(self._duds)} replies in a row held no usable program; of the last, {self._duds[-1]}"
        return self._context.spent()

    async def _propose(self, name: str) -> None:
        rng = random.Random(self._rng.getrandbits(64))
        sample = self._population.sample(rng, repair=name == MODEL)
        try:
            proposal = await _ask(self._proposers[name], sample, rng)
        except Exhausted as reason:
            self._bandit.retire(name)
            self._retired = str(reason)
        else:
            # No await from here on: a reply is committed in the step in which it arrived.
            stored = self._enqueue(name, sample, proposal)
            if name in self._bandit.arms:
                self._bandit.settle(name, proposal.cost, fruitful=stored)
        self._proposing -= 1
        self._ledger.changed.set()

    def _enqueue(self, name: str, sample: Sample, proposal: Proposal) -> bool:
        program, description = proposal.program, proposal.description
        if program and program.skeleton != sample.parent.source.skeleton:
            program, description = None, "it changes code outside the EVOLVE blocks"
        elif program and (twin := self._ledger.store.find(program)) is not None:
            program, description = None, f"it repeats program {twin}"
        cost = proposal.cost + self._unbilled.pop(name, 0)
        if not program and not proposal.exchange:
            self._unbilled[name] = cost
            return False
        parents = (sample.parent.id, *proposal.other_parents)
        record = Record(
            self._ledger.stored,
            program,
            Evaluation(),
            name,
            parents,
            sample.island,
            description,
            proposal.notes,
            cost,
        )
        self._ledger.add(record, proposal.exchange)
        self._duds.append(description)
        if program:
            self._duds.clear()
        if proposal.exchange:
            self._context.tokens += proposal.exchange.input_tokens + proposal.exchange.output_tokens
        return True

    def _absorb(self, record: Record) -> None:
        if record.id == SEED_ID and record.evaluation.ok and record.evaluation.score is None:
            record = replace(record, evaluation=replace(record.evaluation, stages=(UNSCORED,)))
        # A program that a client added has no parent, and can breed only if its blocks match the seed's.
        if record.parents or _layout(record.source) == _layout(self._context.task.program):
            self._population.add(record)
        self._bandit.reward(record)
        for proposer in self._proposers.values():
            proposer.observe(record)


def _layout(program: Program) -> list[str]:
    return [block.path for block in program.blocks]


async def _ask(proposer: Proposer, sample: Sample, rng: random.Random) -> Proposal:
    try:
        return await proposer.propose(sample, rng) or Proposal(None)
    except CandidateError as error:  # Its inner job died, which costs that attempt alone.
        return Proposal(None, str(error), cost=10)
    except RecursionError:
        return Proposal(None, "the program is nested too deeply to change", cost=10)
