"""The choices that make one structure. `Genes` hold those that differ from the defaults."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from aeaccel_rtl.rewrite.site import Genes


@dataclass(frozen=True)
class Genome:
    # Rows.
    selector: str = "and"
    """One of `booth.SELECTORS`, or `and` for a row per multiplier bit."""
    fold: int = 0
    """See `booth.Row`."""
    plain_rows: int = 0
    """How many low multiplier bits make AND rows all the same. Those settle while the digits are encoded."""
    swap: bool = False
    """Recode the wider operand."""
    row_time: float = 3.0
    """When radix-4 rows settle. Like all times here, it counts exclusive-or gates."""
    rows: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By row number, exceptions to `selector` and `fold`."""
    share: bool = False
    """Work out common factors of constants first, with ripple adders."""

    # The compressor tree.
    full_adder: str = "smallest"
    """One of `cells.FULL_ADDERS`."""
    pairing: float = 0.0
    """How much delay is accepted so that a full adder's slow inputs have one polarity."""
    odd: str = "half_first"
    """One of `tree.ODD`."""
    slow_pin: float = 1.0
    """How much longer a full adder's first two inputs take than its third."""
    carry_time: float = 0.8
    reach: float = 0.0
    """The third input is the latest bit that settles within this time of the second."""
    ripple: int = 0
    """How many low columns the tree finishes by itself."""
    columns: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By column, exceptions to `full_adder`, `odd`, `reach` and `pairing`. A `seed` shakes the order."""

    # The final adder.
    upper: str = "runs"
    """One of `upper.UPPER`."""
    upper_later: int = 0
    """How many of the columns that could count as upper stay ordinary."""
    price: float = 0.1
    """The delay that one more node of a prefix graph must save."""
    upper_price: float = 0.1
    node_time: float = 0.7
    load: float = 0.18
    """The delay of each further reader of a node."""
    tail: float = 2.0
    """How much earlier than the others the upper part needs its carry."""
    seed: int = 0
    spans: Sequence[Sequence[int]] | None = None
    """The prefix graph, as (high, low) columns. Without it, one is planned from the genes above."""
    upper_spans: Sequence[Sequence[int]] | None = None
    propagate: str = "xor"
    """Whether carries pass by a column's `xor` or its `or`, or are Ling's pseudo-carries (`ling`)."""
    shared_xor: bool = True
    select: int = 0
    """How many of the top ordinary columns work out both sums, for a late carry to choose from."""

    def of_row(self, number: int) -> Genome:
        return _except(self, self.rows.get(str(number)))

    def of_column(self, number: int) -> Genome:
        return _except(self, {"seed": 0, **self.columns.get(str(number), {})})


def _except(genome: Genome, changes: Genes | None) -> Genome:
    return Genome(**{**vars(genome), **changes}) if changes else genome
