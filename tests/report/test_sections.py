"""Each section against figures worked out another way."""

import json
import random
import re
from dataclasses import replace

import pytest
from tests.report.stored import HOSTILE, Page, add, create, failed, scored

from aeaccel import Outcome
from aeaccel.report import lineage
from aeaccel.report.diffs import unified
from aeaccel.store.store import Store


def traces(page, at):
    return {trace["name"]: trace for trace in json.loads(page.figures[at])["data"]}


def test_progress_and_the_front_agree_with_brute_force(tmp_path):
    rng = random.Random(0)
    pairs = [(0.0, 0.0)] + [(rng.randrange(30) / 2, rng.randrange(30) / 2) for _ in range(60)]

    def deep(score, other):
        return replace(scored(score, scores={"other": other}), stages=(0.0, score))

    with Store.open(create(tmp_path, seed=deep(0.0, 0.0)), write=True) as store:
        for at, pair in enumerate(pairs[1:], 1):
            add(store, f"x = {at}", deep(*pair))
        add(store, "x = 'stopped early'", scored(99.0, scores={"other": 99.0}))
    page = Page(tmp_path)
    line, front = traces(page, 0)["best so far"], traces(page, 2)["front"]
    for at, score in zip(line["x"], line["y"], strict=True):
        assert score == max(first for first, _ in pairs[: at + 1])
    beaten = {p for p in pairs for q in pairs if p != q and q[0] >= p[0] and q[1] >= p[1]}
    assert set(zip(front["y"], front["x"], strict=True)) == set(pairs) - beaten


def test_failures_proposers_and_cells_add_up(tmp_path):
    with Store.open(create(tmp_path), write=True) as store:
        add(store, "x = 1", scored(2.0), proposer="model", model="fast", advance=2.0)
        add(store, "x = 1 + 2", scored(5.0), 1, advance=3.0, island=1, cost=40)
        for line, name in ((3, "a"), (44, "bc")):
            add(store, f"x = {line}", failed(f"Traceback\n  line {line}\nIndexError: '{name}' at {line}"))
        add(store, "x = 5", failed("too slow", Outcome.TIMED_OUT), proposer="model", model="fast")
    page = Page(tmp_path)
    assert page.rows["Failures by cause"][1:] == [
        ["crashed", "2", "33.3%", "#3", "IndexError: 'a' at 3"],
        ["timed out", "1", "16.7%", "#5", "too slow"],
    ]
    assert page.rows["Gains and time"][1:] == [
        ["syntax", "3", "1", "1", "3", "1", "42", "3 s"],
        ["model: fast", "2", "1", "1", "2", "1", "2", "2 s"],
    ]
    assert page.rows["Tokens"][1] == ["fast", "program", "2", "2", "200", "14", "0", "4 s"]
    assert json.loads(page.figures[-1])["data"][0]["z"] == [[2, None], [None, 5]]
    assert "-x = 0 +x = 1 " in page.text["lineage"] and "-x = 1 +x = 1 + 2" in page.text["lineage"]
    assert "-x = 0\n+x = 1 + 2" in page.text["lineage"]


def test_a_long_lineage_stays_whole_and_keeps_its_largest_step(tmp_path, monkeypatch):
    monkeypatch.setattr(lineage, "MAX_STEPS", 12)
    with Store.open(create(tmp_path), write=True) as store:
        for at in range(1, 101):
            add(store, f"x = {at}", scored(at + 1000.0 * (at >= 37)), at - 1)
    html = Page(tmp_path).html
    changes = re.findall(r"<del>-x = (\d+)</del><ins>\+x = (\d+)</ins>", html)
    assert len(changes) <= 12 and ("36", "37") in changes
    assert ["0", *(new for _, new in changes)] == [*(old for old, _ in changes), "100"]


def test_large_programs_keep_the_file_small(tmp_path):
    with Store.open(create(tmp_path), write=True) as store:
        for at in range(1, 31):
            add(store, "\n".join(f"x = {at} {n} {'<' * 200}" for n in range(500)), scored(float(at)), at - 1)
    html = Page(tmp_path).html
    assert len(html.encode()) < 8e6 and "The rest is left out" in html


@pytest.mark.parametrize("kinds", [2, 8, 500])
def test_a_diff_turns_the_old_text_into_the_new(kinds):
    rng = random.Random(kinds)
    for _ in range(200):
        old = [str(rng.randrange(kinds)) for _ in range(rng.randrange(1, 60))]
        new = list(old)
        for _ in range(rng.randrange(5)):
            at = rng.randrange(len(new))
            new[at : at + rng.randrange(3)] = [str(rng.randrange(kinds)) for _ in range(rng.randrange(1, 3))]
        text = list(old)
        for line in unified({"f": "\n".join(old)}, {"f": "\n".join(new)}):
            if line[0] == "@":
                at = int(line.split()[-1]) - 1
            elif line[0] == "-":
                assert text.pop(at) == line[1:]
            else:
                text[at:at] = [line[1:]] * (line[0] == "+")
                assert text[at] == line[1:]
                at += 1
        assert text == new


def test_a_small_change_to_repetitive_code_is_a_small_diff():
    old = ["end"] * 3000
    lines = unified({"f": "\n".join(old)}, {"f": "\n".join([*old[:900], "new", *old[900:]])})
    assert [line for line in lines if line[0] in "+-"] == ["+new"]


def test_markup_and_control_characters_stay_text(tmp_path):
    with Store.open(create(tmp_path, name=HOSTILE), write=True) as store:
        evaluation = scored(1.0, scores={HOSTILE: 2.0}, insights={HOSTILE: "\ud800\u202e\x00"})
        add(store, f"x = {HOSTILE}", evaluation, proposer=HOSTILE, description=HOSTILE)
    page = Page(tmp_path)
    assert HOSTILE in page.text["head"] and HOSTILE in page.text["lineage"]
    assert r"\ud800\u202e\x00" in page.text["lineage"] and "img" not in page.tags
    assert all("<" not in json.dumps(json.loads(figure)) for figure in page.figures)


def test_no_key_reaches_the_report(tmp_path, monkeypatch):
    known, unknown = "plain-looking-4711-value", "sk-" + "a1" * 15
    with Store.open(
        create(tmp_path, settings={"models": [{"command": f"ask {unknown}"}]}), write=True
    ) as store:
        add(
            store,
            f"x = '{known}'\ny = '{'.' * 985} {unknown}'",
            scored(1.0),
            model=known,
            description=unknown,
        )
        add(store, "x = 2", failed(f"{'.' * 190} {known}"))
    monkeypatch.setenv("SOME_API_KEY", known)
    html = Page(tmp_path).html
    assert "[redacted]" in html and known[:8] not in html and unknown[:7] not in html
