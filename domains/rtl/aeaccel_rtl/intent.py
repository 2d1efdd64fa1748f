"""What the user says about how a design is used."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from aeaccel import InputError

MAX_RESET_CYCLES = 256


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

    def __post_init__(self) -> None:
        if not 1 <= self.reset_cycles <= MAX_RESET_CYCLES:
            raise InputError(f"a reset lasts from 1 to {MAX_RESET_CYCLES} cycles, not {self.reset_cycles}")
        if self.start not in ("any", "zero"):
            raise InputError(f"registers start at 'any' or 'zero', not {self.start!r}")

    @property
    def resets(self) -> dict[str, int]:
        """The reset input, if one is named, and the level that asserts it."""
        if self.reset is None:
            return {}
        text = self.reset.strip()
        return {text[1:].strip(): 0} if text.startswith(("!", "~")) else {text: 1}
