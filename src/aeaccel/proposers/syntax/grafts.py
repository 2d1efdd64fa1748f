"""Changes that hang on one weight and vanish where it is zero.

Several can so be written into one trial program, which a harness compiles once, and be tried one by one.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from aeaccel.program.blocks import Program
from aeaccel.proposers.source import Edit, number, splice
from aeaccel.proposers.syntax.draft import Draft
from aeaccel.proposers.syntax.kinds import Kind
from aeaccel.proposers.syntax.material import Palette, Term
from aeaccel.proposers.syntax.simplify import simplify
from aeaccel.proposers.syntax.sites import Expression, Place, Statement
from aeaccel.proposers.syntax.trees import expression, fill, literal, needs, stored, substitute

BATCH = 6
MAX_LINE_CHARS = 100
HOLE = "_weight_"


@dataclass(frozen=True)
class Graft:
    without: Edit
    """The text at weight zero."""
    frame: tuple[str, str]
    tree: ast.AST
    """Written inside the frame, with the weight in place of `HOLE`."""
    term: Term
    scale: float
    origin: float = 0.0
    """The weight that the parent has."""

    def trial(self, weight: float) -> Edit:
        return self._written(fill(self.tree, **{HOLE: literal(weight)}))

    def final(self, weight: float) -> Edit:
        return self._written(simplify(fill(self.tree, **{HOLE: literal(weight)}))) if weight else self.without

    def _written(self, tree: ast.AST) -> Edit:
        return replace(self.without, text=ast.unparse(tree).join(self.frame))


@dataclass(frozen=True)
class Plan:
    program: Program
    grafts: list[Graft]
    borrowed: bool = False
    joint: bool = False
    """Fit all the weights at once, if the score turns out to be smooth in them."""

    def trial(self, weights: Sequence[float]) -> Program:
        return splice(self.program, [graft.trial(w) for graft, w in zip(self.grafts, weights, strict=True)])

    def child(self, weights: Sequence[float]) -> Program:
        pairs = zip(self.grafts, weights, strict=True)
        return splice(self.program, [graft.final(w) for graft, w in pairs if w != graft.origin])

    @property
    def origins(self) -> list[float]:
        return [graft.origin for graft in self.grafts]


@dataclass(frozen=True)
class _Total:
    """A place between statements where a term may be added to the variable `name`."""

    place: Place
    offset: int
    indent: str
    name: str

    def graft(self, term: Term, scale: float, arrays: bool) -> Graft:
        added = _weighted(term.tree)
        # `+=` would write into an array that may be the caller's, or hold integers.
        frame = (f"{self.indent}{self.name} = " if arrays else self.indent), "\n"
        name = ast.Name(self.name, ast.Store())
        tree = ast.BinOp(name, ast.Add(), added) if arrays else ast.AugAssign(name, ast.Add(), added)
        return Graft(Edit(self.place.source.path, self.offset, self.offset, ""), frame, tree, term, scale)


def _weighted(term: ast.expr) -> ast.expr:
    """`w * a * b`, with no brackets around the product."""
    if isinstance(term, ast.BinOp) and isinstance(term.op, ast.Mult | ast.Div):
        return ast.BinOp(_weighted(term.left), term.op, term.right)
    weight = ast.Name(HOLE, ast.Load())
    return weight if number(term) == 1 else ast.BinOp(weight, ast.Mult(), term)


def _leftmost(value: ast.expr) -> tuple[ast.expr, ast.BinOp | None]:
    """The first factor of a product, and the operation that it is part of."""
    product = None
    while isinstance(value, ast.BinOp) and isinstance(value.op, ast.Mult | ast.Div):
        value, product = value.left, value
    return value, product


def _update(node: ast.stmt) -> tuple[str, float, ast.expr] | None:
    """The name, weight and term of `name += weight * term`, however that is spelled."""
    match node:
        case ast.AugAssign(ast.Name(name), ast.Add() | ast.Sub() as op, value):
            pass
        case ast.Assign([ast.Name(name)], ast.BinOp(ast.Name(same), ast.Add() | ast.Sub() as op, value)):
            if same != name:
                return None
        case _:
            return None
    first, product = _leftmost(value)
    sign, weight = -1.0 if isinstance(op, ast.Sub) else 1.0, number(first)
    if weight is None:
        return name, sign, value
    if product and isinstance(product.op, ast.Mult):
        return name, sign * weight, substitute(value, product, product.right)
    return name, sign * weight, substitute(value, first, literal(1.0))


def _totals(draft: Draft) -> Iterator[tuple[_Total | Statement, float]]:
    """Returned values, and the last value that a run of statements gives to a real variable; with odds."""
    for site in draft.statements:
        node, following = site.node, site.siblings[site.siblings.index(site.node) + 1 :]
        if site.function is None:
            continue
        if isinstance(node, ast.Return) and node.value in draft.numeric:
            odds = 8.0 if node is site.function.body[-1] else 1.0
            if isinstance(node.value, ast.Name) and node.value.id in stored(site.function):
                yield _Total(site, site.lines[0], site.indent, node.value.id), odds
            else:
                yield site, odds
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign):
            for name in sorted(stored(node).difference(*map(stored, following))):
                if site.after.get(name) is Kind.REAL:
                    yield (
                        _Total(
                            Place(site.source, site.function, site.after), site.lines[1], site.indent, name
                        ),
                        1.0,
                    )


def _choose_total(draft: Draft) -> tuple[Draft, _Total] | None:
    """A returned expression first gets a name, so that each term can have a statement of its own."""
    options = list(_totals(draft))
    if not options:
        return None
    chosen = draft.rng.choices([total for total, _ in options], [odds for _, odds in options])[0]
    if isinstance(chosen, _Total):
        return draft, chosen
    text = chosen.source.text
    names = (f"{stem}{suffix}" for suffix in ("", *range(2, 10**6)) for stem in ("total", "value", "result"))
    taken = stored(chosen.source.tree) | needs(chosen.source.tree) | set(chosen.scope)
    name = next(name for name in names if name not in taken)
    start, end = chosen.lines
    named = re.sub(r"return\s*", f"{name} = ", text[start:end], count=1).replace("\r\n", "\n").rstrip("\n")
    edit = Edit(chosen.source.path, start, end, f"{named}\n{chosen.indent}return {name}\n")
    draft = draft.of(splice(draft.program, [edit]))
    site = next(
        s for s in draft.statements if s.source.path == edit.path and s.node.lineno == chosen.node.lineno
    )
    return draft, _Total(Place(site.source, site.function, site.after), site.lines[1], site.indent, name)


def _updates(sites: list[Statement]) -> Iterator[tuple[Statement, str, float, Term]]:
    for site in sites:
        if (update := _update(site.node)) and update[1] and site.after.get(update[0]) is Kind.REAL:
            name, weight, tree = update
            yield site, name, weight, Term(tree, "", ())


def _extend(draft: Draft, choose: Callable[[_Total, Palette], list[tuple[Term, float]]]) -> Plan | None:
    chosen = _choose_total(draft)
    if chosen is None:
        return None
    draft, total = chosen
    palette = draft.material.at(total.place, without=total.name)
    if palette is None:
        return None
    grafts: list[Graft] = []
    present = {term.text for _, name, _, term in _updates(draft.statements) if name == total.name}
    for term, scale in choose(total, palette):
        if term.text not in present and len(grafts) < BATCH:
            present.add(term.text)
            grafts.append(total.graft(term, scale, palette.dialect.arrays))
    return Plan(draft.program, grafts) if grafts else None


def add(draft: Draft) -> Plan | None:
    """New weighted terms for a returned or accumulated value."""

    def invent(_: _Total, palette: Palette) -> list[tuple[Term, float]]:
        terms = [palette.term() for _ in range(BATCH + 2)]
        return [(term, palette.scale(term)) for term in terms]

    return _extend(draft, invent)


def borrow(draft: Draft) -> Plan | None:
    """An inspiration's terms that this program lacks, with weights fitted afresh."""
    lent = [update for found in draft.lent() for update in _updates(found.statements)]
    draft.rng.shuffle(lent)

    def usable(total: _Total, _: Palette) -> list[tuple[Term, float]]:
        pairs = ((term, abs(weight)) for _, name, weight, term in lent if name == total.name)
        return [(term, scale) for term, scale in pairs if total.place.has(needs(term.tree))]

    plan = _extend(draft, usable) if lent else None
    return plan and replace(plan, borrowed=True)


def reweigh(draft: Draft) -> Plan | None:
    """Drop the terms that no longer earn their place, and move the weights of the others."""
    grafts = _present(draft, BATCH)
    return Plan(draft.program, grafts) if grafts else None


def regress(draft: Draft) -> Plan | None:
    """New terms together with the present ones, whose place they may take."""
    plan = add(draft)
    if plan is None:
        return None
    draft = draft.of(plan.program)
    starts = [graft for site in draft.statements if (graft := _start(site))]
    return Plan(plan.program, [*plan.grafts, *starts[-1:], *_present(draft, 2 * BATCH)], joint=True)


def _present(draft: Draft, count: int) -> list[Graft]:
    """Some of the program's own weighted terms."""
    grafts = []
    for site, name, weight, term in _updates(draft.statements):
        if len(site.siblings) > 1 and site.node.lineno == site.node.end_lineno and name in site.scope:
            total = _Total(site, site.lines[0], site.indent, name)
            graft = total.graft(term, abs(weight) / 2, isinstance(site.node, ast.Assign))
            frame = graft.frame[0], site.source.text[site.source.span(site.node)[1] : site.lines[1]]
            grafts.append(replace(graft, without=site.replaced(), frame=frame, origin=weight))
    return draft.rng.sample(grafts, min(count, len(grafts)))


def _start(site: Statement) -> Graft | None:
    """The number that a total starts from, as the weight of a constant term."""
    match site.node:
        case ast.Assign([ast.Name()], value) if isinstance(origin := number(value), float) and site.function:
            zero = Edit(site.source.path, *site.source.span(value), "0.0")
            return Graft(zero, ("", ""), expression(HOLE), Term(literal(1.0), "", ()), 1.0, origin)
    return None


def inlay(draft: Draft) -> Plan | None:
    """Shift or scale values inside expressions, at most one to a line."""
    sites = [site for site in draft.expressions if site.kind is Kind.REAL and _is_inner(site)]
    grafts: dict[ast.expr, Graft] = {}
    for site in draft.rng.sample(sites, min(len(sites), 2 * BATCH)):
        if site.root not in grafts and len(grafts) < BATCH and (graft := _inlaid(draft, site)):
            grafts[site.root] = graft
    return Plan(draft.program, list(grafts.values())) if grafts else None


def _is_inner(site: Expression) -> bool:
    """Not the weight or the whole of a term, which other moves must still be able to read."""
    leads = site.node.col_offset == site.root.col_offset
    return bool(site.function) and not (leads and number(_leftmost(site.root)[0]) is not None)


def _inlaid(draft: Draft, site: Expression) -> Graft | None:
    palette = draft.material.at(site)
    if palette is None:
        return None
    term = palette.term()
    scales = number(site.node) is None and draft.rng.random() < 0.5
    form = expression("a * (1.0 + b)" if scales else "a + b")
    root = site.around(fill(form, a=site.node, b=_weighted(term.tree)))
    if site.root.col_offset + len(ast.unparse(root)) > MAX_LINE_CHARS:
        return None
    start, end = site.source.span(site.root)
    without = Edit(site.source.path, start, end, site.source.text[start:end])
    return Graft(without, ("", "") if site.bare else ("(", ")"), root, replace(term, shape="", atoms=()), 0.2)


PLANS: dict[str, tuple[Callable[[Draft], Plan | None], float]] = {
    "add": (add, 8.0),
    "regress": (regress, 24.0),
    "borrow": (borrow, 3.0),
    "reweigh": (reweigh, 4.0),
    "inlay": (inlay, 2.0),
}
"""Each with its prior share of the budget."""
