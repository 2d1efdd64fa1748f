"""What a run has achieved, read from its store alone."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from aeaccel.errors import Outcome
from aeaccel.intervals import paired_lead
from aeaccel.locks import is_held
from aeaccel.records import Record
from aeaccel.report import EXHIBIT
from aeaccel.store.store import SEED_ID, Store
from aeaccel.task.evaluation import Evaluation, bounded

AGAIN = "again"
"""With no held-out cases, the winner is scored on train a second time, under this name."""

Scores = dict[str, float]


@dataclass(frozen=True)
class Standing:
    """One program. `validation` and `test` hold each metric, and the main one also as `score`."""

    id: int
    proposer: str
    outcome: str
    score: float | None
    scores: Scores
    stages: int
    """How many stages of the cascade it went through on train. Scores compare only at equal stages."""
    again: Scores | None
    validation: Scores | None
    test: Scores | None
    files: dict[str, str]


@dataclass(frozen=True)
class Comparison:
    """The seed program or a baseline, against the winner on the same cases."""

    score: float | None
    scores: Scores
    stages: int
    error: str | None
    lead: float | None
    """The mean over cases of the winner's main metric less this one's."""
    interval: tuple[float, float] | None
    """The 95% Student's t interval of `lead`."""
    own_lead: dict[str, Any] | None = None
    """The task's own `Lead`, where that mean is the wrong one: its `value`, `interval` and `unit`."""


@dataclass(frozen=True)
class Summary:
    """Until a run has completed, `best` is the best on train and nothing held out is shown."""

    folder: Path
    task: str
    metric: str
    state: str
    """`running`, `completed`, `interrupted` or `failed`."""
    reason: str | None
    warning: str | None
    evaluated: int
    queued: int
    outcomes: dict[str, int]
    seconds: float
    tokens: dict[str, int]
    replies: dict[str, int]
    proposers: dict[str, dict[str, float]]
    seed: Standing | None
    best: Standing | None
    compared_on: str | None
    comparisons: dict[str, Comparison]
    findings: dict[str, Any]
    """What the task itself makes of the test evaluations, less its pictures for the report."""

    def to_json(self) -> dict[str, Any]:
        """The object that `--json` prints. The programs' text is left to `best/` and `show`."""
        values: dict[str, Any] = asdict(self) | {"folder": str(self.folder)}
        for name in ("seed", "best"):
            if values[name]:
                values[name]["files"] = list(values[name]["files"])
        return values


def status(folder: str | Path) -> Summary:
    """Summarise a run, finished or not."""
    with Store.open(folder) as store:
        store.db.execute("BEGIN")  # One snapshot, though the run goes on.
        return summarise(store, is_held(Path(folder)))


def best_record(store: Store) -> Record | None:
    if store.fact("state") == "completed":
        return store.record(store.fact("result")["winner"])
    return next(iter(store.top(1)), None)


def summarise(store: Store, running: bool) -> Summary:
    state, db = store.fact("state"), store.db
    result = store.fact("result") if state == "completed" else None
    seed = store.record(SEED_ID) if store.evaluation(SEED_ID) else None
    best = best_record(store)
    outcomes = dict(db.execute("SELECT outcome, count(*) FROM results GROUP BY outcome").fetchall())
    tokens = db.execute(
        "SELECT total(input_tokens), total(output_tokens), total(cached_tokens) FROM exchanges"
    )
    proposers = db.execute(
        "SELECT proposer, count(*) AS programs, sum(outcome = 'ok') AS ok, sum(advance > 0) AS records, "
        "total(advance) AS gain, total(cost) AS cost FROM results JOIN programs ON program = id "
        "WHERE id != ? GROUP BY proposer",
        (SEED_ID,),
    )
    return Summary(
        folder=store.folder,
        task=store.fact("task")["name"],
        metric=store.fact("task")["metric"],
        state="interrupted" if state == "running" and not running else state,
        reason=store.fact("reason"),
        warning=result and result["warning"],
        evaluated=sum(outcomes.values()),
        queued=db.execute("SELECT count(*) FROM queue").fetchone()[0],
        outcomes={outcome.value: outcomes.get(outcome.value, 0) for outcome in Outcome},
        seconds=round(store.fact("seconds"), 2),
        tokens=dict(zip(("input", "output", "cached"), map(int, tokens.fetchone()), strict=True)),
        replies=dict(db.execute("SELECT status, count(*) FROM exchanges GROUP BY status").fetchall()),
        proposers={
            row[0]: dict(zip(row.keys()[1:], map(bounded, row[1:]), strict=True)) for row in proposers
        },
        seed=_standing(store, seed, bool(result)) if seed else None,
        best=_standing(store, best, bool(result)) if best else None,
        compared_on=result["split"] if result and best else None,
        comparisons=_comparisons(store, result, best, seed) if result and best and seed else {},
        findings={k: v for k, v in result.get("findings", {}).items() if k != EXHIBIT} if result else {},
    )


def _standing(store: Store, record: Record, final: bool) -> Standing:
    def held_out(split: str) -> Scores | None:
        found = store.held_out(split, record.source.key) if final else None
        return {"score": found.score, **found.scores} if found and found.score is not None else None

    evaluation = record.evaluation
    return Standing(
        record.id,
        record.proposer,
        evaluation.outcome.value,
        evaluation.score,
        dict(evaluation.scores),
        len(evaluation.stages),
        held_out(AGAIN),
        held_out("validation"),
        held_out("test"),
        dict(record.source.files),
    )


def _comparisons(store: Store, result: dict[str, Any], best: Record, seed: Record) -> dict[str, Comparison]:
    split = result["split"]
    others = {"seed": store.held_out(split, seed.source.key) or seed.evaluation}
    for name, key in result["baselines"].items():
        if found := store.held_out(split, bytes.fromhex(key)):
            others[name] = found
    winner = store.held_out(split, best.source.key) or best.evaluation
    # An interval on the cases that chose the winner would flatter it.
    weights = result.get("weights")
    return {
        name: replace(_compare(winner, other, split == "test", weights), own_lead=_own_lead(result, name))
        for name, other in others.items()
    }


def _own_lead(result: dict[str, Any], rival: str) -> dict[str, Any] | None:
    """None too if it is malformed, which the report then says."""
    with suppress(LookupError, TypeError):
        match lead := result["findings"][EXHIBIT]["leads"][rival]:
            case {
                "value": int() | float(),
                "interval": None | [int() | float(), int() | float()],
                "unit": str(),
            }:
                return dict(lead)
    return None


def _compare(
    winner: Evaluation, other: Evaluation, independent: bool, weights: Sequence[float] | None
) -> Comparison:
    lead, interval = paired_lead(winner, other, weights) if independent else (None, None)
    error = None if other.ok else other.cause
    return Comparison(other.score, dict(other.scores), len(other.stages), error, lead, interval)
