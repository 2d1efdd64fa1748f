"""What a task adds to the report: evidence and pictures, as plain data that is stored with the run."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from aeaccel.report import EXHIBIT

Row = Sequence[int | float | str | None]


@dataclass(frozen=True)
class Claim:
    """One thing that the run shows about the program that ships."""

    kind: Literal["exact", "proved", "measured", "tested"]
    text: str


@dataclass(frozen=True)
class Lead:
    """How far the best program is ahead of a rival, with the 95% interval. Above 0 is ahead."""

    value: float
    interval: tuple[float, float] | None = None
    unit: str = ""
    """Follows the value, as in `% in speed`."""

    def __post_init__(self) -> None:
        if self.interval is not None and not all(b is not None and math.isfinite(b) for b in self.interval):
            object.__setattr__(self, "interval", None)  # As scipy gives for one case, or for equal ones.

    @classmethod
    def of_ratio(cls, ratio: float, interval: Sequence[float] | None, what: str) -> Lead:
        bounds = (100 * (interval[0] - 1), 100 * (interval[1] - 1)) if interval else None
        return cls(100 * (ratio - 1), bounds, f"% in {what}")


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float | str | None]
    y: Sequence[float | str | None]
    labels: Sequence[str] = ()
    """One for each point, shown on hovering."""
    style: Literal["points", "faint", "star", "line", "steps", "bars"] = "points"


@dataclass(frozen=True)
class Picture:
    title: str
    note: str = field(default="", kw_only=True)
    folded: bool = field(default=False, kw_only=True)
    """Show only the title until the reader opens it."""


@dataclass(frozen=True)
class Chart(Picture):
    x: str
    y: str
    """The axes' titles."""
    series: Sequence[Series]
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Heatmap(Picture):
    x: str
    y: str
    columns: Sequence[str]
    rows: Sequence[str]
    cells: Sequence[Sequence[float | None]]
    """By row, from the top."""
    labels: Sequence[Sequence[str]] = ()
    signed: bool = False
    """Colour by sign, around 0."""


@dataclass(frozen=True)
class Listing(Picture):
    """A table."""

    header: Sequence[str]
    rows: Sequence[Row]


@dataclass(frozen=True)
class Text(Picture):
    """Code or a tool's output, in fixed width."""

    text: str


AnyPicture = Chart | Heatmap | Listing | Text


@dataclass(frozen=True)
class Exhibit:
    """Merge `exhibit.findings()` into what `Task.findings` or `Task.conclude` returns."""

    title: str = "Details"
    pictures: Sequence[AnyPicture] = ()
    claims: Sequence[Claim] = ()
    caveats: Sequence[str] = ()
    """What the run does not show."""
    meaning: str = ""
    """How to read the score."""
    cases: str = "cases"
    """What the test cases are, in the plural."""
    leads: Mapping[str, Lead] = field(default_factory=dict)
    """By `seed` or a baseline's name. They replace the t interval of the differences over cases."""
    files: Mapping[str, str] = field(default_factory=dict)
    """What to review beside `best/`: each path in the run's folder, with its purpose."""
    fronts: Sequence[str] | None = None
    """The metrics to set against the main one. By default, all."""
    headline: str = ""
    """For a folder that holds no run, and so has no verdict of its own."""

    def findings(self) -> dict[str, Any]:
        text = json.dumps(asdict(self), default=_plain)
        return {EXHIBIT: json.loads(text, parse_constant=lambda _: None)}


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else list(value)
