"""A policy with the usual operations, compiled once so that numba has typed them before any candidate."""

import math


def score(pod, node, after, device, past):
    total = abs(pod.gpu - 1.0) ** 2.0 + math.exp(-pod.cpu) + math.sqrt(pod.cpu) + math.log1p(pod.cpu)
    for free in after.devices:
        total += free if free > 0.5 and free != 1.0 else min(free, 0.5) * (free < 0.5)
    return int(max(total, 0.0) / 2.0) + round(total) + math.floor(total) + math.tanh(total)
