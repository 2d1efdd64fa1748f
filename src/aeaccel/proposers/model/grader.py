"""Model-graded scores (the paper's section 2.4), for qualities such as simplicity that are hard to compute.

A program's comments can sway its grader, so a grade has a name of its own and is never the main metric.
"""

from __future__ import annotations

import json
import random
import re
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

from aeaccel.errors import Exhausted, InputError
from aeaccel.program.blocks import Program
from aeaccel.proposers.model.excerpts import line
from aeaccel.proposers.protocol import Context
from aeaccel.task.evaluation import Evaluation

_OBJECT = re.compile(r'\{(?:[^{}"]|"(?:[^"\\]|\\.)*")*\}')


def build_grader(context: Context) -> Callable[[Program], Awaitable[Evaluation]] | None:
    """None unless `prompt.grade` has criteria. The grader gives scores and insights to merge."""
    settings = context.settings
    if not (criteria := settings.prompt.grade):
        return None
    if not settings.models:
        raise InputError("prompt.grade needs a model. Name one with --model.")
    from aeaccel.models.ensemble import Ensemble
    from aeaccel.proposers.model.prompts import Prompts, render

    prefix = Prompts(context.task, settings.prompt).problem + render("grade", criteria=criteria)
    ensemble = Ensemble(context)

    async def grade(program: Program) -> Evaluation:
        prompt = render("blocks", blocks=program.blocks)
        try:
            exchange = await ensemble.ask("grade", prefix, prompt, random.Random(program.key))
        except Exhausted:
            return Evaluation()
        context.record(exchange)
        return _read(exchange.reply if exchange.status == "complete" else "", criteria)

    return grade


def _read(reply: str, criteria: Collection[str]) -> Evaluation:
    """The last JSON object that grades every criterion from 0 to 1. Without one there are no scores."""
    for text in reversed(_OBJECT.findall(reply[-10_000:])):
        with suppress(ValueError, RecursionError):
            answer = json.loads(text)
            if all(type(answer.get(name)) in (int, float) and 0 <= answer[name] <= 1 for name in criteria):
                scores = {f"graded_{name}": float(answer[name]) for name in criteria}
                comment = line(str(answer.get("comment") or "").encode(errors="replace").decode(), 400)
                return Evaluation(scores, insights={"grader": comment} if comment else {})
    return Evaluation(insights={"grader": "the model gave no usable grades"})
