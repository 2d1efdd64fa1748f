import pytest

from aeaccel import InputError, cache_folder


def test_a_cache_that_cannot_be_made_says_how_to_move_it(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.raises(InputError, match=r"file/aeaccel/x: Not a directory.*XDG_CACHE_HOME"):
        cache_folder("x")
