"""Programs that are best at something: on the Pareto front of the metrics, or on one train case."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from aeaccel.records import Record

MAX_FRONT = 64
MAX_CASES = 256


class Front:
    def __init__(self, rank: Callable[[Record], Any]) -> None:
        self.members: list[Record] = []
        self.by_metric: dict[str, Record] = {}
        self.by_case: dict[int, Record] = {}
        self._rank = rank

    def add(self, record: Record) -> None:
        scores = record.evaluation.scores
        for metric, score in scores.items():
            owner = self.by_metric.get(metric)
            if not owner or (score, self._rank(record)) > (
                owner.evaluation.scores[metric],
                self._rank(owner),
            ):
                self.by_metric[metric] = record
        for case, score in enumerate(record.evaluation.cases[:MAX_CASES]):
            owner = self.by_case.get(case)
            if not owner or score > owner.evaluation.cases[case]:
                self.by_case[case] = record
        self.members = widened(self.members, record)
        if len(self.members) > MAX_FRONT:
            self.members.remove(min(self.members, key=self._rank))

    def specialists(self) -> list[Record]:
        everyone = [*self.members, *self.by_metric.values(), *self.by_case.values()]
        return list({record.id: record for record in everyone}.values())


def widened(front: list[Record], record: Record) -> list[Record]:
    """The Pareto front of a front and one more program."""
    if any(covers(member, record) for member in front):
        return front
    return [member for member in front if not covers(record, member)] + [record]


def covers(first: Record, second: Record) -> bool:
    """Whether `first` is at least as good on every metric."""
    scores = first.evaluation.scores
    return all(scores.get(metric, -math.inf) >= score for metric, score in second.evaluation.scores.items())
