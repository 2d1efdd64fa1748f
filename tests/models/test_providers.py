"""What is particular to Gemini, Vertex AI or OpenAI."""

import asyncio
import json

import pytest
from google.auth.exceptions import RefreshError
from google.oauth2.credentials import Credentials
from tests.models.server import Fail, Raw, Say
from tests.models.support import KEY, Context, ask

from aeaccel.errors import InputError, RunError
from aeaccel.models.ensemble import Ensemble, Member
from aeaccel.models.gemini import Gemini
from aeaccel.models.settings import ModelSettings


@pytest.mark.parametrize(
    ("spec", "variable"), [("gemini:fake", "GEMINI_API_KEY"), ("openai:fake", "OPENAI_API_KEY")]
)
def test_a_missing_key_is_named_before_any_call(spec, variable):
    with pytest.raises(InputError, match=variable):
        Ensemble(Context(models=[spec]))


def test_gemini_reads_its_usual_variable_and_finds_aliases_on_the_beta_api(serve, monkeypatch):
    server, _ = serve("gemini", ["fine"])
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    ask("gemini:fake")
    ask({"spec": "gemini:fake-latest", "reasoning_effort": 512})
    plain, alias = server.requests
    assert (plain.path, plain.headers["x-goog-api-key"]) == ("/v1/models/fake:generateContent", KEY)
    assert alias.path == "/v1beta/models/fake-latest:generateContent"
    assert alias.body["generationConfig"]["thinkingConfig"] == {"thinking_budget": 512}


@pytest.mark.filterwarnings("ignore:.*is not a valid FinishReason")
@pytest.mark.parametrize(
    ("reason", "status"), [("RECITATION", "blocked"), ("MALFORMED_RESPONSE", "cut_off"), ("NEW", "cut_off")]
)
def test_only_stop_completes_a_gemini_reply(serve, reason, status):
    exchange = ask(serve("gemini", [Say("text", reason)])[1])
    assert (exchange.status, exchange.detail) == (status, reason)


def ask_vertex(server, credentials, monkeypatch):
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    monkeypatch.setenv("GOOGLE_VERTEX_BASE_URL", server.url)
    settings = ModelSettings(spec="gemini:fake")

    async def main():
        model = Gemini(settings, credentials=credentials, project="dummy", location="europe-west4")
        try:
            return await Member(settings, model).ask("program", "", "prompt")
        finally:
            await model.aclose()

    return asyncio.run(main())


def test_vertex_is_called_with_the_project_and_its_token(serve, monkeypatch):
    server, _ = serve("gemini", [Fail(503), "fine"])
    assert ask_vertex(server, Credentials("dummy-token"), monkeypatch).reply == "fine"
    request = server.requests[-1]
    assert "/projects/dummy/locations/europe-west4/publishers/google/models/fake:" in request.path
    assert request.headers["authorization"] == "Bearer dummy-token"


def test_a_lapsed_vertex_login_ends_the_run_with_the_next_step(serve, monkeypatch):
    class Lapsed(Credentials):
        def refresh(self, request):
            raise RefreshError("Reauthentication is needed")

    with pytest.raises(RunError, match=r"gcloud auth.*Reauthentication"):
        ask_vertex(serve("gemini", ["unused"])[0], Lapsed(None), monkeypatch)


def test_openai_variables_reach_only_the_server_that_the_environment_names(serve, monkeypatch):
    named, _ = serve("openai", ["fine"])
    other, _ = serve("openai", ["fine", "fine", Fail(401)])
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nAuthorization: Bearer {KEY}")
    ask(other.spec)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{named.url}/v1/")
    ask(other.spec)
    ask("openai:fake")
    with pytest.raises(RunError, match=r"No key was sent.*api_key_env"):
        ask(other.spec)
    assert KEY not in str(other.requests)
    assert named.requests[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("message", "status", "reply"),
    [
        ({"content": None, "refusal": "I cannot"}, "blocked", ""),
        ({"content": "answer", "reasoning": "musing"}, "complete", "answer"),
        ({"content": "<think>\nmusing\n</think>\n\nanswer"}, "complete", "answer"),
        ({"content": "musing\n</think>\nanswer"}, "complete", "answer"),
        ({"content": "strip('<think></think>')"}, "complete", "strip('<think></think>')"),
        ({"content": [{"type": "thinking"}, {"type": "text", "text": "answer"}]}, "complete", "answer"),
    ],
)
def test_the_shapes_of_compatible_servers_are_read(serve, message, status, reply):
    exchange = ask(serve("openai", [Raw(json.dumps({"choices": [{"message": message}]}).encode())])[1])
    assert (exchange.status, exchange.reply) == (status, reply)
