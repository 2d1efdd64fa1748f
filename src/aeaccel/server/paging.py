"""Pages of a list: their size, and the token that leads from each to the next."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic_core import to_json

from aeaccel.server.errors import InvalidArgument

T = TypeVar("T")

DEFAULT_SIZE = 1_000
"""Google's library reads one page only."""
MAX_SIZE = 10_000
MAX_PAGE_MB = 32


@dataclass(frozen=True)
class Page:
    size: int
    place: tuple[int, ...]
    """Where the page before this one ended. Empty for the first."""
    _seal: int

    @classmethod
    def read(cls, query: Mapping[str, str], listed: str, width: int = 1) -> Page:
        """A token holds `width` numbers, and is good only for the list that `listed` describes."""
        size, token = query.get("pageSize") or "0", query.get("pageToken")
        if not re.fullmatch(r"[0-9]{1,19}", size):
            raise InvalidArgument("pageSize is a whole number, and not below 0")
        seal = zlib.crc32(listed.encode(errors="replace"))
        if token and not re.fullmatch(rf"(?:[0-9]{{1,18}}-){{{width}}}{seal}", token):
            raise InvalidArgument("this pageToken is not from this list, with this filter and order")
        place = tuple(map(int, token.split("-")[:-1])) if token else ()
        return cls(min(int(size) or DEFAULT_SIZE, MAX_SIZE), place, seal)

    def fill(
        self, key: str, ids: Sequence[int], show: Callable[[int], Any], fixed: Sequence[int] = ()
    ) -> bytes:
        """The answer, given the ids from this page on. The next place is `fixed` and the last id shown."""
        items: list[bytes] = []
        room = MAX_PAGE_MB << 20
        while len(items) < min(len(ids), self.size) and room > 0:
            items.append(to_json(show(ids[len(items)])))
            room -= len(items[-1])
        more = b""
        if len(items) < len(ids):
            token = "-".join(map(str, (*fixed, ids[len(items) - 1], self._seal)))
            more = b',"nextPageToken":' + to_json(token)
        return b"{%b:[%b]%b}" % (to_json(key), b",".join(items), more)

    def of(self, key: str, items: Mapping[int, T], show: Callable[[T], Any]) -> bytes:
        """A page of things that are listed by rising id."""
        ids = sorted(id for id in items if (id,) > self.place)
        return self.fill(key, ids, lambda id: show(items[id]))
