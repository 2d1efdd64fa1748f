"""What every kind of model does alike."""

from collections import Counter

import pytest
from tests.models.server import Say
from tests.models.support import KEY, ask, ask_many, python, recorded

from aeaccel.models.settings import ModelSettings

TEXT = 'größer → "$(x)" {{ y }} \\n\n\tindented\n'


@pytest.fixture(params=["gemini", "openai", "command", "replay"])
def echo(request, serve, tmp_path):
    """A model that answers with the sampled part of its prompt."""
    command = python("import sys; sys.stdout.buffer.write(sys.stdin.buffer.read().removeprefix(b'Fixed. '))")
    if request.param == "command":
        return {"spec": command}
    if request.param == "replay":
        return {"spec": recorded(tmp_path, ask_many([command], ["", "other", TEXT]))}
    return serve(request.param, lambda prompt: Say(prompt.removeprefix("Fixed. ")))[1]


def test_text_goes_there_and_back_unchanged_and_is_charged(echo):
    exchange = ask(echo, TEXT)
    assert (exchange.prefix, exchange.prompt, exchange.reply) == ("Fixed. ", TEXT, TEXT)
    assert (exchange.status, exchange.purpose, exchange.attempts) == ("complete", "program", 1)
    assert exchange.model == echo["spec"]
    assert exchange.input_tokens > 0
    assert exchange.output_tokens > 0
    assert KEY not in repr(exchange)


def test_an_empty_reply_is_reported_and_the_next_call_works(echo):
    assert [exchange.status for exchange in ask_many([echo], ["", "other"])] == ["empty", "complete"]


def test_the_stored_settings_hold_no_key_and_load_again(echo):
    stored = ModelSettings(**echo).model_dump(mode="json")
    assert KEY not in str(stored)
    assert ModelSettings(**stored).model_dump(mode="json") == stored


def test_members_are_asked_in_proportion_to_their_weights(serve):
    models = [serve("openai", ["fast"], weight=4)[1], serve("openai", ["strong"])[1]]
    counts = Counter(exchange.reply for exchange in ask_many(models, "a" * 300))
    assert counts["fast"] / 300 == pytest.approx(0.8, abs=0.07)
