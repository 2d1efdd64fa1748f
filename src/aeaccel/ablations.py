"""The two ablations of the paper's section 4 that take a part away from a run: other blocks, other models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from aeaccel.errors import InputError
from aeaccel.models.settings import ModelSettings
from aeaccel.program.blocks import Program
from aeaccel.settings import Settings

T = TypeVar("T")


def narrowed(seed: Program, settings: Settings) -> Program:
    """With `only_block`, the markers of every other block read FIXED-BLOCK, so no proposer can touch it."""
    if not settings.only_block:
        return seed
    kept = _numbered(seed.blocks, settings.only_block, "block")
    if any(block.start == 0 for block in seed.blocks):  # No markers: each file is a block.
        if len(seed.blocks) > 1:
            raise InputError("only_block: this program has no EVOLVE-BLOCK markers")
        return seed
    files = {path: _fixed(text) for path, text in seed.files.items()}
    text = seed.files[kept.path]
    start = text.rindex("EVOLVE-BLOCK-START", 0, kept.start)
    end = text.index("EVOLVE-BLOCK-END", kept.end) + len("EVOLVE-BLOCK-END")
    files[kept.path] = _fixed(text[:start]) + text[start:end] + _fixed(text[end:])
    return Program.parse(files, strict=False)


def chosen_models(settings: Settings) -> list[ModelSettings]:
    return (
        [_numbered(settings.models, settings.only_model, "model")] if settings.only_model else settings.models
    )


def _fixed(text: str) -> str:
    return text.replace("EVOLVE-BLOCK-", "FIXED-BLOCK-")


def _numbered(items: Sequence[T], number: int, kind: str) -> T:
    if number > len(items):
        raise InputError(f"only_{kind}: there is no {kind} {number}; choose from 1 to {len(items)}")
    return items[number - 1]
