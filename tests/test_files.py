"""The plumbing that packs share."""

import subprocess
import sys

import pytest

import aeaccel
from aeaccel import InputError

FULL_DISK = """
import resource, sys, pathlib, aeaccel
resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
aeaccel.write_file(pathlib.Path(sys.argv[1]), "x" * 100)
"""


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    aeaccel.write_file(path := tmp_path / "new/file", "é\r\n")
    done = subprocess.run([sys.executable, "-B", "-c", FULL_DISK, path], capture_output=True, text=True)
    assert f"InputError: {path}: cannot write it" in done.stderr
    assert (path.read_bytes(), list(path.parent.iterdir())) == ("é\r\n".encode(), [path])


def test_a_folder_has_one_holder_at_a_time(tmp_path):
    folder = tmp_path / "new"
    with aeaccel.hold_folder(folder, ""), pytest.raises(InputError, match="taken"):
        aeaccel.hold_folder(folder, "taken").__enter__()
    with aeaccel.hold_folder(folder, ""):
        (folder / "file").touch()
    with pytest.raises(InputError, match="cannot use it"), aeaccel.hold_folder(folder / "file", ""):
        pass


@pytest.mark.parametrize("value", ["soon", "0", -1, float("nan")])
def test_a_bad_duration_is_refused_with_its_option(value):
    with pytest.raises(InputError, match="--wait"):
        aeaccel.option_seconds("--wait", value)


def test_durations_and_names_are_read_as_people_write_them():
    assert [aeaccel.option_seconds("", value, allow_zero=True) for value in ("1m30s", 0)] == [90, 0]
    assert aeaccel.split_names(["a, B", "c,"]) == aeaccel.split_names("a,B , c") == ["a", "B", "c"]
    assert aeaccel.split_names(None) == []
