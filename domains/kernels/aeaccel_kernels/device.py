"""What the harness knows about a GPU."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aeaccel import InputError
from aeaccel_kernels.kernel import Kernel, Problem


@dataclass(frozen=True)
class Device:
    name: str
    arch: int  # Compute capability: 90 is sm_90.
    sms: int
    shared_bytes: int  # The most that one block may have.
    l2_bytes: int
    clock_hz: float
    bytes_per_s: float


# What to compile for when there is no GPU: the facts as an H100's driver reports them.
H100 = Device("NVIDIA H100 80GB HBM3", 90, 132, 232_448, 52_428_800, 1.98e9, 3.35232e12)


# Multiprocessors and shared memory for one block, for tables that say only which card they are from.
_CARDS = {
    "H100.*PCIE": (114, 232_448),
    "H100|H200": (132, 232_448),
    "A100": (108, 166_912),
    "B200": (148, 232_448),
    "V100": (80, 98_304),
}
_CARD_OF_ARCH = {70: "V100", 80: "A100", 90: "H100", 100: "B200"}


def device_facts(
    path: Path, stated: dict[str, Any], sm_count: int | None, shared_bytes: int | None
) -> tuple[dict[str, Any], list[str], set[str]]:
    """Options win, then the table, then the card that it or its file names.

    Returns the facts, a note on any that were assumed, and the names of those that are only an H100's.
    """
    given = {"sm_count": sm_count, "shared_bytes": shared_bytes}
    facts = stated | {fact: value for fact, value in given.items() if value}
    if odd := [fact for fact in given if not 0 < facts.get(fact, 1) < 2**31]:
        option = odd[0].replace("_", "-")
        raise InputError(f"{path}: no device's {odd[0]} is {str(facts[odd[0]])[:20]}. Give --{option}.")
    hint = f"{stated.get('name', '')} {path.name} {_CARD_OF_ARCH.get(stated.get('arch', 0), '')}".upper()
    card = next((values for name, values in _CARDS.items() if re.search(rf"(?:{name})(?!\d)", hint)), None)
    usual = dict(zip(given, card or (H100.sms, H100.shared_bytes), strict=True))
    assumed = [f"--{fact.replace('_', '-')} {value}" for fact, value in usual.items() if fact not in facts]
    source = "from the kind of card" if card else "from an H100"
    guessed = set() if card else usual.keys() - facts.keys()
    inferred = ". A large table's timings may correct the first" if "sm_count" in guessed else ""
    note = f"Device facts assumed {source}: {' '.join(assumed)}{inferred}. Give yours if they differ."
    notes = [note] if assumed else []
    return usual | facts, notes, guessed


def roofline_ms(kernel: Kernel, problem: Problem, device: Device) -> float:
    """A time that no honest launch can beat, or 0 for a kernel that does not state its work.

    The output's bytes are left out, since they may stay in the cache.
    """
    if kernel.flops is None:
        return 0.0
    inputs = kernel.inputs(problem)
    # Dense 16-bit operations per cycle and multiprocessor on each generation's largest chip.
    per_cycle = 2048 if device.arch < 90 else 4096 if device.arch < 100 else 8192
    if any(array.dtype == "int8" for array in inputs):
        per_cycle *= 2
    compute_s = kernel.flops(problem) / (per_cycle * device.sms * device.clock_hz)
    return 1e3 * max(compute_s, sum(array.nbytes for array in inputs) / device.bytes_per_s)
