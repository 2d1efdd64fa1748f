"""The replies of an earlier run, given again at no cost."""

from __future__ import annotations

from collections import defaultdict
from itertools import islice
from pathlib import Path

from aeaccel.errors import Exhausted, InputError
from aeaccel.models.protocol import Reply
from aeaccel.models.settings import ModelSettings
from aeaccel.proposers.protocol import Context
from aeaccel.store.store import Store


class Replay:
    """Each reply is given once: to the same prompt if that comes, or else in the recorded order."""

    def __init__(self, settings: ModelSettings, context: Context) -> None:
        self._spec, self._context = settings.spec, context
        self._unused: dict[str, dict[int, Reply]] = defaultdict(dict)
        self._by_prompt: dict[int, list[int]] = defaultdict(list)
        self._counts: dict[str, int] = defaultdict(int)
        with Store.open(Path(settings.target)) as store:
            for old in store.exchanges():
                number = self._counts[old.purpose]
                self._counts[old.purpose] += 1
                tokens = old.input_tokens, old.output_tokens, old.cached_tokens
                self._unused[old.purpose][number] = Reply(old.reply, old.status, old.detail, *tokens)
                self._by_prompt[hash((old.purpose, old.prefix + old.prompt))].append(number)
        if not self._counts:
            raise InputError(f"{settings.spec}: that run called no model, so it has no replies to replay")
        for purpose, unused in self._unused.items():
            first, given = context.load(self._key(purpose)) or (0, [])
            for number in (*range(first), *given):
                unused.pop(number, None)

    async def complete(self, prompt: str, purpose: str) -> Reply:
        unused = self._unused[purpose]
        if not unused:
            raise Exhausted(f"{self._spec} has no more replies")
        same = self._by_prompt.get(hash((purpose, prompt)), ())
        reply = unused.pop(next((number for number in same if number in unused), next(iter(unused))))
        self._save(purpose)
        return reply

    async def aclose(self) -> None:
        """The earlier run's store is already closed."""

    def _key(self, purpose: str) -> str:
        return f"{self._spec}:{purpose}"

    def _save(self, purpose: str) -> None:
        """For a resume: the first unused reply, and those after it that were given out of order."""
        unused, count = self._unused[purpose], self._counts[purpose]
        first = next(iter(unused), count)
        ahead = count - first - len(unused)
        given = list(islice((number for number in range(first, count) if number not in unused), ahead))
        self._context.save(self._key(purpose), [first, given])
