"""Constants for a task that `resumes`: each variant is a child, and selection does the fitting.

Such a program is a timed search. An inner trial would cost as much as a child, and lose what it found.
"""

from __future__ import annotations

import ast
import math
import random

from aeaccel.proposers.constants.literals import Template
from aeaccel.proposers.protocol import Proposal
from aeaccel.proposers.source import sources
from aeaccel.records import Record, Sample

SPREAD = 0.4
"""The standard deviation of the logarithm of a step."""
MOST_CHANGED = 3


class Jitter:
    async def propose(self, sample: Sample, rng: random.Random) -> Proposal | None:
        template = Template.of(sample.parent.source)
        names = _knobs(template)
        if not names:
            return None
        values, changes = template.values, []
        for index in sorted(rng.sample(list(names), rng.randint(1, min(MOST_CHANGED, len(names))))):
            values[index] = _stepped(values[index], rng)
            changes.append(f"{names[index]} to {values[index]}")
        return Proposal(template.child(values), f"set {', '.join(changes)}")

    def observe(self, record: Record) -> None:
        pass


def _knobs(template: Template) -> dict[int, str]:
    """The literals to vary, by index. A file's `NAME = number` lines are settings, and the rest formulas.

    Only a program with no such line has all its literals varied.
    """
    named = {
        (source.path, *source.span(statement.value)): ast.unparse(statement.targets[0])
        for source in sources(template.program)
        for statement in source.tree.body
        if isinstance(statement, ast.Assign)
    }
    literals = dict(enumerate(template.literals))
    settings = {i: name for i, one in literals.items() if (name := named.get((one.path, one.start, one.end)))}
    return settings or {i: str(one.value) for i, one in literals.items()}


def _stepped(value: float, rng: random.Random) -> float:
    """It keeps its type and its sign, and an integer always moves."""
    if not value:
        return 1 if isinstance(value, int) else round(rng.expovariate(10), 3)
    size = abs(value) * math.exp(rng.gauss(0, SPREAD))
    if isinstance(value, float):
        return math.copysign(float(f"{size:.3g}"), value)
    whole = math.ceil(size) if size > abs(value) else math.floor(size) or 2
    return whole if value > 0 else -whole
