"""Finding the places in a design that are worth rebuilding."""

from __future__ import annotations

from dataclasses import replace

from aeaccel_rtl.netlist import Netlist
from aeaccel_rtl.rewrite.controls import Supports
from aeaccel_rtl.rewrite.decoders import decoder_sites
from aeaccel_rtl.rewrite.dividers import divider_sites
from aeaccel_rtl.rewrite.mux_sites import selection_sites
from aeaccel_rtl.rewrite.pairs import pair_sites
from aeaccel_rtl.rewrite.priority import priority_sites
from aeaccel_rtl.rewrite.shape import Placed
from aeaccel_rtl.rewrite.shifters import shifter_sites
from aeaccel_rtl.rewrite.site import Site
from aeaccel_rtl.rewrite.sum_sites import sum_sites
from aeaccel_rtl.rewrite.survey import Survey

MAX_KEYS = 64
MIN_GATES = 6
EFFORT = 1_200_000
"""For each kind of site. In a design too large for it, what is nearest the outputs is looked at first."""


def find_sites(netlist: Netlist, replaceable: frozenset[int]) -> list[Site]:
    """The most valuable first, in at most `MAX_KEYS` shapes. They drive only `replaceable` nets."""
    survey = Survey(netlist, replaceable)
    supports = Supports(survey)
    found: list[Placed] = []
    # These are generators, so each does its work after its effort is set.
    for sites in (
        sum_sites(survey),
        pair_sites(survey),
        priority_sites(survey),
        shifter_sites(survey),
        divider_sites(survey),
        selection_sites(survey, supports),
        decoder_sites(survey, supports),
    ):
        survey.effort = EFFORT
        found += sites
    shapes: dict[str, dict[object, Placed]] = {}
    for site in sorted(found, key=lambda site: -site.worth):
        if site.size >= MIN_GATES:
            shapes.setdefault(site.key, {}).setdefault(site.outputs, site)
    groups = [list(group.values()) for group in shapes.values()]
    best = sorted(groups, key=lambda group: -sum(site.worth for site in group))[:MAX_KEYS]
    # Overlapping sites compete one against one, so a shape's place is that of its best site.
    best.sort(key=lambda group: -group[0].worth)
    return [replace(site, shape=group[0].shape, names=group[0].names) for group in best for site in group]
