import pytest
from tests.models.support import KEY

from aeaccel.errors import InputError
from aeaccel.models.secrets import redact
from aeaccel.models.settings import ModelSettings, split_address
from aeaccel.settings import Settings, validate


def refusal(model):
    with pytest.raises(InputError) as caught:
        validate(Settings, {"models": [model]}, "--model")
    return str(caught.value)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("gpt", ("gpt", None)),
        ("qwen:7b@http://localhost:11434/v1/", ("qwen:7b", "http://localhost:11434/v1")),
        ("@cf/a/b@https://example.test/v1/chat/completions", ("@cf/a/b", "https://example.test/v1")),
        ("m@http://[::1]:80/v1", ("m", "http://[::1]:80/v1")),
    ],
)
def test_a_name_and_a_url_are_told_apart(target, expected):
    assert split_address(ModelSettings(spec=f" OpenAI: {target} ").target) == expected


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gemini-pro", "gemini:NAME"),
        ("claude:x", "gemini:NAME"),
        ("command: ", "command:CMD"),
        ("command:sh -c 'open", "quotation"),
        ("gemini:x@http://localhost", "GOOGLE_GEMINI_BASE_URL"),
        ("openai:m@localhost:8080/v1", "http://localhost"),
        ("openai:http://localhost:8080/v1", "NAME@URL"),
        ("openai:@http://localhost:8080/v1", "NAME@URL"),
        ("openai:m@http:///v1", "needs a host"),
        ("openai:m@http://localhost:port/v1", "Port"),
    ],
)
def test_a_malformed_spec_is_refused_with_its_cause(spec, cause):
    assert cause in refusal(spec)


@pytest.mark.parametrize(
    "model",
    [
        f"openai:m@http://me:{KEY}@localhost/v1",
        f"openai:m@http://{KEY}@localhost/v1",
        f"openai:m@http://localhost/v1?code={KEY}",
        f"command:ask --api-key {KEY}",
        f"command:ask -H 'Authorization: Bearer {KEY}'",
        f"command:env VENDOR_TOKEN={KEY} ask",
        f"command:ask sk-{KEY}",
        {"spec": f"command:ask {KEY}", "api_key": KEY},
        {"spec": "openai:m", "api_key_env": KEY},
        {"spec": "openai:m", "extra_body": {"api_key": KEY}},
    ],
)
def test_settings_that_would_store_a_key_are_refused_without_quoting_it(model):
    assert KEY not in refusal(model)


@pytest.mark.parametrize(
    "command",
    [
        """sh -c 'curl -H "Authorization: Bearer $VENDOR_KEY" -d @- http://localhost:8080/v1'""",
        "ask --max-tokens 100000 --key-file /etc/keys/2024-model.txt -m llama-3.1-8b-instruct",
        "python task-0123456789-abcdefghij.py",
    ],
)
def test_a_command_that_only_refers_to_a_key_is_accepted(command):
    assert ModelSettings(spec=f"command:{command}").target == command


@pytest.mark.parametrize(
    "name", ["OPENAI_API_KEY", "HF_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "my_apikey", "API_KEY2"]
)
def test_values_of_secret_variables_are_masked(name, monkeypatch):
    assert redact(f"a {KEY} b") == f"a {KEY} b"
    monkeypatch.setenv(name, KEY)
    assert redact(f"a {KEY} b {KEY}") == "a [redacted] b [redacted]"


def test_configured_keys_are_masked_whatever_their_variable_is_called(monkeypatch):
    monkeypatch.setenv("MINE", KEY)
    ModelSettings(spec="openai:m", api_key_env="MINE")
    ModelSettings(spec="openai:m", api_key=KEY + "-longer")
    assert redact(f"{KEY}-longer {KEY}") == "[redacted] [redacted]"


def test_ordinary_words_numbers_and_paths_are_left_in_programs(monkeypatch):
    values = {"SORT_KEY": "priority", "MAX_TOKEN": "10000000", "KEY_FILE": __file__, "A_KEY": "x1"}
    for name, value in values.items():
        monkeypatch.setenv(name, value)
    assert redact(str(values)) == str(values)


def test_a_models_timeout_reads_like_any_duration():
    assert ModelSettings(spec="command:true", timeout="10m").timeout == 600
