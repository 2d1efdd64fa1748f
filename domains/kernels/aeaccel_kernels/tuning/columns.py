"""What a table's columns mean, and how their names and values may appear in a program."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from aeaccel_kernels.readers.cells import plain


def _block(axis: str) -> str:
    return f"(block|blocksize|tile|tilesize|b|t){axis}|{axis}(block|blocksize|tile|perblock)"


# Spellings by role, in lower case and without punctuation.
_LAUNCH = {
    "split": "split(k|kv|s)?|(k|kv)splits?|num(k|kv)?splits|splitk(factor|slices)",
    "stages": "(num|n|pipeline)?stages|maxconcurrentsteps",
    "warps": "(num|n)?warps",
}
_BATCH = "b|z|bs|batch|batchsize|batchcount"
PROBLEM_ROLES = {
    "gemm": {**{axis: f"(size|dim)?{axis}|{axis}(size|dim)" for axis in "mnk"}, "batch": _BATCH},
    "attention": {
        "seq_q": "(seq|seqlen|len|nctx)q?|q(len|seqlen)|sq?|m",
        "seq_kv": "(seq|seqlen|len|nctx|s)kv?|kv?(len|seqlen)",
        "head_dim": "head(dim|size)|d(head)?|n",
        "heads": "(num|n)?q?heads|hq?",
        "kv_heads": "(num|n)?kvheads|hkv?",
        "batch": _BATCH,
    },
}
CONFIG_ROLES = {
    "gemm": {**{f"block_{axis}": _block(axis) for axis in "mnk"}, **_LAUNCH},
    "attention": {"block_m": _block("[mq]"), "block_n": _block("(n|kv?)"), **_LAUNCH},
}
NEEDED = {
    "gemm": {"m", "n", "k", "block_m", "block_n"},
    "attention": {"seq_q", "head_dim", "heads", "block_m", "block_n"},
}
DEFAULTS = {
    "gemm": {"batch": "1", "block_k": "32", "split": "1", "stages": "3", "warps": "4"},
    "attention": {
        "batch": "1",
        "seq_kv": "seq_q",
        "kv_heads": "heads",
        "split": "1",
        "stages": "2",
        "warps": "4",
    },
}


def squashed(column: str) -> str:
    return re.sub(r"[^a-z0-9]", "", column.lower())


def find_roles(spellings: Mapping[str, str], columns: Iterable[str]) -> dict[str, str]:
    """The column that plays each role."""
    found: dict[str, str] = {}
    for column in columns:
        roles = (
            r for r, text in spellings.items() if r not in found and re.fullmatch(text, squashed(column))
        )
        if role := next(roles, None):
            found[role] = column
    return found


def tiles_it(config_column: str, problem_column: str) -> bool:
    """Whether the names go together, as BLOCK_ROWS does with rows."""
    return bool(re.fullmatch(_block(squashed(problem_column)), squashed(config_column)))


def is_stride(column: str) -> bool:
    return bool(re.search("stride|^ld.$", squashed(column)))


def holds_dtypes(values: Iterable[Any]) -> bool:
    """Whether any value is a dtype, in any spelling, whatever the column's name."""
    return any(re.fullmatch(r"(b?float|u?int|tf|fp)\d+\w*", str(plain(value))) for value in set(values))


def is_numeric(values: Iterable[Any]) -> bool:
    return all(isinstance(value, int | float) for value in values)


def literal(value: Any) -> str:
    """The only way by which a table's text enters a program. It cannot spell a block's marker either."""
    return ascii(value).replace("EVOLVE-", "EVOLVE\\x2d")


def identifier(text: str, taken: Collection[str]) -> str:
    """A fresh variable's name that recalls `text`."""
    stem = re.sub(r"[^a-z0-9]+", "_", text.lower())[:24].strip("_")
    name = stem if stem[:1].isalpha() else f"x{stem}"
    while name in taken or keyword.iskeyword(name) or hasattr(builtins, name):
        name += "_"
    return name
