import pytest

from aeaccel_rtl.confined import open_tools


@pytest.fixture(scope="session")
def tools():
    with open_tools() as opened:
        yield opened
