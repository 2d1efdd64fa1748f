"""What was gained, how sure that is, and what to ship. It never claims more than the run shows."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from aeaccel.errors import Outcome
from aeaccel.report.exhibit import AnyPicture, Claim, Exhibit, Lead, Listing, Text
from aeaccel.report.wording import brief, figure, signed
from aeaccel.store.store import SEED_ID, SERVED, Store
from aeaccel.summary import Comparison, Standing, Summary

MAX_FILES = 30

AHEAD, BEHIND, UNCLEAR = "ahead of", "behind", "not clearly ahead of"

_UNCONFIRMED = "The search chose a new program, but no test cases confirm it."
_OTHER_STAGE = "From another stage of the cascade, so it does not compare."
_CLIENT = "The scores came from a client, which ran the programs itself. Nothing here checked them."
_IMPORTS = "The evaluator imports the candidate, so a program could influence its own score. Read the winner."
_NO_SPLIT = (
    "The task has no held-out cases. The winner was chosen on the scores shown, so they may not carry over."
)
_NO_TEST = (
    "The task has no test cases. The validation cases chose the winner, so its score there flatters it."
)


@dataclass(frozen=True)
class Card:
    label: str
    score: str
    remark: str = ""


@dataclass(frozen=True)
class Verdict:
    headline: str
    tone: str = "doubt"
    """`good`, `doubt` or `bad`."""
    basis: str = ""
    cards: Sequence[Card] = ()
    claims: Sequence[Claim] = ()
    caveats: Sequence[str] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    advice: str = ""
    gain: str = ""
    """The figure to decide on: the lead over the seed or the strongest baseline, whichever scores higher."""


def judge(summary: Summary, exhibit: Exhibit, store: Store) -> Verdict:
    best, split = summary.best, summary.compared_on
    changed = _changed(store) if summary.state == "completed" else []
    caveats = [*_caveats(summary, store, changed), *exhibit.caveats]
    if not best:
        over = summary.state in ("completed", "failed")
        headline = "There is nothing to ship." if over else "No sound program has been scored yet."
        return Verdict(headline, "bad" if over else "doubt", caveats=caveats)
    tested = (
        store.held_out("test", record.source.key) if (record := store.record(best.id)) and split else None
    )
    cases = f"{len(tested.cases):,} held-out {exhibit.cases}" if tested else ""
    leads = _leads(summary, exhibit)
    strongest = _strongest(summary)
    cards = _cards(summary, leads, strongest)
    where = cases or ("the validation cases" if split == "validation" else "the train cases")
    basis = f"The metric is {summary.metric}, on {where}; higher is better. {exhibit.meaning}"
    scorer = "A client" if store.fact(SERVED) else "The task's evaluator"
    claims = exhibit.claims or [Claim("tested", f"{scorer} scored it on {where}.")]
    files, advice = _shipment(summary, exhibit, store, changed)
    headline, tone = _headline(summary, leads, strongest, cases)
    if _place(leads.get(strongest or "")) == BEHIND:
        advice += f" The baseline {strongest} does better: prefer it, or resume with a larger budget."
    return Verdict(
        headline, tone, basis, cards, claims, caveats, files, advice, _gain(summary, leads, strongest)
    )


def standings(summary: Summary, exhibit: Exhibit) -> Iterator[AnyPicture]:
    """Everything that was compared, and the task's own account."""
    if len(summary.comparisons) > 1:
        leads = _leads(summary, exhibit)
        rows = [
            [
                name,
                other.score,
                f"failed: {brief(other.error, 200)}" if other.error else _text(leads.get(name)),
            ]
            for name, other in summary.comparisons.items()
        ]
        header = ["", f"{summary.metric} on {summary.compared_on}", "the best program's lead"]
        yield Listing("The seed and every baseline", header, rows, folded=True)
    if text := summary.findings.get("text"):
        yield Text("The task's own account", brief(str(text), 20_000), folded=bool(exhibit.claims))


def _cards(summary: Summary, leads: Mapping[str, Lead], strongest: str | None) -> list[Card]:
    best, seed, split = summary.best, summary.seed, summary.compared_on
    assert best

    def remark(name: str, rival: Standing | Comparison | None) -> str:
        return _OTHER_STAGE if rival and not _compares(summary, rival) else _remark(leads.get(name))

    rows = [("Seed", _score(seed, split), remark("seed", seed))]
    if strongest and (rival := summary.comparisons[strongest]).score is not None:
        rows.append((f"Strongest baseline: {strongest}", rival.score, remark(strongest, rival)))
    author = "the seed itself" if best.id == SEED_ID else f"Its last step was by the proposer {best.proposer}"
    rows.append((f"Best: #{best.id}" if split else f"Best so far: #{best.id}", _score(best, split), author))
    scores = {score for _, score, _ in rows}
    close = len(set(map(figure, scores))) < len(scores)
    return [
        Card(label, f"{score:,.12g}" if close and isinstance(score, float) else figure(score), said)
        for label, score, said in rows
    ]


def _compares(summary: Summary, rival: Standing | Comparison) -> bool:
    """On train, a gate may have stopped one of the two at an earlier stage."""
    assert summary.best
    held_out = summary.compared_on in ("test", "validation")
    return held_out or rival.score is None or rival.stages == summary.best.stages


def _headline(
    summary: Summary, leads: Mapping[str, Lead], strongest: str | None, cases: str
) -> tuple[str, str]:
    assert summary.best
    unchanged = summary.best.id == SEED_ID
    if summary.state != "completed":
        so_far = "Nothing has beaten the seed" if unchanged else "The best so far is known only on train"
        return f"The run is unfinished. {so_far}.", "doubt"
    if unchanged or not cases:
        said = "No gain over the seed was confirmed." if unchanged else _UNCONFIRMED
        return said + _outscored(summary, strongest), "doubt"
    rivals = {"seed": "the seed"} | (
        {strongest: f"the strongest baseline ({strongest})"} if strongest else {}
    )
    places = {label: _place(leads.get(name)) for name, label in rivals.items()}
    if summary.comparisons["seed"].error:
        places["the seed, which failed,"] = AHEAD
        del places["the seed"]
    tone = "good" if set(places.values()) == {AHEAD} else "bad" if BEHIND in places.values() else "doubt"
    phrases = " and ".join(f"{place} {label}" for label, place in places.items())
    return f"The best program is {phrases} on {cases}.", tone


def _gain(summary: Summary, leads: Mapping[str, Lead], strongest: str | None) -> str:
    assert summary.best
    if summary.compared_on != "test" or summary.best.id == SEED_ID:
        return ""
    rivals = {name: summary.comparisons[name].score for name in leads if name in ("seed", strongest)}
    name = max(rivals, key=lambda name: rivals[name] or 0, default=None)
    return f"Its lead over {'the seed' if name == 'seed' else name}: {_text(leads[name])}" if name else ""


def _outscored(summary: Summary, strongest: str | None) -> str:
    assert summary.best
    ours = _value(summary.best, summary.compared_on)
    rival = summary.comparisons[strongest] if strongest else None
    theirs = rival.score if rival and _compares(summary, rival) else None
    higher = ours is not None and theirs is not None and theirs > ours
    return f" The baseline {strongest} scores higher." if higher else ""


def _place(lead: Lead | None) -> str:
    if not lead or not lead.interval:
        return UNCLEAR
    return AHEAD if lead.interval[0] > 0 else BEHIND if lead.interval[1] < 0 else UNCLEAR


def _leads(summary: Summary, exhibit: Exhibit) -> dict[str, Lead]:
    leads = {name: Lead(c.lead, c.interval) for name, c in summary.comparisons.items() if c.lead is not None}
    leads |= exhibit.leads
    if summary.best and summary.best.id == SEED_ID:
        leads.pop("seed", None)
    return leads


def _strongest(summary: Summary) -> str | None:
    ranks = {
        name: (other.stages, other.score)
        for name, other in summary.comparisons.items()
        if name != "seed" and other.score is not None
    }
    return max(ranks, key=ranks.__getitem__, default=None)


def _value(program: Standing, split: str | None) -> float | None:
    if split in ("test", "validation"):
        scores = program.test if split == "test" else program.validation
        return scores["score"] if scores else None
    return program.again["score"] if program.again else program.score


def _score(program: Standing | None, split: str | None) -> float | str:
    if program and (value := _value(program, split)) is not None:
        return value
    held_out = split in ("test", "validation")
    return "failed" if program and (held_out or program.outcome != Outcome.OK) else "not scored"


def _text(lead: Lead | None) -> str:
    if not lead:
        return ""
    sign = "%" if lead.unit.startswith("%") else ""
    bounds = " to ".join(signed(bound) + sign for bound in lead.interval or ())
    return (
        f"{signed(lead.value)}{lead.unit} ({f'95%: {bounds}' if bounds else 'too few cases for an interval'})"
    )


def _remark(lead: Lead | None) -> str:
    return f"The best's lead: {_text(lead)}".replace(" (", "\n(") if lead else ""


def _caveats(summary: Summary, store: Store, changed: Sequence[str]) -> Iterator[str]:
    if summary.state != "completed":
        reason = f" ({brief(summary.reason, 500)})" if summary.reason else ""
        yield f"Its state is {summary.state}{reason}. Held-out cases are shown only once it completes."
    if summary.warning:
        yield brief(summary.warning, 2000)
    if summary.compared_on in ("train", "validation"):
        yield _NO_SPLIT if summary.compared_on == "train" else _NO_TEST
    for name, other in summary.comparisons.items():
        if name != "seed" and other.error:
            yield f"The baseline {name} failed, so nothing was compared with it: {brief(other.error, 200)}"
    if changed:
        names = brief(", ".join(f"best/{name}" for name in changed), 500)
        yield f"These were edited or removed since the run, so this report is not about them: {names}"
    if store.fact(SERVED):
        yield _CLIENT
    # Only other tools' formats name an evaluator there, and all of them import the candidate.
    if (store.fact("task").get("origin") or {}).get("evaluator"):
        yield _IMPORTS


def _published(store: Store) -> Mapping[str, str]:
    """The digest of each file in best/, as the run wrote it."""
    return dict((store.fact("published") or [{}])[-1])


def _changed(store: Store) -> list[str]:
    def digest(path: Path) -> str | None:
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None

    best = store.folder / "best"
    return [name for name, was in _published(store).items() if best.is_dir() and digest(best / name) != was]


def _shipment(
    summary: Summary, exhibit: Exhibit, store: Store, changed: Sequence[str]
) -> tuple[dict[str, str], str]:
    assert summary.best
    if summary.state != "completed":
        return {}, "Nothing is confirmed yet. Until the run completes, best/ holds the best on train."
    what = "the original, unchanged" if summary.best.id == SEED_ID else "the best program"
    digests = _published(store)
    files = {
        f"best/{name}": "edited since the run" if name in changed else what
        for name in list(digests)[:MAX_FILES]
        if (store.folder / "best" / name).is_file()
    }
    more = f"best/ has {len(digests) - MAX_FILES:,} more files." if len(digests) > MAX_FILES else ""
    advice = more if files else f"best/ is not in the folder. `aeaccel show DIR` prints #{summary.best.id}."
    return files | {
        name: use for name, use in exhibit.files.items() if (store.folder / name).exists()
    }, advice
