"""Families of related shapes, and the side of the train/test split that each is on."""

from __future__ import annotations

import collections
import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

from aeaccel_kernels.kernel import Problem

SPLITS = ("train", "test")
# Integers that describe a layout or a variant, not a size.
_VARIANT = re.compile(r"stride|subgraph|causal|^is_|^trans|layout|dtype", re.IGNORECASE)


def family_name(sizes: Iterable[Any], any_order: bool = True) -> str:
    if any_order:
        sizes = sorted(sizes, key=lambda value: (isinstance(value, str), value))
    return "x".join(map(str, sizes))


def side(family: str) -> str:
    """A hash, so that the side does not depend on what else is in the file."""
    return SPLITS[_digest(family)[0] % 2]


def families(problems: Sequence[Problem], columns: Sequence[str]) -> list[str]:
    """Related problems share `columns` in any order. By default they share their sizes, whatever the
    dtype or layout, and a matrix product is related to its transposes too."""
    sizes = [name for name, value in problems[0].items() if type(value) is int and not _VARIANT.search(name)]
    any_order = bool(columns) or {name.lower() for name in sizes} == {"m", "n", "k"}
    names = sorted(columns or sizes or problems[0], key=str.lower)
    return [family_name((problem[name] for name in names), any_order) for problem in problems]


def halves(names: Sequence[str]) -> list[str]:
    """The side of each problem, given its family. Where the hash is worse than 40/60, families are dealt."""
    sides = {name: side(name) for name in set(names)}
    if not 0.4 <= sum(sides[name] == "test" for name in names) / len(names) <= 0.6:
        sizes, held = collections.Counter(names), dict.fromkeys(SPLITS, 0)
        for name in sorted(sizes, key=lambda name: (-sizes[name], _digest(name))):
            sides[name] = min(held, key=held.__getitem__)
            held[sides[name]] += sizes[name]
    return [sides[name] for name in names]


def _digest(family: str) -> bytes:
    return hashlib.sha256(family.encode()).digest()
