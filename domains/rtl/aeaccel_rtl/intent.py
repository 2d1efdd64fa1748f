"""What the user says about how a design is used."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Intent:
    assume: tuple[str, ...] = ()
    """Verilog expressions over the input ports that hold in every cycle, such as `b != 0`."""
    clock: str | None = None
    """By default, the inputs that clock registers."""
    reset: str | None = None
    """An input that is asserted in the first cycles. `!rst_n` is asserted when low."""
    reset_cycles: int = 1
    start: Literal["any", "zero"] = "any"
    """What registers with no initial value hold at power-up."""
