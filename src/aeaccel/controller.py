"""The loop of the paper's Figure 2: sample, propose, drop duplicates, queue, lease, cascade, store."""

from __future__ import annotations

import asyncio
import math
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace

from aeaccel import plain
from aeaccel.errors import CandidateError, Exhausted, InputError, Outcome
from aeaccel.evaluation import cascade
from aeaccel.evaluation.pool import Pool
from aeaccel.population.cells import BUILT_IN
from aeaccel.population.population import Population
from aeaccel.program.blocks import Program
from aeaccel.proposers.bandit import MODEL, Bandit
from aeaccel.proposers.context import RunContext
from aeaccel.proposers.protocol import Proposal, Proposer
from aeaccel.proposers.registry import build_proposers
from aeaccel.records import Progress, Record, Sample
from aeaccel.store.store import SEED_ID, Lease, Store
from aeaccel.task.evaluation import Evaluation

MODEL_CONCURRENCY = 8
MAX_ARTIFACT_MB = 64


class Controller:
    """Starts from whatever the store holds, so a resume is an ordinary start."""

    def __init__(self, context: RunContext, store: Store, pool: Pool) -> None:
        settings = context.settings
        self._context, self._settings, self._store, self._pool = context, settings, store, pool
        self._proposers = build_proposers(context)
        self._grade = _grader(context)
        self._bandit = Bandit(self._proposers, settings.model_share)
        self._population = Population(settings)
        self._outcomes: Counter[str] = Counter()
        self._top = (0, -math.inf)
        for record in store.finished():
            if record.proposer in self._proposers:
                self._bandit.charge(record.proposer, record.cost)
            self._absorb(record)
        self._waiting = {record.id: record for record in store.queued()}
        self._stored = self._outcomes.total() + len(self._waiting)
        self._rng = random.Random(f"{settings.seed}:{self._stored}")
        self._proposing = 0
        self._unbilled: dict[str, float] = {}
        self._leases: list[Lease] = []
        self._changed = asyncio.Event()
        self._retired = ""
        # Without a model a proposal is instant, so each waits for a free worker and sees the latest results.
        # One worker and one proposal at a time make a run repeat.
        slow = MODEL in self._proposers
        self._concurrency = settings.concurrency or (
            MODEL_CONCURRENCY if slow and pool.size > 1 else pool.size
        )
        overlap = slow and max(self._concurrency, pool.size) > 1
        self._capacity = pool.size + (self._concurrency if overlap else 0)

    async def search(self) -> str:
        """Run until a budget is spent, and say which."""
        if SEED_ID in self._waiting and (lease := self._store.acquire()):
            await self._evaluate(lease)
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

    def heartbeat(self) -> None:
        self._store.heartbeat(self._leases)
        self._store.set_facts({"seconds": self._context.seconds()})

    def progress(self, phase: str) -> Progress:
        context = self._context
        return Progress(phase, dict(self._outcomes), context.seconds(), context.tokens, self._population.best)

    async def _dispatch(self, group: asyncio.TaskGroup) -> None:
        while self._context.seconds_left() > 0:
            self._changed.clear()
            while len(self._leases) < min(self._pool.size, len(self._waiting)) and (
                lease := self._store.acquire()
            ):
                self._leases.append(lease)
                group.create_task(self._evaluate(lease))
            while self._has_room() and (name := self._bandit.choose(model_only=not self._population.best)):
                self._proposing += 1
                group.create_task(self._propose(name))
            if not self._proposing and not self._waiting:
                return
            await self._changed.wait()
        await asyncio.Future()  # Out of time: the deadline cancels what is in flight.

    def _has_room(self) -> bool:
        return (
            self._proposing < self._concurrency
            and self._proposing + len(self._waiting) < self._capacity
            and self._stored + self._proposing < (self._settings.max_programs or math.inf)
            and not self._spent()
        )

    def _spent(self) -> str | None:
        if self._outcomes.total() >= (self._settings.max_programs or math.inf):
            return "max_programs reached"
        if self._context.tokens >= (self._settings.max_tokens or math.inf):
            return "max_tokens reached"
        return "max_time reached" if self._context.seconds_left() <= 0 else None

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
        self._changed.set()

    def _enqueue(self, name: str, sample: Sample, proposal: Proposal) -> bool:
        program, description = proposal.program, proposal.description
        if program and program.skeleton != sample.parent.source.skeleton:
            program, description = None, "it changes code outside the EVOLVE blocks"
        elif program and (twin := self._store.find(program)) is not None:
            program, description = None, f"it repeats program {twin}"
        cost = proposal.cost + self._unbilled.pop(name, 0)
        if not program and not proposal.exchange:
            self._unbilled[name] = cost
            return False
        parents = (sample.parent.id, *proposal.other_parents)
        record = Record(
            self._stored,
            program,
            Evaluation(),
            name,
            parents,
            sample.island,
            description,
            proposal.notes,
            cost,
        )
        self._store.add(record, proposal.exchange)
        self._stored += 1
        self._waiting[record.id] = record
        if proposal.exchange:
            self._context.tokens += proposal.exchange.input_tokens + proposal.exchange.output_tokens
        return True

    async def _evaluate(self, lease: Lease) -> None:
        record = self._waiting[lease.program]
        parent = self._store.evaluation(record.parents[0]) if record.parents else None
        evaluation, artifacts = _packed(await self._score(record, parent))
        if record.id == SEED_ID:
            self._check_seed(evaluation)
        record = replace(record, evaluation=evaluation)
        if evaluation.score is not None:
            depth, best = self._top
            gain = _rise(evaluation, len(parent.stages), parent.score) if parent else 0.0
            record = replace(record, gain=gain, advance=_rise(evaluation, depth, best))
        if self._store.submit(lease, record, artifacts, self._settings.size_penalty, self._context.seconds()):
            del self._waiting[record.id]
            self._absorb(record)
        self._leases = [held for held in self._leases if held is not lease]
        self._changed.set()

    async def _score(self, record: Record, parent: Evaluation | None) -> Evaluation:
        if not record.program:
            return Evaluation.failure(Outcome.INVALID, record.description)
        inherited = self._store.inherited(record)
        result = await cascade.evaluate(
            self._pool, self._context.task, record.program, "train", parent, inherited
        )
        if self._grade and result.ok and not self._spent():
            graded = await self._grade(record.program)
            # The evaluator's own scores win, so a model's opinion never displaces a measurement.
            scores, insights = {**graded.scores, **result.scores}, {**graded.insights, **result.insights}
            result = replace(result, scores=scores, insights=insights)
        return result

    def _check_seed(self, seed: Evaluation) -> None:
        if not seed.ok and not (seed.outcome is Outcome.INCORRECT and MODEL in self._proposers):
            cause = seed.insights.get("error", "the evaluator gave no cause")
            raise InputError(f"the seed program failed ({seed.outcome.value}): {cause}")
        known = [*BUILT_IN, *seed.features, *seed.scores]
        unknown = [name for name in self._settings.population.features or () if name not in known]
        if unknown and len(seed.stages) == len(self._context.task.stages):
            raise InputError(f"population.features: {unknown[0]!r} is none of {', '.join(known)}")

    def _absorb(self, record: Record) -> None:
        self._outcomes[record.evaluation.outcome.value] += 1
        if record.evaluation.score is not None:
            self._top = max(self._top, (len(record.evaluation.stages), record.evaluation.score))
        self._population.add(record)
        self._bandit.reward(record)
        for proposer in self._proposers.values():
            proposer.observe(record)


async def _ask(proposer: Proposer, sample: Sample, rng: random.Random) -> Proposal:
    try:
        return await proposer.propose(sample, rng) or Proposal(None)
    except CandidateError as error:  # Its inner job died, which costs that attempt alone.
        return Proposal(None, str(error), cost=10)


def _rise(evaluation: Evaluation, depth: int, score: float | None) -> float:
    """Scores compare only at one depth of the cascade."""
    if evaluation.score is None or score is None or len(evaluation.stages) != depth:
        return 0.0
    return max(0.0, evaluation.score - score)


def _packed(evaluation: Evaluation) -> tuple[Evaluation, bytes | None]:
    """The evaluation as it is kept: no key in its insights, and its artifacts apart."""
    artifacts = plain.dumps(evaluation.artifacts) if evaluation.artifacts else None
    if artifacts and len(artifacts) > MAX_ARTIFACT_MB << 20:
        return Evaluation.failure(
            Outcome.INVALID, f"its artifacts pass the limit of {MAX_ARTIFACT_MB} MB"
        ), None
    return replace(evaluation.redacted(), artifacts={}), artifacts


def _grader(context: RunContext) -> Callable[[Program], Awaitable[Evaluation]] | None:
    if not context.settings.models:
        return None
    from aeaccel.proposers.model.grader import build_grader

    return build_grader(context)
