"""One call to a model for one child."""

from __future__ import annotations

import random
import re

from aeaccel.models.ensemble import Ensemble
from aeaccel.program.patch import PatchError, apply_reply
from aeaccel.proposers.model.excerpts import line
from aeaccel.proposers.model.meta import MetaPrompts
from aeaccel.proposers.model.prompts import Prompts
from aeaccel.proposers.protocol import Context, Proposal
from aeaccel.records import Exchange, Record, Sample

_UNUSABLE = {
    "blocked": "the reply was blocked",
    "empty": "the reply was empty",
    "cut_off": "the reply was cut off; keep it shorter",
    "failed": "the call failed",
}
_CODE = re.compile(r"^[ \t]*(?:```|<{5})", re.MULTILINE)
_HEADING = re.compile(r"#|\W*Block \d+\W*(\(.*)?$")


class ModelProposer:
    def __init__(self, context: Context) -> None:
        self._prompts = Prompts(context.task, context.settings.prompt)
        self._ensemble = Ensemble(context)
        self._meta = MetaPrompts(context, self._prompts, self._ensemble)

    async def propose(self, sample: Sample, rng: random.Random) -> Proposal:
        await self._meta.evolve(sample, rng)
        advice = self._meta.choose(rng)
        prefix, prompt = self._prompts.program(sample, advice.text, rng)
        exchange = await self._ensemble.ask("program", prefix, prompt, rng)
        # Nothing is awaited from here on, so a cancellation cannot lose a reply that was paid for.
        notes = {"unanswered": True} if exchange.status == "failed" else {"advice": advice.id}
        if exchange.status != "complete":
            cause = _UNUSABLE[exchange.status] + (f" ({exchange.detail})" if exchange.detail else "")
            return Proposal(None, cause, notes=notes, exchange=exchange)
        try:
            child = apply_reply(sample.parent.source, exchange.reply)
        except PatchError as error:
            return Proposal(None, str(error), notes=notes, exchange=exchange)
        return Proposal(child, _idea(exchange), notes=notes, exchange=exchange)

    def observe(self, record: Record) -> None:
        self._meta.observe(record)


def _idea(exchange: Exchange) -> str:
    """The first sentence before the code, where the prompt asks for the idea."""
    prose = _CODE.split(exchange.reply, maxsplit=1)[0].split("\n")
    sentences = (text for text in prose if len(text.split()) > 2 and not _HEADING.match(text))
    return line(next(sentences, "an edit that the model did not explain"), 200)
