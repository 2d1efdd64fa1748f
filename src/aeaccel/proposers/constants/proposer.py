"""Deciding how much fitting a parent gets, and carrying a search on from one job to the next."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, replace
from typing import Any

from aeaccel.errors import CandidateError
from aeaccel.proposers.constants.axes import MAX_AXES
from aeaccel.proposers.constants.fit import Fit, Search, fit
from aeaccel.proposers.constants.jitter import Jitter
from aeaccel.proposers.constants.literals import Template
from aeaccel.proposers.objective import FAILED, Allowance
from aeaccel.proposers.protocol import Context, Proposal, Proposer
from aeaccel.proposers.source import sources
from aeaccel.records import Record, Sample

FIRST_GENERATIONS, MAX_GENERATIONS = 8, 64
PATIENCE = 3
"""Jobs in a row without a gain that end a search."""
LEADERS = 3
LONG_SHOTS = 0.05
"""The chance that a parent behind the leaders is fitted all the same."""
SLOTS = 256
"""Structures share this many places in the store, which bounds the space that their covariances take."""


@dataclass(frozen=True)
class Progress:
    """How the fitting of one structure stands."""

    structure: str
    best: float
    batch: int
    generations: int = FIRST_GENERATIONS
    stalls: int = 0
    restarts: int = 0
    """Searches that have ended since the last gain."""
    search: Search | None = None

    def is_done(self, score: float, literals: int) -> bool:
        """For a parent with this score. A fresh search starts only from the best values known."""
        return self.restarts > 1 + literals // MAX_AXES or (self.search is None and score < self.best)

    def after(self, result: Fit, cases: int) -> Progress:
        if result.score > self.best:
            longer = min(MAX_GENERATIONS, 2 * self.generations)
            return Progress(self.structure, result.score, self.batch, longer, search=result.search)
        if result.cut_short:
            return replace(self, search=result.search)
        if result.search is None or self.stalls + 1 >= PATIENCE:
            return Progress(self.structure, self.best, self.batch, restarts=self.restarts + 1)
        # A stall may be the noise of small batches.
        return replace(self, batch=min(cases, 2 * self.batch), stalls=self.stalls + 1, search=result.search)


class Constants:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._busy: set[str] = set()
        self._leaders: list[tuple[int, float]] = []

    async def propose(self, sample: Sample, rng: random.Random) -> Proposal | None:
        parent = sample.parent
        template = Template.of(parent.source)
        structure, score = template.structure, parent.evaluation.score
        if score is None or not template.literals or structure in self._busy:
            return None
        allowance = Allowance.of(self._context, parent, rng.getrandbits(64))
        progress = self._load(structure)
        if progress is None or score > progress.best:
            progress = Progress(structure, score, math.ceil(allowance.cases / 8))
        if progress.is_done(score, len(template.literals)):
            return None
        if not self._is_promising(parent, progress) and rng.random() > LONG_SHOTS:
            return None
        self._busy.add(structure)
        try:
            plan = progress.search, progress.generations, progress.batch
            result = await self._context.work(fit, template, *plan, allowance, parent=parent)
        except CandidateError as error:
            self._save(replace(progress, search=None, restarts=progress.restarts + 1))
            return Proposal(None, error.message)
        finally:
            self._busy.discard(structure)
        self._save(progress.after(result, allowance.cases))
        changed = sum(new != old for new, old in zip(result.values, template.values, strict=True))
        if result.score == FAILED or not changed:
            return Proposal(None, "no better constants were found", cost=result.cost)
        description = f"fit {changed} of {len(template.literals)} constants"
        return Proposal(template.child(result.values), description, cost=result.cost + 1)

    def observe(self, record: Record) -> None:
        if record.evaluation.score is not None:
            standing = len(record.evaluation.stages), record.evaluation.score
            self._leaders = sorted({*self._leaders, standing})[-LEADERS:]

    def _is_promising(self, parent: Record, progress: Progress) -> bool:
        """A fit is dear. It goes to the leaders, and to code whose numbers nothing has fitted yet."""
        leads = (len(parent.evaluation.stages), progress.best) >= min(self._leaders, default=(0, FAILED))
        return leads or parent.proposer not in ("seed", "constants", "syntax")

    def _load(self, structure: str) -> Progress | None:
        saved: dict[str, Any] | None = self._context.load(_slot(structure))
        if not saved or saved["structure"] != structure:
            return None
        return Progress(**{**saved, "search": saved["search"] and Search(**saved["search"])})

    def _save(self, progress: Progress) -> None:
        search = progress.search and vars(progress.search)
        self._context.save(_slot(progress.structure), {**vars(progress), "search": search})


def _slot(structure: str) -> str:
    return f"constants.{int(structure, 16) % SLOTS}"


def build(context: Context) -> Proposer | None:
    """A block without literals counts too: other proposers may give its children some."""
    if not any(sources(context.task.program)):
        return None
    return Jitter() if context.task.resumes else Constants(context)
