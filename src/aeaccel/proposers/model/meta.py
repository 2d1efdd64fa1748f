"""Meta-prompt evolution (the paper's section 2.2): advice that the model writes for its later prompts.

The advice is a population of its own. A piece is fit if the programs written under it beat their parents.
"""

from __future__ import annotations

import random
import re
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass

from aeaccel.errors import Exhausted
from aeaccel.models.ensemble import Ensemble
from aeaccel.proposers.model.excerpts import line
from aeaccel.proposers.model.prompts import Prompts, failures, render
from aeaccel.proposers.protocol import Context
from aeaccel.records import Record, Sample

POPULATION = 6
MAX_ADVICE = 500

_STATE = "model.advice"
_ADVICE = re.compile(r"<advice>([^<]*(?:<(?!/?advice>)[^<]*)*)</advice>")


@dataclass(frozen=True)
class Advice:
    id: int
    text: str


NO_ADVICE = Advice(0, "")
"""Always in the population, so that advice has to beat saying nothing."""


class MetaPrompts:
    def __init__(self, context: Context, prompts: Prompts, ensemble: Ensemble) -> None:
        self._context, self._prompts, self._ensemble = context, prompts, ensemble
        self._interval = context.settings.prompt.meta_interval
        state = context.load(_STATE) or {"asked_at": 0, "advice": []}
        self._asked_at: int = state["asked_at"]
        self._written = [Advice(*piece) for piece in state["advice"]]
        self._programs = 0
        self._uses: Counter[int] = Counter()
        self._wins: Counter[int] = Counter()
        self._gains: deque[tuple[str, float]] = deque(maxlen=6)

    def observe(self, record: Record) -> None:
        if "advice" not in record.notes:
            return
        self._programs += 1
        self._uses[record.notes["advice"]] += 1
        if record.gain > 0:
            self._wins[record.notes["advice"]] += 1
            self._gains.append((record.description, record.gain))

    def choose(self, rng: random.Random) -> Advice:
        """Thompson sampling on the chance that a child beats its parent."""
        if not self._interval or not self._written:
            return NO_ADVICE
        return max([NO_ADVICE, *self._written], key=lambda advice: rng.betavariate(*self._belief(advice)))

    async def evolve(self, sample: Sample, rng: random.Random) -> None:
        """If it is time, ask for a new piece. It takes the place of the least fit."""
        if not self._interval or self._programs < self._asked_at + self._interval:
            return
        self._asked_at = number = self._programs
        prompt = render(
            "meta",
            **self._prompts.current(sample.parent),
            population=[(a.text, self._wins[a.id], self._uses[a.id]) for a in (NO_ADVICE, *self._written)],
            gains=self._gains,
            failures=failures(sample),
        )
        with suppress(Exhausted):
            exchange = await self._ensemble.ask("meta", self._prompts.problem, prompt, rng)
            self._context.record(exchange)
            if exchange.status == "complete" and (found := _ADVICE.findall(exchange.reply)):
                self._admit(Advice(number, line(found[-1], MAX_ADVICE)))
        pieces = [[advice.id, advice.text] for advice in self._written]
        self._context.save(_STATE, {"asked_at": self._asked_at, "advice": pieces})

    def _admit(self, advice: Advice) -> None:
        if advice.text in {known.text for known in (NO_ADVICE, *self._written)}:
            return
        if len(self._written) >= POPULATION:
            self._written.remove(min(self._written, key=self._fitness))
        self._written.append(advice)

    def _belief(self, advice: Advice) -> tuple[int, int]:
        return 1 + self._wins[advice.id], 1 + self._uses[advice.id] - self._wins[advice.id]

    def _fitness(self, advice: Advice) -> float:
        wins, losses = self._belief(advice)
        return wins / (wins + losses)
