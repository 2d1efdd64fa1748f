"""Both SDKs against a loopback server that fails as real ones do."""

import asyncio
import random
import time
import traceback
from email.utils import formatdate

import pytest
from tests.models.server import CACHED, DROP, INPUT, OUTPUT, THOUGHTS, Fail, Raw, Say
from tests.models.support import KEY, Context, ask, ask_many

from aeaccel.errors import InputError, RunError
from aeaccel.models import ensemble

pytestmark = pytest.mark.parametrize("kind", ["gemini", "openai"])


def test_usage_counts_thinking_and_the_reply_leaves_it_out(kind, serve):
    _, model = serve(kind, [Say("answer", thought="musing")])
    exchange = ask(model)
    assert exchange.reply == "answer"
    assert (exchange.input_tokens, exchange.cached_tokens) == (INPUT, CACHED)
    assert exchange.output_tokens == OUTPUT + THOUGHTS


def test_missing_usage_is_estimated(kind, serve):
    _, model = serve(kind, [Say("word " * 200, usage=False)])
    exchange = ask(model, "word " * 1000)
    assert 1000 <= exchange.input_tokens <= 2000
    assert 200 <= exchange.output_tokens <= 400


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (Say(None, "blocked_prompt"), "blocked"),
        (Say("half", "safety"), "blocked"),
        (Say(None), "empty"),
        (Say(" \n"), "empty"),
        (Say("half", "length"), "cut_off"),
        (Say(None, "length", thought="all the tokens went here"), "cut_off"),
        (Say("<think>never finished"), "empty"),
        (Say("x" * (2 << 20)), "cut_off"),
    ],
    ids=range(8),
)
def test_an_unusable_reply_has_a_status_and_is_charged_but_not_retried(kind, serve, answer, status):
    server, model = serve(kind, [answer])
    exchange = ask(model)
    assert (exchange.status, exchange.input_tokens, len(server.requests)) == (status, INPUT, 1)


@pytest.mark.parametrize(
    "failure",
    [*map(Fail, (408, 429, 500, 502, 503, 504, 529)), DROP, Raw(b'{"cut', 500), Raw(b"<html>")],
)
def test_a_passing_failure_is_retried(kind, serve, failure):
    server, model = serve(kind, [failure, failure, "at last"])
    exchange = ask(model)
    assert (exchange.reply, exchange.attempts, len(server.requests)) == ("at last", 3, 3)


def test_a_slow_server_is_given_up_on_and_asked_again(kind, serve):
    _, model = serve(kind, [Say("late", delay=60), "prompt"], timeout=0.5)
    assert ask(model).reply == "prompt"


@pytest.mark.parametrize("form", ["seconds", "date", "body"])
def test_no_retry_comes_before_the_time_that_the_server_names(kind, serve, form):
    times = []

    def answer(prompt):
        times.append(time.time())
        if len(times) > 1:
            return "done"
        return {
            "seconds": Fail(429, headers={"Retry-After": "0.3"}),
            "date": Fail(503, headers={"Retry-After": formatdate(time.time() + 1.3, usegmt=True)}),
            "body": Fail(429, details={"details": [{"retryDelay": "0.3s"}]}),
        }[form]

    ask(serve(kind, answer)[1])
    assert times[1] - times[0] >= 0.29


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (Fail(401, f"Incorrect API key provided: {KEY}"), "access was refused"),
        (Fail(403, f"{KEY} lacks permission"), "lacks permission"),
        (Fail(400, "API key not valid. Please pass a valid API key."), "access was refused"),
        (Fail(404, "model fake is not found"), "no such model"),
        (Fail(429, "out of quota", details={"type": "insufficient_quota"}), "no credit"),
        (Fail(429, "daily limit", headers={"Retry-After": "86400"}), "86400 s"),
        (Fail(307, headers={"Location": "/elsewhere"}), "HTTP 307"),
    ],
)
def test_a_lasting_failure_ends_the_run_at_once_and_shows_no_key(kind, serve, failure, cause):
    server, model = serve(kind, ["fine", failure])
    with pytest.raises(RunError, match=cause) as caught:
        ask_many([model], "ab")
    assert len(server.requests) == 2
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_a_rejected_first_call_ends_the_run_with_the_servers_words(kind, serve):
    _, model = serve(kind, [Fail(400, "temperature is not supported")])
    with pytest.raises(RunError, match="temperature is not supported"):
        ask(model)


def test_one_overlong_prompt_costs_one_call_but_an_endless_series_ends_the_run(kind, serve):
    overflow = Fail(400, f"exceeds the context size for {KEY}\x1b[2J")
    server, model = serve(kind, ["fine", overflow, "fine", overflow])
    exchanges = ask_many([model], "abc")
    assert [exchange.status for exchange in exchanges] == ["complete", "failed", "complete"]
    assert exchanges[1].detail == "HTTP 400: exceeds the context size for [redacted] [2J"
    assert exchanges[1].input_tokens == 0
    server, model = serve(kind, ["fine", overflow])
    with pytest.raises(RunError, match="context size"):
        ask_many([model], "a" * 100)
    assert len(server.requests) == 1 + ensemble.MAX_REJECTIONS


def test_a_server_that_stays_down_ends_the_run(kind, serve):
    server, model = serve(kind, ["fine", Fail(503, "overloaded")], retries=1)
    with pytest.raises(RunError, match=r"calls in a row failed.*overloaded"):
        ask_many([model], "a" * 100)
    assert len(server.requests) == 1 + 2 * ensemble.MAX_OUTAGES


def test_an_address_where_nothing_listens_ends_the_run(kind, serve):
    server, model = serve(kind, ["unused"], retries=100)
    server.shutdown()
    server.server_close()
    with pytest.raises(RunError, match="cannot connect"):
        ask(model)


def test_a_reply_is_freed_of_an_echoed_key_and_of_what_utf8_cannot_hold(kind, serve):
    _, model = serve(kind, [f"your key is {KEY}"])
    assert ask(model).reply == "your key is [redacted]"
    _, model = serve(kind, ["half a pair: \ud83d"])
    assert ask(model, "\udc80").reply.encode().startswith(b"half a pair: ")


def test_only_the_options_that_were_set_are_sent(kind, serve):
    server, model = serve(kind, ["fine"])
    ask(model)
    options = {"temperature": 0, "top_p": 0.5, "max_output_tokens": 9, "reasoning_effort": "low"}
    ask({**model, **options, "extra_body": {"grammar": "root"}})
    plain, full = (request.body for request in server.requests)
    if kind == "gemini":
        assert not plain.get("generationConfig")
        assert full["generationConfig"] == {
            "temperature": 0,
            "topP": 0.5,
            "maxOutputTokens": 9,
            "thinkingConfig": {"thinking_level": "LOW"},
        }
    else:
        assert set(plain) == {"model", "messages"}
        assert [full[k] for k in ("temperature", "top_p", "max_tokens", "reasoning_effort")] == [
            0,
            0.5,
            9,
            "low",
        ]
    assert full["grammar"] == "root"


def test_the_key_comes_from_the_named_variable_which_must_be_set(kind, serve, monkeypatch):
    server, model = serve(kind, ["fine"], api_key=None, api_key_env="MINE")
    with pytest.raises(InputError, match="Set MINE"):
        ask(model)
    monkeypatch.setenv("MINE", KEY + "\r\n")
    ask(model)
    headers = server.requests[0].headers
    assert headers.get("x-goog-api-key") == KEY or headers["authorization"] == f"Bearer {KEY}"


def test_many_calls_are_in_flight_at_once_and_all_can_be_cancelled(kind, serve):
    server, model = serve(kind, [Say("late", delay=600)])
    context = Context(models=[model])

    async def main():
        models, rng = ensemble.Ensemble(context), random.Random(0)
        calls = [asyncio.create_task(models.ask("program", "", "a", rng)) for _ in range(120)]
        async with asyncio.timeout(60):
            while len(server.requests) < len(calls):
                await asyncio.sleep(0.01)
        for call in calls:
            call.cancel()
        return await asyncio.gather(*calls, return_exceptions=True)

    assert all(isinstance(result, asyncio.CancelledError) for result in context.run(main()))
