"""A weighted ensemble of models (the paper's section 2.3), with deadlines, retries and accounting."""

from __future__ import annotations

import asyncio
import math
import random
import re
import time
from dataclasses import replace

import tenacity

from aeaccel.ablations import chosen_models
from aeaccel.errors import Exhausted, RunError
from aeaccel.models.protocol import MAX_REPLY, CallError, Fatal, Model, Reply, Transient, Unreachable
from aeaccel.models.secrets import redact
from aeaccel.models.settings import ModelSettings
from aeaccel.proposers.protocol import Context
from aeaccel.records import Exchange

BACK_OFF: tenacity.wait.wait_base = tenacity.wait_exponential_jitter(initial=1, max=60, jitter=0.5)
MAX_RETRY_AFTER = 900
FIRST_CONTACT_RETRIES = 2
MAX_OUTAGES = 3
"""Calls in a row that spend all their retries, before the run ends."""
MAX_REJECTIONS = 10
CHARACTERS_PER_TOKEN = 3
"""Code is denser than prose. The estimate errs high, so that a token budget binds."""

_TRANSIENT = tenacity.retry_if_exception_type(Transient)
# Some chat templates write the opening tag themselves, so that only the closing one comes back.
_THOUGHTS = re.compile(r"\s*<think>.*?(?:</think>|\Z)|.*?^</think>$", re.DOTALL | re.MULTILINE)


class Ensemble:
    def __init__(self, context: Context) -> None:
        self._members = []
        for settings in chosen_models(context.settings):
            model = open_model(settings, context)
            context.stack.push_async_callback(model.aclose)
            self._members.append(Member(settings, model))
        self._spent: dict[tuple[Member, str], Exhausted] = {}

    async def ask(self, purpose: str, prefix: str, prompt: str, rng: random.Random) -> Exchange:
        """Ask a member drawn by weight. Raises `Exhausted` once none has a reply left for this purpose."""
        while members := [member for member in self._members if (member, purpose) not in self._spent]:
            (member,) = rng.choices(members, [member.settings.weight for member in members])
            try:
                return await member.ask(purpose, prefix, prompt)
            except Exhausted as error:
                self._spent[member, purpose] = error
        raise Exhausted(str(self._spent[self._members[0], purpose]))


def open_model(settings: ModelSettings, context: Context) -> Model:
    if settings.kind != "replay":
        return open_live_model(settings)
    from aeaccel.models.replay import Replay

    return Replay(settings, context)


def open_live_model(settings: ModelSettings) -> Model:
    """Each back end is imported only here: an SDK takes most of a second to load."""
    if settings.kind == "gemini":
        from aeaccel.models.gemini import Gemini

        return Gemini(settings)
    if settings.kind == "openai":
        from aeaccel.models.openai import OpenAI

        return OpenAI(settings)
    from aeaccel.models.command import Command

    return Command(settings)


class Member:
    """One model, and what its calls have shown of its health."""

    def __init__(self, settings: ModelSettings, model: Model) -> None:
        self.settings, self._model = settings, model
        self._has_answered = False
        self._failures = 0
        self._quiet_until = 0.0

    async def ask(self, purpose: str, prefix: str, prompt: str) -> Exchange:
        """Raises `RunError` if going on would only spend the budget on failures."""
        started, prompt = time.monotonic(), _encodable(prompt)
        retrying = tenacity.AsyncRetrying(retry=_TRANSIENT, stop=self._stop, wait=BACK_OFF, reraise=True)
        try:
            reply: Reply = await retrying(self._attempt, prefix + prompt, purpose)
        except CallError as error:
            reply = self._give_up(error)
        else:
            self._has_answered, self._failures = True, 0
        billed = reply.status != "failed"
        input_tokens = reply.input_tokens or billed * _estimate(len(prefix) + len(prompt))
        output_tokens = reply.output_tokens or _estimate(len(reply.text))
        reply = _tidy(reply)
        return Exchange(
            model=self.settings.spec,
            purpose=purpose,
            prefix=prefix,
            prompt=prompt,
            reply=reply.text,
            status=reply.status,
            detail=reply.detail,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cached_tokens=reply.cached_tokens or 0,
            seconds=time.monotonic() - started,
            attempts=retrying.statistics["attempt_number"],
        )

    async def _attempt(self, prompt: str, purpose: str) -> Reply:
        # A server's Retry-After holds back every call to it, not just the one that was told.
        while (delay := self._quiet_until - time.monotonic()) > 0:
            await asyncio.sleep(delay)
        try:
            async with asyncio.timeout(self.settings.timeout):
                return await self._model.complete(prompt, purpose)
        except TimeoutError:
            raise Transient(f"no reply within the model's timeout of {self.settings.timeout:g} s") from None
        except Transient as error:
            if error.retry_after > MAX_RETRY_AFTER:
                raise Fatal(f"the server asks for a wait of {error.retry_after:.0f} s. {error}") from None
            self._quiet_until = max(self._quiet_until, time.monotonic() + error.retry_after)
            raise

    def _stop(self, state: tenacity.RetryCallState) -> bool:
        retries = self.settings.retries
        if not self._has_answered and state.outcome and isinstance(state.outcome.exception(), Unreachable):
            retries = min(retries, FIRST_CONTACT_RETRIES)
        return state.attempt_number > retries

    def _give_up(self, error: CallError) -> Reply:
        self._failures += 1
        cause = _one_line(str(error))
        if isinstance(error, Fatal) or not self._has_answered:
            raise RunError(f"{self.settings.spec}: {cause}") from None
        if self._failures >= (MAX_OUTAGES if isinstance(error, Transient) else MAX_REJECTIONS):
            raise RunError(
                f"{self.settings.spec}: {self._failures} calls in a row failed. "
                f"Resume the run once this is mended: {cause}"
            ) from None
        return Reply("", "failed", cause)


def _tidy(reply: Reply) -> Reply:
    """The reply without inline reasoning or keys, and with the status that its text shows."""
    text = redact(_encodable(reply.text))
    if len(text) > MAX_REPLY:
        return replace(reply, text=text[:MAX_REPLY], status="cut_off", detail="too long")
    if "think>" in text and (thoughts := _THOUGHTS.match(text)):
        text = text[thoughts.end() :].lstrip("\n")
    status = "empty" if reply.status == "complete" and not text.strip() else reply.status
    return replace(reply, text=text, status=status, detail=reply.detail and _one_line(reply.detail))


def _one_line(text: str) -> str:
    """Keys go first: a cut could leave half of one, which would no longer be recognised."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", redact(_encodable(text))).strip()[:600]


def _encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which UTF-8, and so the store, cannot."""
    return text.encode(errors="replace").decode()


def _estimate(characters: int) -> int:
    return math.ceil(characters / CHARACTERS_PER_TOKEN)
