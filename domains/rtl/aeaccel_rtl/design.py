"""A design's source text, and how to read it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Design:
    """Complete in itself: tools see a copy of `files`, and never the user's own."""

    files: Mapping[str, str]
    """Text by relative path: the sources, and all that they include."""
    sources: tuple[str, ...]
    """The files to compile, in order."""
    top: str
    defines: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)
    """Overrides of the top module's parameters, as Verilog expressions."""
    include_folders: tuple[str, ...] = ()
    classic: bool = False
    """Yosys's own parser reads it. That one alone keeps z, and takes `<=` in an initial block, and
    flip-flops with both set and clear."""
