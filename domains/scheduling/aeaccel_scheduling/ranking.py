"""The hot loop: put each pod where the policy scores highest.

A policy is a pure function, so a score holds until its node changes. Each shape of pod keeps a row of
scores, and on arrival rescores only the nodes that have changed since that shape last came.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aeaccel_scheduling.cluster import DROPPED, Row, compiled, fits, shares, take
from aeaccel_scheduling.compiler import call_policy
from aeaccel_scheduling.facts import DEVICE, MAX_DEVICES, NODE, POD
from aeaccel_scheduling.past import Floats, Integers, Summary, fragmented_gpu
from aeaccel_scheduling.trace import ANY_MODEL, WHOLE, Rows

NONE = -1
BLOCK = 32
LINK = np.dtype([(name, "i8") for name in ("older", "newer", "changed", "twin")])
"""Nodes form a ring in order of their last change, closed by one extra link whose `changed` is the clock.
Equal empty nodes score the same, so a node joins the ring only once its earlier `twin` is in use."""
SLOT = np.dtype([("shape", "i8"), ("scored", "i8")])
SCRATCH = np.dtype([("pod", POD), ("after", NODE), ("device", DEVICE)], align=True)


class State(NamedTuple):
    hosts: Rows
    """One for each node, and a last one on which placements are tried."""
    facts: Rows
    links: Rows
    slots: Rows
    scores: Floats
    """[slot, node]: the score of the best placement there, or minus infinity if the pod does not fit."""
    devices: NDArray[np.int8]
    peaks: Floats
    """[slot, block]: the highest score in each block of nodes."""
    scratch: Rows


@compiled
def place(pods: Rows, state: State, past: Summary, policy: int, constants: Rows, out: Integers) -> None:
    for index in range(len(pods)):
        pod: Row = pods[index]
        slot = pod.shape % len(state.slots)
        _rescore(pod, slot, state, past, policy, constants[0])
        node = _best_node(slot, state)
        if node == NONE:
            out[index] = DROPPED
            continue
        device = state.devices[slot, node]
        out[index] = node * MAX_DEVICES + device
        take(pod, state.hosts[node], device)
        state.facts[node]["pods"] += 1
        _describe(state.hosts[node], past, state.facts[node])
        _touch(node, state.links)
        if state.links[node]["twin"] != NONE:
            _touch(state.links[node]["twin"], state.links)
            state.links[node]["twin"] = NONE


@compiled
def refresh(state: State, past: Summary, leaders: Integers) -> None:
    """A new summary of the past changes the facts, and so every score. `leaders` join the ring."""
    for node in range(len(state.facts)):
        _describe(state.hosts[node], past, state.facts[node])
    for slot in range(len(state.slots)):
        state.slots[slot]["shape"] = NONE
    for node in leaders:
        _touch(node, state.links)


@compiled
def _touch(node: int, links: Rows) -> None:
    link: Row = links[node]
    head: Row = links[-1]
    if link.changed:
        links[link.older]["newer"], links[link.newer]["older"] = link.newer, link.older
    head.changed += 1
    link.older, link.newer, link.changed = head.older, len(links) - 1, head.changed
    links[head.older]["newer"] = node
    head.older = node


@compiled
def _describe(host: Row, past: Summary, facts: Row) -> None:
    facts.free_cpu, facts.free_memory = host.cpu / 1000, host.memory / 1024
    facts.free_gpu, facts.idle_devices = host.gpu / WHOLE, host.idle
    facts.fragmented_gpu = fragmented_gpu(host, past.typical)
    mix: Row = past.facts[0]
    facts.cpu_starved_gpu = _starved(facts.free_gpu, facts.free_cpu, mix.cpu_per_gpu)
    facts.memory_starved_gpu = _starved(facts.free_gpu, facts.free_memory, mix.memory_per_gpu)
    facts.model_demand = past.model_demand[host.model]
    for device in range(MAX_DEVICES):
        facts.devices[device] = host.devices[device] / WHOLE


@compiled
def _starved(gpu: float, supply: float, per_gpu: float) -> float:
    return max(0.0, gpu - supply / per_gpu) if per_gpu else 0.0


@compiled
def _rescore(pod: Row, slot: int, state: State, past: Summary, policy: int, constants: Row) -> None:
    entry: Row = state.slots[slot]
    head: Row = state.links[-1]
    scores, peaks = state.scores[slot], state.peaks[slot]
    if entry.shape != pod.shape:
        entry.shape, entry.scored = pod.shape, 0
        scores[:] = -math.inf
        peaks[:] = -math.inf
    facts: Row = state.scratch[0]["pod"]
    facts.cpu, facts.memory, facts.gpu = pod.cpu / 1000, pod.memory / 1024, pod.gpus * pod.milli / WHOLE
    facts.is_shared, facts.is_whole, facts.is_cpu_only = shares(pod), pod.milli == WHOLE, pod.gpus == 0
    facts.is_picky = pod.models != ANY_MODEL
    node = head.older
    while node < len(state.facts) and state.links[node]["changed"] > entry.scored:
        old, new = scores[node], -math.inf
        if fits(pod, state.hosts[node]):
            new, state.devices[slot, node] = _best_device(pod, node, state, past, policy, constants)
        scores[node] = new
        block = node // BLOCK
        if new >= peaks[block]:
            peaks[block] = new
        elif old == peaks[block]:
            peaks[block] = scores[_first_highest(scores, block * BLOCK, BLOCK)]
        node = state.links[node]["older"]
    entry.scored = head.changed


@compiled
def _best_device(
    pod: Row, node: int, state: State, past: Summary, policy: int, constants: Row
) -> tuple[float, int]:
    """Of equally full devices only the first is scored. Among equal scores the fullest device wins."""
    if not shares(pod):
        return _score(pod, node, 0, state, past, policy, constants), 0
    host: Row = state.hosts[node]
    best, chosen = -math.inf, 0
    for device in range(host.gpus):
        free = host.devices[device]
        if free >= pod.milli and _first_with(host, free) == device:
            score = _score(pod, node, device, state, past, policy, constants)
            if score > best or (score == best and free < host.devices[chosen]):
                best, chosen = score, device
    return best, chosen


@compiled
def _first_with(host: Row, free: int) -> int:
    device = 0
    while host.devices[device] != free:
        device += 1
    return device


@compiled
def _score(
    pod: Row, node: int, index: int, state: State, past: Summary, policy: int, constants: Row
) -> float:
    scratch: Row = state.scratch[0]
    before: Row = state.facts[node]
    after, device, trial = scratch.after, scratch.device, len(state.facts)
    state.hosts[trial] = state.hosts[node]
    take(pod, state.hosts[trial], index)
    _describe(state.hosts[trial], past, after)
    after.total_cpu, after.total_memory = before.total_cpu, before.total_memory
    after.total_gpu, after.pods = before.total_gpu, before.pods + 1
    free = state.hosts[node]["devices"][index] if shares(pod) else pod.milli
    left = free - pod.milli
    device.free, device.left = free / WHOLE, left / WHOLE
    device.fit_before, device.fit_after = past.fit[free], past.fit[left]
    device.waste_before, device.waste_after = past.waste[free], past.waste[left]
    score: float = call_policy(policy, constants, scratch.pod, before, after, device, past.facts[0])
    if not math.isfinite(score):
        raise ValueError("score returned NaN or infinity")
    return score


@compiled
def _best_node(slot: int, state: State) -> int:
    """Among nodes with equal scores the first wins."""
    peaks = state.peaks[slot]
    block = _first_highest(peaks, 0, len(peaks))
    return NONE if peaks[block] == -math.inf else _first_highest(state.scores[slot], block * BLOCK, BLOCK)


@compiled
def _first_highest(values: Floats, start: int, count: int) -> int:
    best, highest = start, values[start]
    for index in range(start + 1, start + count):
        if values[index] > highest:
            best, highest = index, values[index]
    return best
