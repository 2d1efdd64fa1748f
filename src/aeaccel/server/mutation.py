"""Syntax mutation where no candidate may run: a term's weight is drawn, not fitted."""

from __future__ import annotations

import asyncio
import random
import time

from aeaccel.proposers.protocol import Context, Proposal
from aeaccel.proposers.source import number, splice
from aeaccel.proposers.syntax.draft import Draft
from aeaccel.proposers.syntax.moves import MOVES
from aeaccel.proposers.syntax.plans import PLANS
from aeaccel.proposers.syntax.proposer import ATTEMPTS, Syntax
from aeaccel.proposers.syntax.trees import literal
from aeaccel.records import Record, Sample

LEAPS = 20
TURN_SECONDS = 0.03
SHARES = {name: share for name, (_, share) in MOVES.items()} | {
    "nudge": 2.0,  # It stands in for constant fitting.
    "reweigh": 1.0,
    "inlay": 0.5,
    "add": 0.5,
}


class UnfittedSyntax(Syntax):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._spent = 0.0
        """Seconds, in this turn of the loop."""

    async def propose(self, sample: Sample, rng: random.Random) -> Proposal | None:
        """Requests get their turn between a large program's mutations, rather than after all of them."""
        while self._spent > TURN_SECONDS:
            await asyncio.sleep(0)
        if not self._spent:
            asyncio.get_running_loop().call_soon(setattr, self, "_spent", 0.0)
        began = time.perf_counter()
        proposal = self._child(sample, rng)
        self._spent += time.perf_counter() - began
        return proposal

    def _child(self, sample: Sample, rng: random.Random) -> Proposal | None:
        parent = sample.parent
        donor = rng.choice(sample.inspirations) if sample.inspirations else None
        draft = Draft(parent.source, donor, (), self._memory, rng)
        odds = [share * self._moves.rate(name) for name, share in SHARES.items()]
        for name in rng.choices(list(SHARES), odds, k=ATTEMPTS):
            if proposal := (self._mutate if name in MOVES else self._guess)(name, draft, parent):
                return proposal
        return self._leap(draft)

    def _leap(self, draft: Draft) -> Proposal | None:
        """A small program soon runs out of near neighbours, so a literal takes ever longer steps."""
        sites = [(site, old) for site in draft.expressions if (old := number(site.node)) is not None]
        for power in range(LEAPS if sites else 0):
            site, old = draft.rng.choice(sites)
            step = draft.rng.gauss(0, 2**power)
            new = old + round(step) if isinstance(old, int) else float(f"{old + step:.6g}")
            child = splice(draft.program, [site.replaced(literal(new))])
            if self._is_fit_to_offer(child, draft.program):
                return Proposal(child, f"replace {old} with {new}")
        return None

    def _guess(self, name: str, draft: Draft, parent: Record) -> Proposal | None:
        """One of a plan's terms, with a step whose size ranges over a few powers of four."""
        if not (plan := PLANS[name][0](draft)):
            return None
        rng, weights = draft.rng, plan.origins
        graft = plan.grafts[at := rng.randrange(len(weights))]
        weights[at] = float(f"{graft.origin + graft.scale * rng.gauss(0, 1) * 4 ** rng.gauss(-1, 1):.3g}")
        child = plan.child(weights)
        if not self._is_fit_to_offer(child, parent.source):
            return None
        description = f"{'reweigh' if graft.origin else 'add'} {graft.term.text}"
        return Proposal(child, description, notes={"move": name, "to_beat": self._fitness(parent)})
