"""A cluster that places pods as they arrive, by a compiled policy."""

from __future__ import annotations

import numpy as np

from aeaccel_scheduling.cluster import empty_hosts
from aeaccel_scheduling.compiler import Policy
from aeaccel_scheduling.facts import NODE
from aeaccel_scheduling.past import Integers, summarise
from aeaccel_scheduling.ranking import BLOCK, LINK, NONE, SCRATCH, SLOT, State, place, refresh
from aeaccel_scheduling.trace import REQUEST, Rows, as_matrix

FIRST_SUMMARY = 16
SUMMARY_GROWTH = 4
"""A new summary of the past empties the score cache, so they come after 16, 64, 256, ... arrivals."""
MAX_SLOTS = 2048
MAX_CACHED_SCORES = 1 << 24


class Scheduler:
    def __init__(self, nodes: Rows, policy: Policy) -> None:
        self._nodes, self._policy = nodes, policy
        self._state, leaders = _empty_state(nodes)
        self._arrived: list[Integers] = []
        self._count, self._summary_due = 0, FIRST_SUMMARY
        self._past = summarise(np.empty(0, REQUEST), nodes)
        refresh(self._state, self._past, leaders)

    def place(self, pods: Rows) -> Integers:
        """Each pod's placement, as `replay` reads it. How pods are split among calls changes nothing."""
        placements = np.empty(len(pods), np.int64)
        done = 0
        while done < len(pods):
            batch = pods[done : done + self._summary_due - self._count]
            place(
                batch,
                self._state,
                self._past,
                self._policy.address,
                self._policy.constants,
                placements[done:],
            )
            self._arrived.append(as_matrix(batch))
            self._count, done = self._count + len(batch), done + len(batch)
            if self._count == self._summary_due:
                self._summary_due *= SUMMARY_GROWTH
                self._past = summarise(np.concatenate(self._arrived).view(REQUEST)[:, 0], self._nodes)
                refresh(self._state, self._past, np.empty(0, np.int64))
        return placements


def _empty_state(nodes: Rows) -> tuple[State, Integers]:
    """The state of an empty cluster, and the first node of each kind."""
    count, blocks = len(nodes), -(-len(nodes) // BLOCK)
    facts = np.zeros(count, NODE)
    facts["total_cpu"], facts["total_memory"] = nodes["cpu"] / 1000, nodes["memory"] / 1024
    facts["total_gpu"] = nodes["gpus"]
    order = np.lexsort(as_matrix(nodes).T)
    repeats = np.append(False, nodes[order[1:]] == nodes[order[:-1]])
    links = np.zeros(count + 1, LINK)
    links["older"], links["newer"], links["twin"] = count, count, NONE
    links["twin"][order[np.flatnonzero(repeats) - 1]] = order[repeats]
    slots = min(MAX_SLOTS, MAX_CACHED_SCORES // count)
    state = State(
        hosts=empty_hosts(nodes[np.arange(count + 1) % count]),
        facts=facts,
        links=links,
        slots=np.zeros(slots, SLOT),
        scores=np.empty((slots, blocks * BLOCK)),
        devices=np.empty((slots, count), np.int8),
        peaks=np.empty((slots, blocks)),
        scratch=np.zeros(1, SCRATCH),
    )
    return state, order[~repeats]
