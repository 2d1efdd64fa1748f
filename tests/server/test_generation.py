"""What an experiment's settings do to the model's calls, and what bad replies do to the experiment."""

import itertools
import threading
from collections import Counter

import pytest
import yaml
from tests.models.server import INPUT, Fail, ModelServer, Say
from tests.server.support import CONFIG, SEED, Server, number, program, scored

from aeaccel.store.store import Store

COUNT = itertools.count()


def improvement(prompt=""):
    return f"Return a larger number.\n```\ndef value(x):\n    return {next(COUNT)}\n```"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modelled")
    with ModelServer(lambda prompt: model.say(prompt)) as model:
        named = {"gemini-3.7-flash": {"spec": model.spec.replace("fake", "other"), "temperature": 0.1}}
        config = {"model_names": named, "prompt": {"meta_interval": 0}, "max_tokens": 12_000}
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        options = (
            "--model",
            model.spec,
            "--model-name",
            f"own={model.spec}",
            "--config",
            folder / "config.yaml",
        )
        with Server(folder, *options) as server:
            yield server, model


@pytest.fixture
def both(running):
    running[1].say = improvement
    running[1].requests.clear()
    return running


def generation(*models, **settings):
    return {"generationSettings": {"models": list(models), **settings}}


def test_the_prompt_has_what_the_client_said_and_the_fixed_code_only_if_asked(both):
    server, model = both
    seed = program(SEED.replace("#", "//"), path="a.cpp")
    seed["content"]["files"][0]["description"] = "The hot loop."
    seed["evaluation"] = scored(speed=-1e12) | {
        "insights": {"insights": [{"label": "tip", "text": "Unroll."}]}
    }
    for whole in (False, True):
        config = generation(context="Mind the cache.", includeFullProgramInPrompt=whole)
        name = server.started(config | {"programLanguage": "C++"}, seed, maxPrograms=2)
        (child,) = server.work(name)
        prompt = model.requests[-1].prompt
        for said in (
            "Raise the value.",
            "C++",
            "Mind the cache.",
            "The hot loop.",
            "Unroll.",
            "Raise `speed`",
        ):
            assert said in prompt
        assert ("OUTSIDE" in prompt) == whole and "OUTSIDE" in child["content"]["files"][0]["content"]
        assert child["content"]["description"] == "Return a larger number."
        assert server.get(name)["stats"]["inputTokenCount"] == str(INPUT)


def test_names_choose_models_and_weights_share_the_calls(both):
    server, model = both
    first = {"name": "gemini-3.7-flash", "weight": 9, "thinkingLevel": "LOW"}
    server.work(
        server.started(generation(first, {"name": "own", "temperature": 0}), maxPrograms=61, concurrency=4)
    )
    calls = Counter(
        (r.body["model"], r.body["temperature"], r.body.get("reasoning_effort")) for r in model.requests
    )
    assert set(calls) == {("other", 0.1, "low"), ("fake", 0, None)} and calls["other", 0.1, "low"] > 45

    name = server.create(generation({"name": "gemini-3.1-pro-preview", "weight": 9}, {"name": "own"}))
    with Store.open(server.run(name)) as store:
        assert [member["weight"] for member in store.fact("settings")["models"]] == [1 / 9, 1 / 9]
    server.invalid(server.experiments(), {"config": CONFIG | generation({"name": model.spec})})


def test_the_pareto_probability_brings_specialists_in_as_parents(both):
    server, _ = both

    def children_of_the_specialist(chance):
        sampling = {"parentSamplingConfig": {"paretoSamplingConfig": {"paretoSamplingProbability": chance}}}
        name = server.create({"evolutionSettings": sampling}, maxPrograms=22)
        for scores in (scored(score=5, other=0), scored(score=1, other=9)):
            server.post(f"{name}/alphaEvolvePrograms", program(evaluation=scores))
        server.post(f"{name}:start")
        return sum(
            held["parentPrograms"][0].endswith("-1") for held in server.work(name, lambda _: scored(None))
        )

    assert children_of_the_specialist(0) == 0 < children_of_the_specialist(1)


def test_unusable_replies_are_counted_and_do_not_spend_the_budget(both):
    server, model = both
    replies = itertools.cycle(["No code here.", Say(None, "safety"), None])
    model.say = lambda prompt: next(replies) or improvement()
    name = server.started(maxPrograms=5)
    assert list(map(number, server.work(name))) == [3, 6, 9, 12] and len(server.programs(name)) == 5
    stats = server.get(name)["stats"]
    assert (stats["evaluatedCandidatesCount"], stats["unusableRepliesCount"]) == (5, 8)


@pytest.mark.parametrize(
    ("good", "then", "state", "reason"),
    [
        (0, "No code here.", "FAILED", "no usable program"),
        (1, "No code here.", "COMPLETED", "no usable program"),
        (0, Fail(401, "bad key"), "FAILED", "bad key"),
        (1, Fail(401, "bad key"), "PAUSED", "bad key"),
    ],
)
def test_a_model_that_gives_nothing_ends_the_experiment(both, good, then, state, reason):
    server, model = both
    model.say = lambda prompt: improvement() if len(model.requests) <= good else then
    name = server.started(maxPrograms=4)
    server.work(name)
    experiment = server.get(name)
    assert experiment["state"] == state and reason in experiment["stateReason"]
    model.say = improvement
    if state == "FAILED":
        server.premature(f"{name}:resume")
        assert server.ok("DELETE", name) == {}
    else:
        server.post(f"{name}:resume")
        server.work(name)
        assert len(server.programs(name)) == 4


def test_running_out_of_time_after_one_bad_reply_is_no_failure(both):
    server, model = both
    release = threading.Event()
    model.say = lambda prompt: "No code here." if len(model.requests) == 1 or release.wait(60) else ""
    name = server.started(maxDuration="1s")
    server.work(name)
    release.set()
    assert server.get(name)["state"] == "COMPLETED"


def test_a_spent_quota_of_tokens_refuses_a_resume(both):
    server, model = both
    model.say = lambda prompt: Say("x" * 40_000 + "\n" + improvement(), usage=False)
    name = server.started()
    assert len(server.work(name)) == 1 and server.get(name)["stateReason"] == "max_tokens reached"
    server.refused(429, "RESOURCE_EXHAUSTED", "POST", f"{name}:resume", {})
