"""Small neural networks that smooth the timings. They are never exported: the cost terms learn from them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from aeaccel_kernels.tuning.grid import Array, Grid

HIDDEN = 64
BATCH = 16
RATE = 0.01
DECAY = 0.2
NOISE = 0.1
"""Added to a problem's standardised features, so that no shape can be memorised."""
MARGIN = 0.5
"""A network is trusted so many standard deviations beyond the problems that it learnt from."""
TEMPERATURES = (0.15, 0.8)
"""In log2 time. The first separates the best configs, and the second keeps slow ones in their place."""


def softmin(cost: Array, temperature: float) -> Array:
    """The chance of each config [P, C]. An infinite cost has none."""
    odds: Array = np.exp(np.maximum((cost.min(1, keepdims=True) - cost) / temperature, -30))
    return np.asarray(odds / odds.sum(1, keepdims=True))


@dataclass(frozen=True)
class Network:
    mean: Array
    scale: Array
    layers: list[Array]
    reach: tuple[Array, Array]
    """The range of each feature's mean over a menu in which it is trusted."""

    def predict(self, values: Array) -> Array:
        """Log2 time [P, C], up to a constant for each problem.

        A network's slopes mean nothing beyond its lessons, so a problem out there is moved to their edge.
        The differences between its configs are kept.
        """
        centre = values.mean(1, keepdims=True)
        values = values + (centre.clip(*self.reach) - centre)
        parts = np.array_split(values, len(values) // 128 + 1)
        return np.concatenate([_forward(self.layers, self.inputs(part))[0] for part in parts])

    def inputs(self, values: Array) -> Array:
        return np.asarray((values - self.mean) / self.scale)


def train(grid: Grid, steps: int, rng: np.random.Generator) -> Network:
    """AdamW on the cross-entropy between the soft minima of measured and predicted times."""
    rows = grid.values[np.isfinite(grid.regret)]
    width = rows.shape[1]
    shapes = [(width, HIDDEN), (HIDDEN,), (HIDDEN, HIDDEN), (HIDDEN,), (HIDDEN,), (width,)]
    spreads = [width**-0.5, 0.3, HIDDEN**-0.5, 0.1, 0.02, 0]
    flat = np.concatenate([rng.normal(0, s, math.prod(n)) for n, s in zip(shapes, spreads, strict=True)])
    flat = flat.astype(np.float32)
    parts = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
    layers = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    centres, scale = grid.values.mean(1), rows.std(0) + 1e-6
    reach = centres.min(0) - MARGIN * scale, centres.max(0) + MARGIN * scale
    network = Network(rows.mean(0), scale, layers, reach)
    inputs = network.inputs(grid.values)
    padding = np.where(np.isfinite(grid.regret), 0, np.inf).astype(np.float32)
    wanted = np.sum([softmin(grid.regret, t) for t in TEMPERATURES], axis=0)
    chance = np.sqrt(grid.weight.astype(float))  # Rare shapes still teach about common ones.
    batches = rng.choice(len(inputs), (steps, BATCH), p=chance / chance.sum())
    first, second = np.zeros_like(flat), np.zeros_like(flat)
    for step, batch in enumerate(batches, 1):
        x = inputs[batch] + NOISE * rng.standard_normal((BATCH, 1, width), np.float32)
        cost, saved = _forward(layers, x)
        slope = wanted[batch] - sum(softmin(cost + padding[batch], t) for t in TEMPERATURES)
        gradient = _backward(layers, saved, slope.ravel())
        first += 0.1 * (gradient - first)
        second += 0.01 * (gradient**2 - second)
        rate = RATE * min(step / 100, 1 - step / steps)
        flat -= rate * (first / (np.sqrt(second) + 1e-6) + DECAY * flat)
    return network


def _forward(layers: list[Array], inputs: Array) -> tuple[Array, tuple[Array, Array, Array]]:
    w1, b1, w2, b2, out, skip = layers
    x = inputs.reshape(-1, inputs.shape[-1])
    h1 = np.maximum(x @ w1 + b1, 0)
    h2 = np.maximum(h1 @ w2 + b2, 0)
    return (h2 @ out + x @ skip).reshape(inputs.shape[:-1]), (x, h1, h2)


def _backward(layers: list[Array], saved: tuple[Array, Array, Array], slope: Array) -> Array:
    x, h1, h2 = saved
    d2 = np.outer(slope, layers[4]) * (h2 > 0)
    d1 = (d2 @ layers[2].T) * (h1 > 0)
    parts = x.T @ d1, d1.sum(0), h1.T @ d2, d2.sum(0), slope @ h2, slope @ x
    return np.concatenate([part.ravel() for part in parts])
