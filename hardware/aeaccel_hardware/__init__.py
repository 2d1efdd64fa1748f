"""Reference designs, their cocotb benches, and the generic cell library."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

GENERIC_LIBRARY = Path(__file__).with_name("generic.lib")
"""A Liberty file of a few cells, which describes no real process."""
_FOLDER = Path(__file__).with_name("designs")


@dataclass(frozen=True)
class Reference:
    top: str
    files: tuple[Path, ...]
    """The Verilog sources, in the order to compile them."""
    bench: tuple[Path, ...]
    """The cocotb test module, then the modules that it imports."""
    clock: str | None = None
    reset: str | None = None
    """Synchronous, and asserted when high."""


def _reference(
    top: str, uses: tuple[str, ...] = (), helpers: tuple[str, ...] = (), clocked: bool = False
) -> Reference:
    files = tuple(_FOLDER / f"{module}.v" for module in (*uses, top))
    bench = tuple(_FOLDER / f"{module}.py" for module in (f"{top}_bench", "ports", *helpers))
    return Reference(top, files, bench, *(("clk", "rst") if clocked else ()))


DESIGNS: Mapping[str, Reference] = {
    reference.top: reference
    for reference in (
        _reference("mac_int8"),
        _reference("dot4_int8"),
        _reference("fma_bf16", helpers=("floats",)),
        _reference("fma_fp8", helpers=("floats",)),
        _reference("systolic_cell", clocked=True),
        _reference("systolic_array", uses=("systolic_cell",), clocked=True),
        _reference("adder32"),
    )
}
