"""The prompt sampler (the paper's section 2.2). The words are in templates/.

A prompt is a fixed prefix, which providers cache and the store keeps once, and then what was sampled.
"""

from __future__ import annotations

import random
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from aeaccel.models.secrets import redact
from aeaccel.models.settings import PromptSettings
from aeaccel.proposers.model import excerpts
from aeaccel.proposers.model.documents import read_documents
from aeaccel.records import Record, Sample
from aeaccel.task.model import Task

SHORT_BLOCK = 600
"""Characters. Up to here, a whole block costs the model no more than a patch, and cannot mismatch."""
INSIGHTS = 3_000
INSPIRATIONS = 2_000
"""Characters for all of them together, unless the programs are large."""
GROWTH = 20_000
FAILURES = 3
SETBACK = 800
"""Characters of the insights on each."""

_TEMPLATES = Path(__file__).with_name("templates")


def render(name: str, **values: Any) -> str:
    """Values are inserted as they are, and never read as templates."""
    return _template(name).render(values)


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters.update(fence=excerpts.fence, line=excerpts.line, scores=excerpts.scores)
    return environment.get_template(f"{name}.md.jinja")


class Prompts:
    def __init__(self, task: Task, settings: PromptSettings) -> None:
        self._metric, self._edits = task.metric, settings.edits
        task = task if settings.context else replace(task, description="", context=())
        self._directions = (_TEMPLATES / "directions.txt").read_text("utf-8").splitlines()
        self.problem = redact(
            render(
                "problem",
                system=settings.context and settings.system,
                task=task,
                python=any(block.path.endswith(".py") for block in task.program.blocks),
                documents=read_documents(task.context),
                skeleton=excerpts.skeleton(task.program) if settings.fixed_code else {},
            )
        )
        """The start of every prompt, whatever its purpose."""
        self._prefixes = {edits: self.problem + render(edits) for edits in ("diff", "rewrite")}

    def program(self, sample: Sample, advice: str, rng: random.Random) -> tuple[str, str]:
        """The prefix and the rest of a prompt that asks for a child of the sample's parent."""
        parent, edits = sample.parent, self._edits
        sizes = [len(block.text) for block in parent.source.blocks]
        if edits == "auto":
            # An empty block has no line for a SEARCH to quote.
            empty = not all(block.text.strip() for block in parent.source.blocks)
            edits = "rewrite" if empty or max(sizes) <= SHORT_BLOCK else "diff"
        return self._prefixes[edits], render(
            "program",
            **self.current(parent),
            inspirations=_inspirations(sample),
            failures=failures(sample),
            setbacks=_setbacks(sample),
            advice=advice,
            direction=rng.choice(self._directions),
            edits=edits,
        )

    def current(self, parent: Record) -> dict[str, Any]:
        """The values that templates/current.md.jinja needs."""
        return {
            "metric": self._metric,
            "blocks": parent.source.blocks,
            "evaluation": parent.evaluation,
            "insights": excerpts.insights(parent.evaluation.insights, INSIGHTS),
        }


def failures(sample: Sample) -> list[tuple[str, str]]:
    """What each recent failure tried, and why it failed. A cause is shown once."""
    shown: dict[str, str] = {}
    for record in sample.failures:
        if record.notes.get("unanswered"):
            continue  # A server's trouble teaches the model nothing.
        cause = record.evaluation.insights.get("error", "") if record.program else record.description
        if not cause and record.evaluation.passed is not None:
            cause = f"passed {record.evaluation.passed:.0%} of the checks"
        cause = excerpts.line(f"{record.evaluation.outcome}: {excerpts.clip(cause, 180)}", 240)
        shown.setdefault(cause, excerpts.line(record.description, 100) if record.program else "")
    return [(idea, cause) for cause, idea in shown.items()][:FAILURES]


def _setbacks(sample: Sample) -> list[tuple[str, str]]:
    """Each sound idea that did not help, and how it scored. A model would otherwise never hear of it."""
    shown, depth = [], len(sample.parent.evaluation.stages)
    for record in sample.setbacks:
        result = record.evaluation
        if record.id != sample.parent.id and result.score is not None:
            early = " in an early check, too low to go on" if len(result.stages) < depth else ""
            said = excerpts.line(excerpts.insights(result.insights, SETBACK), SETBACK)
            shown.append(
                (excerpts.line(record.description, 160), f"{result.score:.8g}{early}. {said}".strip())
            )
    return shown[:FAILURES]


def _inspirations(sample: Sample) -> list[tuple[Record, str]]:
    """Each may take half of the room that is left. One that beats the parent has room for its growth too."""
    parent, shown = sample.parent, []
    room = max(INSPIRATIONS, _characters(parent) // 2)
    for index, record in enumerate(sample.inspirations):
        share = room // min(2, len(sample.inspirations) - index)
        if not index and parent.evaluation.score is not None and record.rank(0) > parent.rank(0):
            growth = min(max(_characters(record) - _characters(parent), 0), GROWTH)
            room, share = room + growth, share + growth
        if share < 100:
            break
        if text := excerpts.difference(parent.source, record.source, share):
            shown.append((record, text))
            room -= len(text)
    return shown


def _characters(record: Record) -> int:
    return sum(len(block.text) for block in record.source.blocks)
