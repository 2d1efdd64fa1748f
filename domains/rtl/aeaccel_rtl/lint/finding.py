"""The lint's rules, and what it finds."""

from __future__ import annotations

from typing import NamedTuple

REASONS = {
    "include": "a rewrite may not include files that the original does not",
    "directive": "a rewrite may not add a compiler directive",
    "macro": "a rewrite may not define or test macros, which reach into the files after it",
    "tool": "code under a tool's macro is seen by synthesis or by simulation, not by both",
    "pragma": "this comment is a synthesis pragma, which simulators ignore",
    "line end": "this comment ends in a bare CR, and some tools read on to the next LF",
    "attribute": "this attribute changes what synthesis builds, and simulators ignore it",
    "system": "a system task is not hardware",
    "initial": "an initial block is not hardware, and the original has none",
    "delay": "a delay or a wait is not hardware",
    "event": "synthesis ignores an event control inside a block",
    "statement": "this construct is not hardware",
    "unknown": "an x or z value is one thing in simulation and another in synthesis",
    "floating": "a rewrite may not add an x or z value, and so no tri-state driver",
    "qualifier": "synthesis takes unique and priority on trust; use constant, distinct and complete cases",
    "sensitivity": "simulation would miss a change that this logic needs; use always_comb, or assign",
    "stale": "a block reads this before it writes it, so simulation sees an old value; assign it first",
    "race": "one clocked block assigns this with = and another reads it, so simulation races; use <=",
    "assertion": "this assertion changes a signal, and synthesis drops assertions",
    "strength": "a drive strength is one thing in simulation and another in synthesis",
    "drivers": "this signal has two drivers",
    "undriven": "this signal is read, but it is undriven",
}


class Finding(NamedTuple):
    rule: str
    text: str
    """Enough of the source that a rewrite cannot borrow the original's licence for something else."""
    place: str

    @property
    def key(self) -> tuple[str, str]:
        return self.rule, "".join(self.text.split())

    @property
    def message(self) -> str:
        return f"{self.place}: {' '.join(self.text.split())[:60]}: {REASONS[self.rule]}"
