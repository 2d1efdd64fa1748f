"""Evolving structures with no model. A program is a plan: the genes of each site that it rebuilds."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Iterator, Mapping

from aeaccel import Context, Outcome, Program, Proposal, Record, Sample
from aeaccel_rtl.rewrite.find import find_sites
from aeaccel_rtl.rewrite.site import Genes, Site
from aeaccel_rtl.search.cascade import Cascade

Plan = Mapping[str, Genes]
"""By the sites' key."""

_ALONE, _TOGETHER = 24, 6
_TRIES = 8


class StructureProposer:
    def __init__(self, context: Context) -> None:
        cascade = Cascade.of(context.task)
        self._context, self._layout = context, cascade.layout
        self._sites: dict[str, list[Site]] = {}
        for site in find_sites(cascade.original.circuit.netlist, cascade.layout.replaceable):
            self._sites.setdefault(site.key, []).append(site)
        groups = self._sites.items()
        self._covers = {
            key: frozenset[int]().union(*(site.covers for site in sites)) for key, sites in groups
        }
        self._sizes = {key: sum(max(1, site.size) for site in sites) for key, sites in groups}
        self._firsts = {key: sites[0].first(cascade.flow.goal.objective) for key, sites in groups}
        self._opening = self._openings()
        self._best: Record | None = None
        self._timed_out = False
        self._alone: dict[str, tuple[float, Genes]] = {}

    async def propose(self, sample: Sample, rng: random.Random) -> Proposal | None:
        for plan in self._opening:
            if found := self._proposal(plan, "textbook structures"):
                return found
        # A plan applies to the original, so a model's program, or the seed, cannot be built on.
        parent = sample.parent if "plan" in sample.parent.notes else self._best
        base: Plan = parent.notes["plan"] if parent else {}
        others = () if not parent or parent is sample.parent else (parent.id,)
        for _ in range(_TRIES if self._sites else 0):
            plan, change = self._changed(base, sample, rng)
            if found := self._proposal(plan, change, others):
                return found
        return None

    def observe(self, record: Record) -> None:
        self._timed_out = record.evaluation.outcome is Outcome.TIMED_OUT and not self._best
        if record.evaluation.score is not None and "plan" in record.notes:
            self._best = max(self._best or record, record, key=lambda r: r.rank(0))
            if len(record.notes["plan"]) == 1:
                ((key, genes),) = record.notes["plan"].items()
                if record.evaluation.score > self._alone.get(key, (-math.inf,))[0]:
                    self._alone[key] = record.evaluation.score, genes

    def _openings(self) -> Iterator[Plan]:
        """All sites at once, in each textbook form; then each alone; then the best of those together."""
        whole = self._filled({}, self._sites)
        for rank in range(max((len(self._firsts[key]) for key in whole), default=0)):
            if self._timed_out:  # So much at once is beyond the prover.
                break
            yield {key: self._firsts[key][rank % len(self._firsts[key])] for key in whole}
        for key in sorted(self._sites, key=lambda key: -self._sizes[key])[:_ALONE]:
            yield {key: self._firsts[key][0]}
        ranked = sorted(self._alone, key=lambda key: -self._alone[key][0])
        for count in range(2, _TOGETHER + 1):
            yield self._filled({}, ranked[:count], {key: genes for key, (_, genes) in self._alone.items()})

    def _filled(self, plan: Plan, keys: Iterable[str], genes: Plan | None = None) -> Plan:
        """Add each of these sites that overlaps none so far."""
        plan, taken = dict(plan), set[int]().union(*(self._covers[key] for key in plan))
        for key in keys:
            if key not in plan and taken.isdisjoint(self._covers[key]):
                plan[key] = (genes or {}).get(key, self._firsts[key][0])
                taken |= self._covers[key]
        return plan

    def _changed(self, plan: Plan, sample: Sample, rng: random.Random) -> tuple[Plan, str]:
        def pick(keys: Iterable[str]) -> str:
            keys = list(keys)
            return rng.choices(keys, [self._sizes[key] ** 0.7 for key in keys])[0]

        unused, roll = [key for key in self._sites if key not in plan], rng.random()
        donors = [record.notes["plan"] for record in sample.inspirations if record.notes.get("plan")]
        if unused and (roll < 0.15 or not plan):
            key = pick(unused)
            swapped = self._filled({key: rng.choice(self._firsts[key])}, plan, plan)
            return self._filled(swapped, unused) if rng.random() < 0.3 else swapped, "another site"
        if len(plan) > 1 and roll < 0.22:
            dropped = rng.choice(list(plan))
            return {key: genes for key, genes in plan.items() if key != dropped}, "one site fewer"
        if len(plan) > 1 and donors and roll < 0.3:
            donor = rng.choice(donors)
            key = pick(donor)
            return self._filled({key: donor[key]}, plan, plan), "a site from a relative"
        key = pick(plan)
        return {**plan, key: self._sites[key][0].mutate(plan[key], rng)}, "a mutation"

    def _proposal(self, plan: Plan, change: str, others: tuple[int, ...] = ()) -> Proposal | None:
        keys = [key for key in self._sites if key in plan]  # In one order, so that a plan has one text.
        patches = [site.build(plan[key]) for key in keys for site in self._sites[key]]
        program: Program | None = self._layout.splice(patches) if patches else None
        if not program or not self._context.is_new(program):
            return None
        about = "; ".join(dict.fromkeys(" ".join(patch.about.split()) for patch in patches))
        return Proposal(program, f"{change}: {about}"[:300], others, {"plan": plan})
