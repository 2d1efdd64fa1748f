"""A client's files and scores, as the core's programs and evaluations."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any

from aeaccel.controller import UNSCORED
from aeaccel.errors import InputError, Outcome
from aeaccel.evaluation.scoring import MAX_INSIGHT_CHARS, MAX_INSIGHTS
from aeaccel.models.secrets import redact
from aeaccel.program.blocks import Program
from aeaccel.proposers.model.excerpts import clip
from aeaccel.server.errors import InvalidArgument
from aeaccel.server.messages import File, Reported
from aeaccel.task.evaluation import Evaluation

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def read_program(files: Sequence[File], language: str, lenient: bool) -> Program:
    _check_paths([file.path for file in files])
    for file in files:
        if (file.program_language or language).strip().lower() != language.strip().lower():
            raise InvalidArgument(
                f"{file.path} is in {file.program_language}, but the experiment in {language}"
            )
    try:
        return Program.parse({f.path: f.content.removeprefix("\ufeff") for f in files}, strict=not lenient)
    except InputError as error:
        hint = ". A server with --lenient-markers allows this." if "stand alone" in str(error) else ""
        raise InvalidArgument(f"{error}{hint}") from None


def _check_paths(paths: Sequence[str]) -> None:
    """Clients write files unchecked, on any system. Windows reads both kinds of slash, and drives."""
    for path in paths:
        pure = PureWindowsPath(path)
        if pure.anchor or ".." in pure.parts or not pure.parts or path[-1] in "/\\" or _CONTROL.search(path):
            raise InvalidArgument(f"{path!r}: a file needs a relative path without '..'")
    split = [PureWindowsPath(path).parts for path in paths]
    folders = {parts[:end] for parts in split for end in range(len(parts))}
    for path, parts in zip(paths, split, strict=True):
        if parts in folders or split.count(parts) > 1:
            raise InvalidArgument(f"{path!r} is given twice, as a file or as a folder")


def echo(reported: Reported) -> dict[str, Any]:
    """The evaluation as lists show it. A score that is no number is left out: it breaks clients' sorts."""
    scores = [
        {"metric": s.metric, "score": s.score} if _is_number(s.score) else {"metric": s.metric}
        for s in reported.scores.scores
    ]
    shown: dict[str, Any] = {"scores": {"scores": scores}}
    if reported.insights:
        insights = [{"label": redact(i.label), "text": redact(i.text)} for i in reported.insights.insights]
        shown["insights"] = {"insights": insights}
    return shown


def read_evaluation(reported: Reported, metric: str, *, seed: bool) -> Evaluation:
    """The score named `metric` ranks the program or, if there is none, the first.

    Clients give a penalty for a failure. For the seed program they give the same as a placeholder.
    """
    given: dict[str, float | None] = {}
    for entry in reported.scores.scores:
        given.setdefault(entry.metric, entry.score)
    scores = {name: score for name, score in given.items() if score is not None and _is_number(score)}
    main = metric if metric in given else next(iter(given), metric)
    insights, penalised = _insights(reported), scores.get(main, UNSCORED) <= UNSCORED
    if not penalised and (seed or len(scores) == len(given)):
        return Evaluation(scores, insights=insights, stages=(scores[main],))
    if seed:
        return Evaluation(insights=insights, stages=(None,))
    lacking = next((name for name in given if name not in scores), main)
    cause = f"its {main} is a penalty" if lacking in scores else f"it has no {lacking}"
    told = "; ".join(f"{label}: {text}" for label, text in insights.items())
    return Evaluation(scores, Outcome.INCORRECT, {"error": clip(told, 500) or cause, **insights})


def _insights(reported: Reported) -> dict[str, str]:
    texts: dict[str, list[str]] = {}
    for insight in reported.insights.insights if reported.insights else ():
        # Keys go first: a cut could leave half of one.
        texts.setdefault(redact(insight.label)[:100] or "insight", []).append(redact(insight.text))
    return {label: clip("\n".join(texts[label]), MAX_INSIGHT_CHARS) for label in list(texts)[:MAX_INSIGHTS]}


def _is_number(score: float | None) -> bool:
    return score is not None and math.isfinite(score)
