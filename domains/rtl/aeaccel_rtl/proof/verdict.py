"""What a proof found, and what it took for granted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

Trace = tuple[Mapping[str, int], ...]
"""The inputs' values in each cycle."""
_ROWS_SHOWN = 12


@dataclass(frozen=True)
class Verdict:
    status: Literal["proved", "refuted", "undecided"]
    method: str
    assumptions: tuple[str, ...] = ()
    detail: str = ""
    counterexample: Trace | None = None
    passed: float = 1.0
    """The share of the simulated vectors on which the designs agreed."""
    clock: str | None = None
    """The edge, such as `posedge clk`, that follows each row of the counterexample once its outputs are read.
    Without one, a row is a step: it holds the level of every input, clocks included."""

    @property
    def text(self) -> str:
        lines = [f"{self.status} ({self.method}){': ' if self.detail else ''}{self.detail}"]
        rows = self.counterexample or ()
        if len(rows) > _ROWS_SHOWN:
            lines.append(f"  the last {_ROWS_SHOWN} of {len(rows)} rows:")
        for at, row in list(enumerate(rows))[-_ROWS_SHOWN:]:
            label = f"cycle {at}" if self.clock else f"step {at}" if len(rows) > 1 else "inputs"
            lines.append(f"  {label}: {' '.join(f'{name}={show(value)}' for name, value in row.items())}")
        lines += [f"  assuming: {assumption}" for assumption in self.assumptions or ("nothing",)]
        return "\n".join(lines)

    def to_json(self) -> dict[str, Any]:
        rows = None if self.counterexample is None else [dict(row) for row in self.counterexample]
        return asdict(self) | {"assumptions": list(self.assumptions), "counterexample": rows}


def show(value: int) -> str:
    return str(value) if value < 10 else hex(value)
