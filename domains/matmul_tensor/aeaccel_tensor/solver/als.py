"""Alternating least squares on graded seed products, for a batch of starts at once.

It minimises |T - sum_s u_s v_s w_s|^2 over the equations whose grades sum to zero, plus a ridge. With v and w
held, the entries of u that have grade g share one normal matrix,

    N_g = sum over h + k = -g of Gram_h(v) * Gram_k(w),

a convolution over the group, which its characters turn into a product. One over-relaxed Gauss-Seidel pass
stands in for the solve: it costs S^2 and not S^3, and reaches schemes in no more sweeps.

Axes: G grades, E entries of a grade (padded with zeros), S seeds, B starts. Starts come last, so that they
fill the vector lanes of a CPU and the threads of a GPU.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax


class Tables(NamedTuple):
    """A symmetry as data, so that one compiled solver serves every labelling."""

    characters: jax.Array  # (G, G)
    pairs: jax.Array  # (3, 2, K, G * E): an entry of factor f meets these entries of the next two factors
    counts: jax.Array  # (3, K, G * E): 1 where that pair is real, and 0 where it is padding
    turn: jax.Array  # (S,): under cyclic symmetry, v = u[turn]


class _State(NamedTuple):
    factors: tuple[jax.Array, jax.Array, jax.Array]  # the next one to solve for comes first
    spectrum: jax.Array  # the transformed Gram matrices of the factor before last
    # Those of the last factor, untransformed. If both were made in one step, XLA's CPU back end would fuse
    # their sum with the transform's reshape, into scalar code.
    gram: jax.Array
    normal: jax.Array
    target: jax.Array


def sweep(
    factors: jax.Array,  # (3, G, S, E, B)
    weights: jax.Array,  # (S, B): each seed's share of the ridge
    tables: Tables,
    sweeps: jax.Array,
    ridges: jax.Array,  # the first and the last; it falls geometrically
    relaxation: jax.Array,
    cyclic: bool,
) -> tuple[jax.Array, jax.Array]:
    """The factors after these sweeps, and for each start its squared error less |T|^2."""

    def step(t: jax.Array, state: _State) -> _State:
        # Two idle steps fill in the Gram matrices, and a last one the error. Code outside the loop for
        # these would double the time to compile.
        u, v, w = state.factors
        pace = jnp.where((t >= 0) & (t < 3 * sweeps), relaxation, 0)
        ridge = ridges[0] * (ridges[1] / ridges[0]) ** (t / (3 * sweeps))
        spectrum_v, spectrum_w = state.spectrum, transform(state.gram)
        if cyclic:
            spectrum_v, spectrum_w = (spectrum_w[:, order][:, :, order] for order in turns)
        normal, target = transform(spectrum_v * spectrum_w, len(u)), _target(v, w, tables, t % 3)
        new = _relax(u, normal, target, ridge * weights, pace)
        if cyclic:  # all three factors move with u, so a whole step would overshoot
            new = u + (new - u) * 0.4 / relaxation
        factors = (new, new[:, turns[0]], new[:, turns[1]]) if cyclic else (v, w, new)
        return _State(factors, spectrum_w, _gram(new), normal, target)

    def transform(x: jax.Array, divisor: int = 1) -> jax.Array:
        matrix = tables.characters / divisor
        if len(x) <= 2 or jnp.iscomplexobj(x):
            return sum(matrix[:, g, None, None, None] * x[g] for g in range(len(x)))
        return jnp.tensordot(matrix, x, 1, precision="highest")

    turns = tables.turn, tables.turn[tables.turn]
    u, v, w = factors
    blank = jnp.zeros((*u.shape[:2], *weights.shape), u.dtype)
    first = _State((u, v, w) if cyclic else (v, w, u), blank, blank, blank, u)
    last = lax.fori_loop(-2, 3 * sweeps + 1, step, first)
    u, v, w = last.factors if cyclic else (last.factors[2], *last.factors[:2])
    error = (last.gram * last.normal).sum((0, 1, 2)) - 2 * (u.conj() * last.target).sum((0, 1, 2))
    return jnp.stack([u, v, w]), error.real


def _gram(x: jax.Array) -> jax.Array:
    """(G, S, S, B): the inner products of the seeds, within each grade."""
    return _dot(x[:, :, None].conj(), x[:, None], 3)


def _target(v: jax.Array, w: jax.Array, tables: Tables, factor: jax.Array | int) -> jax.Array:
    """(G, S, E, B): the tensor contracted with v and w, which for each seed is a matrix product."""
    grades, seeds, depth, starts = v.shape
    v, w = [x.transpose(0, 2, 1, 3).reshape(-1, seeds, starts) for x in (v, w)]
    (left, right), counts = tables.pairs[factor], tables.counts[factor]
    total: jax.Array = sum(
        v.at[a].get(mode="promise_in_bounds") * w.at[b].get(mode="promise_in_bounds") * count[:, None, None]
        for a, b, count in zip(left, right, counts, strict=True)
    )
    return total.reshape(grades, depth, seeds, starts).transpose(0, 2, 1, 3).conj()


def _relax(
    u: jax.Array, normal: jax.Array, target: jax.Array, ridge: jax.Array, relaxation: jax.Array
) -> jax.Array:
    """One pass over the seeds towards the solution of (normal + ridge) u = target.

    Zeros stay zeros. Rounding in the transforms would otherwise let a short orbit grow into a full one.
    """

    seeds = u.shape[1]
    pick = partial(lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)

    # A seed is stored one turn after it is computed, so that the store is in place and copies nothing.
    def move(s: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        u = lax.dynamic_update_index_in_dim(*state, jnp.maximum(s - 1, 0), 1, allow_negative_indices=False)
        row, own, damping = pick(normal, s, 1)[:, :, None], pick(u, s, 1), pick(ridge, s)
        gap = pick(target, s, 1) - _dot(row, u, 1) - damping * own
        return u, jnp.where(own == 0, 0, own + gap * (relaxation / (pick(row, s, 1).real + damping)))

    u, last = lax.fori_loop(0, seeds, move, (u, u[:, 0]))
    return u.at[:, -1].set(last)


def _dot(a: jax.Array, b: jax.Array, axis: int) -> jax.Array:
    """The sum of a * b along an axis.

    On a CPU, XLA makes a five times faster loop of a complex reduction than of its terms written out, as
    long as it has at most 32 terms. For real numbers it is the other way round.
    """
    if jnp.iscomplexobj(a) and a.shape[axis] <= 32:
        return (a * b).sum(axis)
    return sum(x * y for x, y in zip(jnp.unstack(a, axis=axis), jnp.unstack(b, axis=axis), strict=True))
