"""Awkward programs, and ways to drive a proposer without a whole run."""

import asyncio
import math
import random
from dataclasses import dataclass, field

from aeaccel import Evaluation, Outcome, Program, Record, Sample, Stage, Task, Workbench
from aeaccel.evaluation.scoring import score_case
from aeaccel.settings import Settings

START, END = "# EVOLVE-BLOCK-START", "# EVOLVE-BLOCK-END"

WHOLE_FUNCTIONS = f'''import math

{START}
GAIN = 1.5  # kept: a constant


def bend(t: float) -> float:
    """kept: a docstring with 3.0 in it"""
    # kept: größe ≈ 2.5
    return t / (1.0 + t * t) if t > -4 else 0.25


def f(x, y):
    label = "é"; near = abs(x - y)
    total = GAIN * bend(x) - 0.5 * near
    for i in range(3):
        total += 0.125 * math.sin(i * y)
    if x > 1.0 and y < 2.0:
        bonus = x * y
        total -= 0.75 * bonus
    elif near > 0.5:
        total += len(label)
    n = 0
    while n < 2:
        n += 1
    return (
        total  # kept: inside an expression
        + 2.0 ** -near * min(x, y)
    )
{END}
'''
PART_OF_A_BODY = f"""def f(x, y):
\tbase = x + 2.0
\t{START}
\t# kept: tabs
\tscore = base * y - 0.5
\tscore += sum(0.5 * v for v in (x, y))
\t{END}
\treturn score * 3.0
"""
PART_OF_A_LIST = f"""def f(x, y):
    parts = [
        7.0,
        {START}
        0.5 * x - y,  # kept: an element
        -2 * max(x, y)
        - 1e-1 * y,
        {END}
    ]
    return sum(parts)
"""
ARRAYS = f"""import numpy as np

def rate(item: float, bins: np.ndarray) -> np.ndarray:
    {START}
    left = bins - 0.5 * item  # kept: arrays
    return -left
    {END}

def f(x, y):
    return float(rate(x, np.array([y, 2 * y, 1.0])).sum())
"""
AWKWARD = {
    "whole functions": {"a.py": WHOLE_FUNCTIONS},
    "crlf": {"a.py": WHOLE_FUNCTIONS.replace("\n", "\r\n")},
    "part of a body": {"a.py": PART_OF_A_BODY},
    "part of a list": {"a.py": PART_OF_A_LIST},
    "arrays": {"a.py": ARRAYS},
    "several files": {
        "a.py": PART_OF_A_BODY,
        "b.py": PART_OF_A_LIST,
        "c.c": "// EVOLVE-BLOCK-START\nint k = 3;\n// EVOLVE-BLOCK-END\n",
    },
}
POINTS = [(x / 2, y / 2) for x in (-3, -1, 2, 5) for y in (-2, 1, 3)]


def block(text, head="import math\n"):
    return Program.parse({"a.py": f"{head}{START}\n{text}\n{END}\n"})


def load(program, name="f"):
    scope = {}
    exec(program.files["a.py"], scope)
    return scope[name]


def closeness(candidate):
    f = load(candidate.program)
    return -math.dist([f(*p) for p in POINTS], [math.sin(x) + x * y for x, y in POINTS])


class Unconfined:
    """A candidate for evaluators that run the tests' own programs themselves, which is far quicker."""

    def become(self, program):
        self.program = program

    def begin_case(self):
        pass


@dataclass
class Bench:
    """A proposer's context, with the real workbench in this process."""

    task: Task
    settings: Settings = field(default_factory=Settings)
    saved: dict = field(default_factory=dict)
    left: float = math.inf
    trials: int = 0

    @classmethod
    def of(cls, program, evaluate=closeness, size_penalty=0.0, **fields):
        stages = fields.pop("stages", [Stage(evaluate)])
        return cls(Task(program, stages, **fields), Settings(size_penalty=size_penalty))

    def workbench(self):
        def score(stage, candidate, *case):
            self.trials += 1
            return score_case(self.task, stage, candidate, *case)

        return Workbench(self.task, Unconfined(), score)

    async def work(self, function, *args, parent=None):
        return function(self.workbench(), *args)

    def is_new(self, program):
        return True

    def seconds_left(self):
        return self.left

    def load(self, key):
        return self.saved.get(key)

    def save(self, key, value):
        self.saved[key] = value

    def record_of(self, program, **fields):
        return Record(0, program, self.workbench().score(program), **fields)


def propose(proposer, parent, seed=0, inspirations=()):
    return asyncio.run(proposer.propose(Sample(parent, tuple(inspirations)), random.Random(seed)))


def climb(bench, proposer, steps, seed=0):
    """The best record after always breeding from the best."""
    best = bench.record_of(bench.task.program)
    for step in range(steps):
        proposal = propose(proposer, best, 1000 * seed + step)
        if proposal and proposal.program:
            child = bench.record_of(proposal.program)
            if child.evaluation.ok:
                best = max(best, child, key=lambda record: record.rank(bench.settings.size_penalty))
    return best


def incorrect(cause):
    return Evaluation.failure(Outcome.INCORRECT, cause)
