import pytest
from tests.server.support import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """With no model."""
    with Server(tmp_path_factory.mktemp("served")) as started:
        yield started
