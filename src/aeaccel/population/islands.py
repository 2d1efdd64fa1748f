"""The default strategy: islands of MAP-Elites cells, with migration (the paper's section 2.5)."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable
from typing import Any

from aeaccel.population.cells import Cell, Grid
from aeaccel.population.front import Front
from aeaccel.records import Record, Sample
from aeaccel.settings import PopulationSettings

CHAMPION_SHARE = 0.6
"""Of the draws that exploit, those that take the best program of all instead of an island's."""
PATIENCE = 20
"""The count of children at which a program's weight as a parent has halved."""


class Islands:
    def __init__(self, first: Record, settings: PopulationSettings, rank: Callable[[Record], Any]) -> None:
        self._settings, self._rank = settings, rank
        self._grid = Grid(first, settings.features, settings.bins)
        self._grid.observe(first)
        self.cells: list[dict[Cell, Record]] = [
            {self._grid.cell(first): first} for _ in range(settings.islands)
        ]
        self.front = Front(rank)
        self.front.add(first)
        self._best = first
        self._children: Counter[int] = Counter()
        self._seen = 0

    def add(self, record: Record, sound: bool) -> None:
        self._children.update(record.parents[:1])
        if sound:
            if self._grid.observe(record):
                self._cut_again()
            self._place(record, self.cells[record.island % len(self.cells)])
            self.front.add(record)
            self._best = max(self._best, record, key=self._rank)
        self._seen += 1
        if self._seen % self._settings.migration_interval == 0:
            self._migrate()

    def sample(self, rng: random.Random) -> Sample:
        island = rng.randrange(len(self.cells))
        locals_ = sorted(self.cells[island].values(), key=self._rank, reverse=True)
        if rng.random() < self._settings.pareto:
            parent = rng.choice(self.front.specialists())
        elif rng.random() < self._settings.exploration:
            parent = rng.choice(locals_)
        elif rng.random() < CHAMPION_SHARE:
            parent = self._best
        else:
            weights = [place**-2 / (PATIENCE + self._children[r.id]) for place, r in enumerate(locals_, 1)]
            parent = rng.choices(locals_, weights)[0]
        if all(parent is not member for member in locals_):
            # A foreign parent's child goes home with it; only migration mixes the islands.
            island = parent.island % len(self.cells)
        others = locals_[1:] + self.front.specialists()
        offered = [
            locals_[0],
            self._best,
            *rng.sample(others, min(len(others), self._settings.inspirations + 1)),
        ]
        distinct = {record.id: record for record in offered if record.id != parent.id}
        inspirations = list(distinct.values())[: self._settings.inspirations]
        return Sample(parent, tuple(sorted(inspirations, key=self._rank, reverse=True)), island=island)

    def _place(self, record: Record, cells: dict[Cell, Record]) -> None:
        cell = self._grid.cell(record)
        cells[cell] = max(cells.get(cell, record), record, key=self._rank)

    def _cut_again(self) -> None:
        for cells in self.cells:
            owners = list(cells.values())
            cells.clear()
            for owner in owners:
                self._place(owner, cells)

    def _migrate(self) -> None:
        """Each island sends its best to the next in a ring."""
        bests = [max(cells.values(), key=self._rank) for cells in self.cells]
        for index, best in enumerate(bests):
            self._place(best, self.cells[(index + 1) % len(self.cells)])
