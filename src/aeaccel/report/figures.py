"""Pictures as Plotly's JSON. Plotly reads some HTML in every label, so all text is escaped here."""

from __future__ import annotations

import html
from collections.abc import Sequence
from typing import Any

from aeaccel.report.exhibit import Chart, Heatmap, Series
from aeaccel.report.wording import shown

# Okabe and Ito's colours stay apart for colour-blind readers, on light and dark alike.
_COLOURS = ("#1f82c9", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b5a400")
_GREY = "#8a929c"
_STARS = (("diamond", _GREY), ("star", "#d55e00"))
_SIGNED = [[0, "#d55e00"], [0.5, "rgba(138,146,156,0.12)"], [1, "#1f82c9"]]


def spec(picture: Chart | Heatmap) -> dict[str, Any]:
    x, y = ({"title": {"text": _label(name)}, "automargin": True} for name in (picture.x, picture.y))
    if isinstance(picture, Heatmap):
        flat = {"type": "category", "showgrid": False}
        layout = {"xaxis": x | flat, "yaxis": y | flat | {"autorange": "reversed"}}
        return {"data": [_heatmap(picture)], "layout": layout}
    for axis, bounds in ((x, picture.x_range), (y, picture.y_range)):
        axis.update({"range": bounds} if bounds else {})
    traces, coloured, stars = [], 0, sum(series.style == "star" for series in picture.series)
    for series in picture.series:
        stars -= series.style == "star"
        traces.append(_trace(series, _COLOURS[coloured % len(_COLOURS)], last_star=not stars))
        coloured += series.style not in ("faint", "star")
    return {"data": traces, "layout": {"xaxis": x, "yaxis": y, "showlegend": len(traces) > 1}}


def _trace(series: Series, colour: str, last_star: bool) -> dict[str, Any]:
    symbol, star = _STARS[last_star]
    few = len(series.x) <= 30
    looks: dict[str, dict[str, Any]] = {
        "points": {"mode": "markers", "marker": {"color": colour, "size": 8 if few else 6, "opacity": 0.7}},
        "faint": {"mode": "markers", "marker": {"color": _GREY, "size": 5, "opacity": 0.5}},
        "star": {"mode": "markers", "marker": {"color": star, "size": 15, "symbol": symbol}},
        "line": {"mode": "lines+markers" if few else "lines", "line": {"color": colour}},
        "steps": {"mode": "lines", "line": {"color": colour, "shape": "hv"}},
        "bars": {"type": "bar", "marker": {"color": colour}},
    }
    text = {"hovertext": _labels(series.labels)} if series.labels else {}
    data = {"name": _label(series.name), "x": _values(series.x), "y": _values(series.y), **text}
    return {"type": "scatter", **data, **looks[series.style]}


def _heatmap(picture: Heatmap) -> dict[str, Any]:
    gap = int(len(picture.columns) <= 60)
    signed = {"colorscale": _SIGNED, "zmin": -1, "zmax": 1, "showscale": False}
    plain = {"colorscale": "Viridis", "colorbar": {"thickness": 10, "outlinewidth": 0}}
    text = {"text": [_labels(row) for row in picture.labels], "hoverinfo": "x+y+text"}
    return {
        "type": "heatmap",
        "name": "",
        "x": _labels(picture.columns),
        "y": _labels(picture.rows),
        "z": [_values(row) for row in picture.cells],
        "xgap": gap,
        "ygap": gap,
        "hoverongaps": False,
        **(signed if picture.signed else plain),
        **(text if picture.labels else {}),
    }


def _values(values: Sequence[float | str | None]) -> list[float | str | None]:
    """Whole numbers lose their `.0`, which halves a matrix."""
    return [
        _label(v) if isinstance(v, str) else int(v) if v is not None and abs(v) < 1e15 and v % 1 == 0 else v
        for v in values
    ]


def _labels(texts: Sequence[str]) -> list[str]:
    """Screened together, which is far quicker than one by one."""
    return _label("\n".join(text.replace("\n", " ") for text in texts)).split("\n")


def _label(text: str) -> str:
    return html.escape(shown(text), quote=False)
