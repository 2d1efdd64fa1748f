"""Runs stored by each released format still open, whole. Never regenerate these files."""

import shutil
from pathlib import Path

import pytest

import aeaccel
from aeaccel.store.store import Store


def test_a_run_in_format_1_opens_and_resumes(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "run")
    summary = aeaccel.status(folder)
    assert (summary.state, summary.evaluated, summary.replies) == ("completed", 6, {"complete": 2})
    assert (summary.best.id, summary.best.test["bits"]) == (4, pytest.approx(6.171789))
    with Store.open(folder) as store:
        assert all("A plain clamp" in exchange.reply for exchange in store.exchanges())
    resumed = aeaccel.resume(folder, max_programs=7, proposers="syntax")
    assert resumed.evaluated == 7
    assert resumed.best.score >= summary.best.score
