"""Changes whose weights a worker fits before they go to the cascade. None means no place to apply."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import replace

from aeaccel.proposers.source import Edit, number
from aeaccel.proposers.syntax.draft import Draft
from aeaccel.proposers.syntax.grafts import Graft, Plan, weighted
from aeaccel.proposers.syntax.kinds import Kind
from aeaccel.proposers.syntax.material import Term
from aeaccel.proposers.syntax.sites import Expression
from aeaccel.proposers.syntax.sums import Total, choose_total, updates
from aeaccel.proposers.syntax.trees import expression, fill, literal, needs

BATCH = 6
MAX_LINE_CHARS = 100


def add(draft: Draft) -> Plan | None:
    """New weighted terms for a returned or accumulated value."""
    total = choose_total(draft)
    return _invent(total) if total else None


def _invent(total: Total) -> Plan | None:
    palette = total.draft.material.at(total.place, without=total.name)
    if palette is None:
        return None
    unit = palette.memory.unit((update.term.text, update.weight) for update in total.updates)
    terms = [palette.term() for _ in range(2 * BATCH)]
    plan = _extend(total, [(term, unit * palette.scale(term)) for term in terms])
    return plan and replace(plan, unit=unit)


def _extend(total: Total, offers: Iterable[tuple[Term, float]]) -> Plan | None:
    present = {update.term.text for update in total.updates}
    new = {term.text: total.graft(term, scale) for term, scale in offers if term.text not in present}
    return Plan(total.draft.program, list(new.values())[:BATCH]) if new else None


def regress(draft: Draft) -> Plan | None:
    """New terms together with the present ones, whose place they may take."""
    total = choose_total(draft)
    if total is None or (plan := _invent(total)) is None:
        return None
    present = [update.graft() for update in total.updates if update.is_movable]
    present = [*total.start(), *draft.rng.sample(present, min(len(present), 2 * BATCH))]
    grafts = [*(graft for graft in plan.grafts if number(graft.term.tree) is None), *present]
    if all(number(graft.term.tree) is None for graft in present):
        grafts.append(total.graft(Term(literal(1.0)), plan.grafts[0].scale))
    return replace(plan, grafts=grafts, joint=True)


def borrow(draft: Draft) -> Plan | None:
    """An inspiration's terms that this program lacks, with weights fitted afresh."""
    lent = [update for found in draft.lent() for update in updates(found.statements)]
    if not lent or (total := choose_total(draft)) is None:
        return None
    draft.rng.shuffle(lent)
    usable = (u for u in lent if u.name == total.name and total.place.has(needs(u.term.tree)))
    plan = _extend(total, ((update.term, abs(update.weight)) for update in usable))
    return plan and replace(plan, borrowed=True)


def reweigh(draft: Draft) -> Plan | None:
    """Drop the terms that no longer earn their place, and move the weights of the others."""
    grafts = [update.graft() for update in updates(draft.statements) if update.is_movable]
    return Plan(draft.program, draft.rng.sample(grafts, min(BATCH, len(grafts)))) if grafts else None


def inlay(draft: Draft) -> Plan | None:
    """Shift or scale values inside expressions, at most one to a line."""
    sites = [site for site in draft.inner if site.kind is Kind.REAL and site.function]
    grafts: dict[ast.expr, Graft] = {}
    for site in draft.rng.sample(sites, min(len(sites), 2 * BATCH)):
        if site.root not in grafts and len(grafts) < BATCH and (graft := _inlaid(draft, site)):
            grafts[site.root] = graft
    return Plan(draft.program, list(grafts.values())) if grafts else None


def _inlaid(draft: Draft, site: Expression) -> Graft | None:
    palette = draft.material.at(site)
    if palette is None:
        return None
    term = palette.term()
    scales = number(site.node) is None and draft.rng.random() < 0.5
    form = expression("a * (1.0 + b)" if scales else "a + b")
    root = site.around(fill(form, a=site.node, b=weighted(term.tree)))
    if site.root.col_offset + len(ast.unparse(root)) > MAX_LINE_CHARS:
        return None
    start, end = site.source.span(site.root)
    without = Edit(site.source.path, start, end, site.source.text[start:end])
    return Graft(without, ("", "") if site.bare else ("(", ")"), root, Term(term.tree), 0.2)


PLANS: dict[str, tuple[Callable[[Draft], Plan | None], float]] = {
    "add": (add, 8.0),
    "regress": (regress, 24.0),
    "borrow": (borrow, 3.0),
    "reweigh": (reweigh, 4.0),
    "inlay": (inlay, 2.0),
}
"""Each with its prior share of the budget."""
