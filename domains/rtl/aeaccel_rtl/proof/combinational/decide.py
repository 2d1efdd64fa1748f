"""The engines, the cheapest first. Each takes out the goals that it settles."""

from __future__ import annotations

import time

from aeaccel_rtl.aig import FALSE, TRUE
from aeaccel_rtl.proof.combinational import cases, cec, exhaustive, triggers
from aeaccel_rtl.proof.combinational.algebra import Algebra
from aeaccel_rtl.proof.combinational.miter import Miter, Pattern

Outcome = Pattern | bool
"""Inputs that make a goal 1, True if there are none, or False if that is not known."""

MAX_SPLITS = 5
_INSTANT_INPUTS, _INSTANT_SECONDS = 20, 0.03


class Decider:
    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self.methods: dict[str, None] = {}
        """The engines that did some of the work, in order."""

    def decide(self, miter: Miter) -> Outcome:
        return self._decide(miter, self._deadline, MAX_SPLITS)

    def _decide(self, miter: Miter, deadline: float, splits: int) -> Outcome:
        def share(part: float) -> float:
            return time.monotonic() + part * (deadline - time.monotonic())

        engines = (
            self._simulate,
            lambda miter: self._enumerate(miter, deadline, _INSTANT_SECONDS, _INSTANT_INPUTS),
            lambda miter: self._algebra(miter, share(0.7)),
            self._aim,
            lambda miter: self._split(miter, share(0.6), splits),
            lambda miter: self._abstract(miter, share(0.3)),
            lambda miter: self._finish(miter, deadline),
        )
        for engine in engines:
            if not miter.open_goals:
                return True
            if time.monotonic() > deadline:
                return False
            result = engine(miter)
            if not isinstance(result, Miter):
                return result
            miter = result
        return not miter.open_goals

    def _simulate(self, miter: Miter) -> Miter | Pattern:
        found, _ = miter.first_failure(miter.values)
        return miter if found is None else found

    def _aim(self, miter: Miter) -> Miter | Pattern:
        found = triggers.aimed_failure(miter)
        if found is None:
            return miter
        self.methods["aimed simulation"] = None
        return found

    def _enumerate(self, miter: Miter, deadline: float, seconds: float, inputs: int) -> Miter | Pattern:
        """All or nothing: a word that has lost its low bits is harder for the algebra."""
        groups = list(exhaustive.groups(miter.aig, miter.open_goals, inputs))
        whole = sum(len(group.goals) for group in groups) == len(miter.open_goals)
        return self._search(miter, groups, deadline) if whole and _cost(groups) <= seconds else miter

    def _search(self, miter: Miter, groups: list[exhaustive.Group], deadline: float) -> Miter | Pattern:
        for group in groups:
            found = exhaustive.search(miter.aig, group, deadline)
            if found is not False:
                self.methods["exhaustive simulation"] = None
                if found is not True:
                    return _pattern(miter, found)
                miter = miter.only(*(FALSE if goal in group.goals else goal for goal in miter.goals))
        return miter

    def _algebra(self, miter: Miter, deadline: float) -> Miter | Pattern:
        algebra = Algebra(miter, deadline)
        smaller = algebra.run()
        found = next((pattern for pattern in algebra.suspects if miter.fails(pattern)), None)
        if algebra.merged or found is not None:
            self.methods["algebra"] = None
        return smaller if found is None else found

    def _split(self, miter: Miter, deadline: float, splits: int) -> Miter | Outcome:
        """A gate that is fixed forgets its fanins. That keeps a proof sound, but not a counterexample."""
        node = cases.select_to_split(miter) if splits else None
        if node is None:
            return miter
        before = dict(self.methods)
        self.methods["case splitting"] = None
        for value in (FALSE, TRUE):
            found = self._decide(miter.rewritten({node: value}), deadline, splits - 1)
            if found is True:
                continue
            if found is not False:
                own = _pattern(miter, {node})
                if miter.fails(found := found | own if value else found - own):
                    return found
            self.methods = before
            return miter
        return True

    def _abstract(self, miter: Miter, deadline: float) -> Miter | Outcome:
        free = cases.shared_products(miter)
        if free and cec.search(miter.aig, miter.open_goals, deadline - time.monotonic(), free) is True:
            self.methods["cec"] = None
            return True
        return miter

    def _finish(self, miter: Miter, deadline: float) -> Miter | Outcome:
        """Enumeration takes a known time, so SAT may try first for a part of that."""
        left = deadline - time.monotonic()
        groups: list[exhaustive.Group] = []
        for group in sorted(exhaustive.groups(miter.aig, miter.open_goals), key=lambda group: group.seconds):
            if _cost([*groups, group]) < 0.7 * left:
                groups.append(group)
        if groups:
            found = self._cec(miter, _cost(groups) / 4) if _cost(groups) > 5 * _INSTANT_SECONDS else False
            rest = self._search(miter, groups, deadline) if found is False else found
            if not isinstance(rest, Miter) or not rest.open_goals:
                return rest
            miter = rest
        return self._cec(miter, deadline - time.monotonic())

    def _cec(self, miter: Miter, seconds: float) -> Outcome:
        found = cec.search(miter.aig, miter.open_goals, seconds)
        if found is not False:
            self.methods["cec"] = None
        return found if isinstance(found, bool) else _pattern(miter, found)


def _cost(groups: list[exhaustive.Group]) -> float:
    return sum(group.seconds for group in groups)


def _pattern(miter: Miter, nodes: set[int]) -> Pattern:
    return frozenset(place for place, literal in enumerate(miter.aig.inputs) if literal >> 1 in nodes)
