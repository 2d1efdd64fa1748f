import os

import pytest

from aeaccel.cache import cache_root
from aeaccel_rtl.confined import open_tools


@pytest.fixture(autouse=True, scope="module")
def private_cache(tmp_path_factory):
    """Runs neither use nor push out the user's kept baselines. A library that was fetched is still found."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AEACCEL_DATA", os.environ.get("AEACCEL_DATA") or str(cache_root()))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "rtl-cache"))
        yield


@pytest.fixture(scope="session")
def tools():
    with open_tools() as opened:
        yield opened
