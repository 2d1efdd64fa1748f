from contextlib import ExitStack

import pytest
from tests.models.server import ModelServer
from tests.models.support import KEY, isolated  # noqa: F401


@pytest.fixture
def serve(monkeypatch):
    """`serve(kind, answers, **settings)` starts a server, and gives it with the settings of its model."""

    def start(kind, answers, **settings):
        server = stack.enter_context(ModelServer(answers))
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
        spec = "gemini:fake" if kind == "gemini" else server.spec
        return server, {"spec": spec, "api_key": KEY, **settings}

    with ExitStack() as stack:
        yield start
