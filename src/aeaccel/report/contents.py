"""What a folder's report holds, in order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aeaccel.locks import is_held
from aeaccel.report import EXHIBIT, accounts, lineage, search, verdict
from aeaccel.report.diffs import unified
from aeaccel.report.exhibit import AnyPicture, Exhibit, Listing, Text
from aeaccel.report.history import History
from aeaccel.report.verdict import Verdict
from aeaccel.report.wording import brief, counted, duration
from aeaccel.store import database
from aeaccel.store.store import Store
from aeaccel.summary import Summary, summarise

GROUP = "aeaccel.reports"
MAX_CODE = 100_000
MAX_ROWS = 40


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    pictures: Sequence[AnyPicture]
    otherwise: str = ""
    """Said when there is nothing to show."""
    steps: Sequence[lineage.Step] = ()


@dataclass(frozen=True)
class Contents:
    title: str
    status: str
    verdict: Verdict
    standings: Sequence[AnyPicture]
    sections: Sequence[Section]


def read_contents(folder: Path) -> Contents:
    if not (folder / database.FILE).is_file() and (exhibit := _of_a_pack(folder)):
        said = Verdict(exhibit.headline, "plain", "", (), exhibit.claims, exhibit.caveats, exhibit.files)
        section = Section("task", exhibit.title, exhibit.pictures)
        return Contents(folder.resolve().name, exhibit.meaning, said, (), [section])
    with Store.open(folder) as store:
        store.db.execute("BEGIN")  # One snapshot, though the run goes on.
        return _of_a_run(store, summarise(store, is_held(folder)))


def _of_a_pack(folder: Path) -> Exhibit | None:
    """A pack may keep folders of its own kind, as the tensor campaign does."""
    from importlib.metadata import entry_points

    return next(filter(None, (entry.load()(folder) for entry in entry_points(group=GROUP))), None)


def _of_a_run(store: Store, summary: Summary) -> Contents:
    exhibit = _exhibit(store) if summary.state == "completed" else Exhibit()
    history = History.read(store, summary.metric, summary.best.id if summary.best else None)
    steps = list(lineage.steps(history, store))
    nothing = "No sound program has been scored."

    def section(id: str, title: str, pictures: Iterable[AnyPicture], otherwise: str) -> Section:
        return Section(id, title, list(pictures), otherwise, steps if id == "lineage" else ())

    sections = [
        *([section("task", exhibit.title, exhibit.pictures, "")] if exhibit.pictures else []),
        section("progress", "Progress", search.progress(history, summary.seconds), nothing),
        section(
            "front",
            "Pareto front",
            search.fronts(history, exhibit.fronts),
            "A front needs two sound programs.",
        ),
        section("lineage", "Lineage", _best(summary, store), nothing),
        section("islands", "Islands", search.islands(history, store.fact("settings") or {}), nothing),
        section("failures", "Failures", accounts.failures(history), "No program failed."),
        section("proposers", "Proposers", accounts.proposers(history, store), "Nothing was proposed."),
    ]
    state = summary.state + (
        f" ({summary.reason})" if summary.state == "completed" and summary.reason else ""
    )
    status = f"{state} · {counted(summary.evaluated, 'program')} in {duration(summary.seconds)}"
    standings = list(verdict.standings(summary, exhibit))
    return Contents(summary.task, status, verdict.judge(summary, exhibit, store), standings, sections)


def _exhibit(store: Store) -> Exhibit:
    stored = store.fact("result").get("findings", {}).get(EXHIBIT)
    if stored is None:
        return Exhibit()
    from pydantic import TypeAdapter, ValidationError

    read = TypeAdapter(Exhibit).validate_python
    try:
        return read(stored)
    except ValidationError as error:
        faults = error.errors()
    # The sound fields stay, or a bad picture would take the task's warnings and intervals with it.
    bad = {fault["loc"][0] for fault in faults if fault["loc"]}
    rest = read({name: value for name, value in stored.items() if name not in bad} if bad else {})
    place = ".".join(map(str, faults[0]["loc"])) or EXHIBIT
    caveat = f"Some of the task's own evidence could not be read: {place}: {faults[0]['msg']}"
    return replace(rest, caveats=[caveat, *rest.caveats])


def _best(summary: Summary, store: Store) -> Iterator[AnyPicture]:
    if not summary.best or not (evaluation := store.evaluation(summary.best.id)):
        return
    if summary.seed and (changes := "\n".join(unified(summary.seed.files, summary.best.files))):
        yield Text("All changes from the seed", brief(changes, MAX_CODE), folded=True)
    files = list(summary.best.files.items())[:MAX_ROWS]
    for path, text in files:
        yield Text(f"{path} of #{summary.best.id}", brief(text, MAX_CODE // len(files)), folded=True)
    said = [*{**evaluation.features, **evaluation.scores}.items()][:MAX_ROWS]
    insights = [(label, brief(text, 2000)) for label, text in list(evaluation.insights.items())[:MAX_ROWS]]
    title = f"What the evaluator said of #{summary.best.id} on train"
    yield Listing(title, ["", "value"], [*said, *insights], folded=True)
