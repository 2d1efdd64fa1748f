"""The commands that read a run: status and show."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from aeaccel.cli.options import Json
from aeaccel.cli.output import number, print_json, say, say_table
from aeaccel.errors import InputError

if TYPE_CHECKING:
    from aeaccel.summary import Comparison, Standing, Summary
    from aeaccel.task.evaluation import Evaluation

_COLUMNS = ("train", "again", "validation", "test")

Folder = Annotated[Path, Argument(metavar="DIR")]


def status(folder: Folder, as_json: Json = False) -> None:
    """Summarise a run, finished or not."""
    from aeaccel import summary

    report(summary.status(folder), as_json)


def show(
    folder: Folder,
    id: Annotated[str, Argument(metavar="[ID]", help="A program's number, 'best' or 'seed'.")] = "best",
    as_json: Json = False,
) -> None:
    """Print a program with its scores, its prompt and the model's reply."""
    from aeaccel import plain, summary
    from aeaccel.store.store import SEED_ID, Store

    with Store.open(folder) as store:
        best = summary.best_record(store) if id == "best" else None
        wanted = {"best": best.id if best else SEED_ID, "seed": SEED_ID}.get(id, id.lstrip("#"))
        record = store.record(int(wanted)) if str(wanted).isdecimal() and len(str(wanted)) < 18 else None
        if not record:
            raise InputError(f"{folder} has no program {id}")
        exchange, evaluation = store.exchange(record.id), store.evaluation(record.id)
        kept = store.artifacts(record.id)
    files = dict(record.program.files) if record.program else {}
    texts = {"prompt": exchange.prefix + exchange.prompt, "reply": exchange.reply} if exchange else {}
    if as_json:
        facts = {
            name: getattr(record, name) for name in ("id", "proposer", "parents", "island", "description")
        }
        call = exchange and {
            k: v for k, v in vars(exchange).items() if k not in ("prefix", "prompt", "reply")
        }
        result: dict[str, Any] = describe(evaluation) if evaluation else {"outcome": None}
        result["artifacts"] = _as_json(plain.loads(kept)) if kept else {}
        print_json({**facts, **result, "files": files, "prompt": None, "reply": None, **texts, "call": call})
        return
    parents = f", from {' and '.join(map(str, record.parents))}" if record.parents else ""
    author = exchange.model if exchange else record.proposer
    say(f"Program {record.id}, by {author}{parents}: {record.description}".removesuffix(": "))
    if evaluation:
        say_evaluation(evaluation)
    for title, text in [*files.items(), *texts.items()]:
        say(f"\n----- {title} -----\n{text.rstrip()}")


def _as_json(value: Any) -> Any:
    """Arrays become lists, and what JSON lacks (bytes, complex numbers, NaN) becomes Python's spelling."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    foreign = isinstance(value, bytes | complex) or (isinstance(value, float) and not math.isfinite(value))
    return repr(value) if foreign else value


def describe(evaluation: "Evaluation") -> dict[str, Any]:
    values = {name: value for name, value in vars(evaluation).items() if name != "artifacts"}
    return {"score": evaluation.score, **values}


def say_evaluation(evaluation: "Evaluation") -> None:
    say(f"outcome: {evaluation.outcome.value}")
    for name, value in {**evaluation.features, **evaluation.scores}.items():
        say(f"{name}: {number(value)}")
    for label, text in evaluation.insights.items():
        say(f"{label}: {text}")


def report(summary: "Summary", as_json: bool) -> None:
    from aeaccel.report.writing import FILE as REPORT
    from aeaccel.report.writing import is_report

    if as_json:
        print_json(summary.to_json())
        return
    say(f"{summary.task}: {summary.state}" + (f" ({summary.reason})" if summary.reason else ""))
    say(f"Programs: {summary.evaluated} in {summary.seconds:.0f} s ({_counts(summary.outcomes)})")
    if summary.replies:
        say(f"Replies: {_counts(summary.replies)}. Tokens: {_counts(summary.tokens) or 0}")
    if summary.seed:
        say()
        say_table([[summary.metric, *_COLUMNS, "best's lead on test (95%)"], *_rows(summary)])
    if summary.proposers:
        say()
        rows = [[name, *map(number, counts.values())] for name, counts in summary.proposers.items()]
        say_table(
            [["proposer", "programs", "ok", "new bests", "gain on train", "cost in evaluations"], *rows]
        )
    if "text" in summary.findings:
        say(f"\n{summary.findings['text']}")
    if summary.warning:
        say(f"\nWarning: {summary.warning}")
    if summary.best and summary.state == "completed":
        unchanged = summary.seed is not None and summary.best.id == summary.seed.id
        opening = "Nothing beat the seed program. " if unchanged else ""
        say(f"\n{opening}The best program is in {summary.folder / 'best'}")
        if unchanged and summary.reason in ("max_programs reached", "max_time reached"):
            say("To search on, give `aeaccel resume` this folder and a larger budget.")
    if summary.state == "completed" and is_report(page := summary.folder / REPORT):
        say(f"The report is {page}")


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)


def _rows(summary: "Summary") -> list[list[str]]:
    def staged(scored: "Standing | Comparison") -> str:
        early = summary.best and scored.score is not None and scored.stages < summary.best.stages
        return number(scored.score) + (f" (stopped at stage {scored.stages})" if early else "")

    def row(label: str, program: "Standing", comparison: "Comparison | None") -> list[str]:
        later = (program.again, program.validation, program.test)
        return [
            label,
            staged(program),
            *(number(s["score"] if s else None) for s in later),
            _lead(comparison),
        ]

    rows = [row(f"best (#{summary.best.id})", summary.best, None)] if summary.best else []
    rows += [row("seed", summary.seed, summary.comparisons.get("seed"))] if summary.seed else []
    for name, comparison in summary.comparisons.items():
        if name != "seed":
            cells = [staged(comparison) if column == summary.compared_on else "" for column in _COLUMNS]
            rows.append([name, *cells, _lead(comparison)])
    return rows


def _lead(comparison: "Comparison | None") -> str:
    from aeaccel.report.wording import signed

    if comparison and comparison.error:
        return f"failed: {comparison.error.splitlines()[-1][:60]}"
    if not comparison:
        return ""
    lead = comparison.own_lead or {"value": comparison.lead, "interval": comparison.interval, "unit": ""}
    if lead["value"] is None:
        return ""
    interval = " ({} to {})".format(*map(signed, lead["interval"])) if lead["interval"] else ""
    return f"{signed(lead['value'])}{lead['unit']}{interval}"
