"""A cache that is damaged, shared or out of reach costs only time."""

import errno
import platform
import pwd
from pathlib import Path

import pytest

from aeaccel import CandidateError
from aeaccel_rtl.confined import confined, write_files
from aeaccel_rtl.kept import kept

FIGURES = {"area": 512.5}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "aeaccel/figures"


def swap(*facts, new=FIGURES):
    """What was kept before `new` joined it."""
    with kept("figures", *facts) as found:
        before = dict(found)
        found.update(new)
    return before


def test_an_entry_that_is_cut_short_or_has_a_bit_flipped_is_right_or_absent(folder):
    swap()
    (entry,) = folder.iterdir()
    good = entry.read_bytes()
    for at, byte in enumerate(good):
        for damaged in (good[:at], good[:at] + bytes([byte ^ 1]) + good[at + 1 :]):
            entry.write_bytes(damaged)
            assert swap() in ({}, FIGURES)
    assert swap() == FIGURES


@pytest.mark.parametrize("fact", ["machine", "python_version"])
def test_another_machine_with_the_same_home_starts_afresh(monkeypatch, fact):
    swap()
    monkeypatch.setattr(platform, fact, lambda: "another")
    assert swap() == {}


def test_of_two_runs_at_once_the_later_leaves_its_entry_whole():
    with kept("figures") as found:
        found.update(FIGURES)
        swap(new={"delay": 1.25})
    assert swap() == FIGURES


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_cache_that_cannot_be_written_keeps_what_it_had(folder, monkeypatch, code):
    def refuse(path, data):
        raise OSError(code, errno.errorcode[code])

    swap()
    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert swap(new={"area": 1.0}) == swap() == FIGURES
    assert len(list(folder.iterdir())) == 1


def test_a_user_with_no_home_folder_does_without(monkeypatch):
    for name in ("XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    assert swap() == swap() == {}


def test_only_the_latest_entries_stay(folder):
    for number in range(20):
        swap(number)
    assert len(list(folder.iterdir())) == 16
    assert swap(19) == FIGURES


def test_the_sandbox_cannot_write_to_the_cache(tools, folder):
    swap()
    (entry,) = folder.iterdir()
    for path in (entry, folder / "new"):
        with pytest.raises(CandidateError, match="PermissionError"):
            confined(tools, write_files, {str(path): "forged"})
    assert swap() == FIGURES
