"""Writing the report and the exports: nothing of the user's is lost, and text stays text."""

import csv
import json
import os
import resource

import pytest
from tests import runs
from tests.report.stored import add, create, failed, program, scored

import aeaccel
from aeaccel.store.store import Store

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1", "\r=1"]


def test_a_file_of_the_users_is_kept_and_the_run_still_completes(tmp_path, caplog):
    (folder := tmp_path / "run").mkdir()
    (folder / "report.html").write_text("mine")
    assert aeaccel.run(runs.task(), folder, max_programs=1, workers=1).state == "completed"
    assert "not a report of ours" in caplog.text
    assert "--out" in runs.cli("report", folder, code=2).stderr
    assert (folder / "report.html").read_text() == "mine"
    other = tmp_path / "other.html"
    assert runs.cli_json("report", folder, "--out", other) == {"report": str(other)}


def test_a_failed_write_leaves_the_old_report_and_no_litter(tmp_path):
    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    old = aeaccel.write_report(create(tmp_path)).read_bytes()
    assert "cannot write" in runs.cli("report", tmp_path, code=2, preexec_fn=full_disk).stderr
    assert (tmp_path / "report.html").read_bytes() == old and not list(tmp_path.glob(".*"))


def test_a_folder_that_is_no_run_is_named(tmp_path):
    with pytest.raises(aeaccel.InputError, match="not a run"):
        aeaccel.write_report(tmp_path)
    assert not list(tmp_path.iterdir())


def test_exports_hold_every_program_and_formulas_stay_text(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "plain-looking-4711-value")
    with Store.open(create(tmp_path), write=True) as store:
        for text in FORMULAS:
            add(store, f"x = {text!r}", failed(text), proposer=text, description=text)
        add(store, "x = 'é,\"plain-looking-4711-value'", scored(-2.5, scores={"=other": 3.0}), 2)
        store.add(aeaccel.Record(9, program("queued"), aeaccel.Evaluation()))
    table, lines = tmp_path / "all.csv", tmp_path / "all.jsonl"
    runs.cli("report", tmp_path, "--csv", table, "--jsonl", lines)
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    objects = [json.loads(line) for line in lines.read_text().splitlines()]
    for name in ("proposer", "description", "error"):
        assert [row[name] for row in rows[1:8]] == [f"'{text}" for text in FORMULAS]
    assert [each["description"] for each in objects[1:8]] == FORMULAS
    code = program("x = 'é,\"[redacted]'").files["program.py"]
    assert [rows[8][name] for name in ("score", "scores.=other", "parents", "code")] == [
        "-2.5",
        "3.0",
        "2",
        code,
    ]
    assert objects[8]["files"] == {"program.py": code} and objects[9]["outcome"] is None


@pytest.mark.parametrize(
    ("name", "cause"), [("mine.csv", "exists"), ("a.xls", ".csv or"), ("no/a.csv", "No such")]
)
def test_a_bad_export_target_is_refused(tmp_path, name, cause):
    (create(tmp_path) / "mine.csv").write_text("mine")
    with pytest.raises(aeaccel.InputError, match=cause):
        aeaccel.export_programs(tmp_path, tmp_path / name)
    assert (tmp_path / "mine.csv").read_text() == "mine"


def test_force_replaces_an_export_but_never_the_store(tmp_path):
    (create(tmp_path) / "old.CSV").write_text("old")
    assert aeaccel.export_programs(tmp_path, tmp_path / "old.CSV", force=True).read_text().startswith('"id"')
    with pytest.raises(aeaccel.InputError, match="store"):
        aeaccel.export_programs(tmp_path, tmp_path / "run.db", "csv", force=True)


def test_an_export_never_replaces_a_pipe_or_a_link(tmp_path):
    """As /dev/stdout and /dev/null are."""
    os.mkfifo(pipe := create(tmp_path) / "pipe")
    (link := tmp_path / "link").symlink_to("run.db")
    for path in (pipe, link):
        with pytest.raises(aeaccel.InputError, match="not a plain file"):
            aeaccel.export_programs(tmp_path, path, "csv", force=True)
    assert pipe.is_fifo() and link.is_symlink()


@pytest.mark.parametrize("secret", ['pass"word-4711', "pässword-4711", "back\\slash-4711"])
def test_a_secret_that_json_would_escape_is_masked(tmp_path, monkeypatch, secret):
    with Store.open(create(tmp_path), write=True) as store:
        add(store, f"x = 1  # {secret}", failed(secret), description=secret)
    monkeypatch.setenv("DB_PASSWORD", secret)
    text = aeaccel.export_programs(tmp_path, tmp_path / "all.jsonl").read_text()
    assert "-4711" not in text and json.loads(text.splitlines()[1])["description"] == "[redacted]"
