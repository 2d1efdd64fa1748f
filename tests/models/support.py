"""A run's context without the run, and an environment without real credentials."""

import asyncio
import json
import os
import random
import shlex
import sys
from contextlib import AsyncExitStack

import pytest
import tenacity

from aeaccel.models import ensemble, secrets
from aeaccel.program.blocks import Program
from aeaccel.settings import Settings
from aeaccel.store.store import Store

KEY = "dummy-0123456789-not-a-real-key"


class Context:
    def __init__(self, task=None, state=None, **settings):
        self.task, self.settings = task, Settings(**settings)
        self.stack = AsyncExitStack()
        self.state = {} if state is None else state
        self.exchanges = []

    def load(self, key):
        return json.loads(self.state.get(key, "null"))

    def save(self, key, value):
        self.state[key] = json.dumps(value)

    def record(self, exchange):
        self.exchanges.append(exchange)

    def run(self, coroutine):
        async def main():
            async with self.stack:
                return await coroutine

        return asyncio.run(main())


def ask_many(models, prompts, *, purpose="program", state=None):
    """The exchanges of one ensemble that is asked each prompt in turn."""
    context = Context(models=models, state=state)

    async def main():
        models, rng = ensemble.Ensemble(context), random.Random(0)
        return [await models.ask(purpose, "Fixed. ", prompt, rng) for prompt in prompts]

    return context.run(main())


def ask(model, prompt="Sampled."):
    return ask_many([model], [prompt])[0]


def python(code):
    """The spec of a command that runs `code`."""
    return "command:" + shlex.join([sys.executable, "-S", "-c", code])


def recorded(folder, exchanges):
    """The spec that replays a stored run of these exchanges."""
    with Store.create(folder, {}, Program.parse({"p.py": "x = 1"}, strict=False)) as store:
        for exchange in exchanges:
            store.add_exchange(exchange)
    return f"replay:{folder}"


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """No variable leads an SDK to a real account or a proxy, and retries do not wait."""
    for name in list(os.environ):
        if name.upper().startswith(("OPENAI_", "GOOGLE_", "GEMINI_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(ensemble, "BACK_OFF", tenacity.wait_none())
    monkeypatch.setattr(secrets, "_configured", set())
