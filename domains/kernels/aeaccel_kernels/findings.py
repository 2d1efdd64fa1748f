"""What the test shapes say of a heuristic: the figures that a kernel engineer decides on."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aeaccel import Evaluation, table_text
from aeaccel_kernels import pictures
from aeaccel_kernels.kernel import named
from aeaccel_kernels.menus import Menu

RESAMPLES = 2000
MIN_FAMILIES = 5
WORST = 5


@dataclass(frozen=True)
class Findings:
    """A task's `findings`. A speed is the best time on a shape over the time of the config chosen for it."""

    test: Sequence[Menu]
    notes: Sequence[str] = ()

    def __call__(self, tested: Mapping[str, Evaluation]) -> dict[str, Any]:
        best = np.array(tested["best"].cases)
        scored = {
            name: _standing(self.test, np.array(each.cases), best) | {"top3": each.scores.get("top3")}
            for name, each in tested.items()
            if each.ok
        }
        ours = {figure: value for figure, value in scored.pop("best").items() if "speedup" not in figure}
        found = {
            "shapes": len(self.test),
            "families": len({menu.family for menu in self.test}),
            **ours,
            "worst": [
                _miss(self.test[at], best[at])
                for at in np.argsort(best, kind="stable")[:WORST]
                if best[at] < 1
            ],
            "baselines": scored,
            "library": self._library(best),
            "notes": list(self.notes),
        }
        exhibit = pictures.of_tiling(self.test, tested, found)
        return found | {"text": "\n".join(_lines(found))} | exhibit.findings()

    def _library(self, best: NDArray[Any]) -> dict[str, Any] | None:
        speeds = {at: min(m.times) / m.library_time for at, m in enumerate(self.test) if m.library_time}
        if not speeds:
            return None
        menus = [self.test[at] for at in speeds]
        return _standing(menus, np.array(list(speeds.values())), best[list(speeds)]) | {"shapes": len(menus)}


def geometric_mean(menus: Sequence[Menu], ratios: NDArray[Any]) -> tuple[float, list[float] | None]:
    """The weighted geometric mean, and its 95% interval from resampling whole families.

    A percentile interval is too narrow on few families, so it is widened as Student's t would be.
    """
    from scipy.special import ndtr, stdtrit

    weights = np.array([menu.weight for menu in menus])
    family = np.unique([menu.family for menu in menus], return_inverse=True)[1]
    sums, totals = np.bincount(family, weights * np.log(ratios)), np.bincount(family, weights)
    mean, count = math.exp(sums.sum() / totals.sum()), len(sums)
    if count < MIN_FAMILIES:
        return mean, None
    rng = np.random.default_rng(0)
    draws = (rng.integers(count, size=count) for _ in range(RESAMPLES))
    means = [sums[draw].sum() / totals[draw].sum() for draw in draws]
    tail = ndtr(math.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
    return mean, [math.exp(bound) for bound in np.quantile(means, [tail, 1 - tail])]


def _standing(menus: Sequence[Menu], speeds: NDArray[Any], best: NDArray[Any]) -> dict[str, Any]:
    score, interval = geometric_mean(menus, speeds)
    speedup, speedup_interval = geometric_mean(menus, best / speeds)
    fifth = np.quantile(speeds, 0.05, weights=[menu.weight for menu in menus], method="inverted_cdf")
    return {
        "score": score,
        "interval": interval,
        "p5": float(fifth),
        "speedup": speedup,
        "speedup_interval": speedup_interval,
    }


def _miss(menu: Menu, speed: float) -> dict[str, Any]:
    fastest = menu.configs[menu.times.index(min(menu.times))]
    return {"problem": menu.problem, "score": float(speed), "fastest": fastest}


def _lines(found: dict[str, Any]) -> Iterator[str]:
    shapes, families = found["shapes"], found["families"]
    yield f"Share of the best config's speed on {shapes:,} held-out shapes in {families:,} families:"
    others = dict(found["baselines"])
    if library := found["library"]:
        others["library" + (f" ({library['shapes']} shapes)" if library["shapes"] < shapes else "")] = library
    rows = [["", "score (95% by family)", "5th percentile", "best of top 3", "best's speed-up over it"]]
    for name, each in {"best": found, **others}.items():
        speedup = _figure(each.get("speedup"), each.get("speedup_interval"))
        score = _figure(each["score"], each["interval"])
        rows.append([name, score, _figure(each["p5"]), _figure(each.get("top3")), speedup])
    yield table_text(rows)
    if not found["interval"]:
        yield f"An interval needs at least {MIN_FAMILIES} test families."
    if found["worst"]:
        yield "\nWorst shapes:"
    yield from (f"  {miss['score']:.3f}  {named(miss['problem'])}" for miss in found["worst"])
    if found["notes"]:
        yield ""
    yield from (f"Note: {note}" for note in found["notes"])


def _figure(value: float | None, interval: Sequence[float] | None = None) -> str:
    return (
        ""
        if value is None
        else f"{value:.3f}" + (" ({:.3f} to {:.3f})".format(*interval) if interval else "")
    )
