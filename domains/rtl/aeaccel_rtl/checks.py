"""Proving and measuring designs outside a search."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aeaccel import write_file
from aeaccel_rtl.admit import Original
from aeaccel_rtl.confined import as_input_error, open_tools
from aeaccel_rtl.datasets import IHP_FILE, IHP_SG13G2
from aeaccel_rtl.design import Design
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.proof import Prover, Verdict

if TYPE_CHECKING:
    from aeaccel_rtl.synthesis import Figures, Flow, Library, Sweep

_ANY_USE = Intent()


@dataclass(frozen=True)
class Equivalence:
    verdict: Verdict
    files: Mapping[str, bytes]
    """The miter, and for a refutation the counterexample and its waveform."""


def equiv(
    original: Design,
    rewrite: Design,
    intent: Intent = _ANY_USE,
    seconds: float = 60,
    unsafe_no_sandbox: bool = False,
) -> Equivalence:
    """Raises `InputError` if either cannot be read, or if the rewrite breaks a rule of the lint."""
    with open_tools(unsafe_no_sandbox) as tools, as_input_error():
        first = Original.read(tools, original)
        second = first.admit(tools, rewrite, own_macros=True)
        prover = Prover(tools, first.circuit, intent)
        verdict = prover.prove(second, seconds)
        return Equivalence(verdict, prover.export(second, verdict))


def measure(design: Design, flow: Flow, recipe: str | None = None, unsafe_no_sandbox: bool = False) -> Sweep:
    """The figures of one recipe, or else of a sweep, the best first."""
    from aeaccel_rtl.synthesis import Recipe, Sweep

    with open_tools(unsafe_no_sandbox) as tools, as_input_error():
        circuit = Original.read(tools, design).circuit
        if not recipe:
            return flow.sweep(tools, circuit, cores())
        one = Sweep([flow.measure(tools, circuit, Recipe.parse(recipe))])
    one.scope, one.skipped = "1 recipe, as named", {}
    return one


def cores() -> int:
    return min(16, len(os.sched_getaffinity(0)))


def library_path(liberty: str | Path | None) -> Path | None:
    """A Liberty file, or the name of a fetched one."""
    if liberty and Path(liberty).name == IHP_SG13G2.name and not Path(liberty).exists():
        return IHP_SG13G2.path(IHP_FILE)
    return Path(liberty) if liberty else None


def library_text(library: Library) -> str:
    return "the generic library, which is no real process" if library.generic else f"library {library.name}"


def figures_json(figures: Figures) -> dict[str, Any]:
    return {name: getattr(figures, name) for name in ("area", "delay", "power")} | {
        "recipe": figures.recipe.name
    }


def save(folder: Path, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        write_file(folder / name, content)
