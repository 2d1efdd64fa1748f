import time
from dataclasses import replace

import numpy as np
import pytest
from tests.tensor.schemes import satisfies_brent

from aeaccel_tensor.scheme import Ring, matmul_tensor
from aeaccel_tensor.solver import defaults, device
from aeaccel_tensor.solver.colony import Colony
from aeaccel_tensor.solver.groups import group
from aeaccel_tensor.solver.orbits import Orbits
from aeaccel_tensor.solver.race import Race
from aeaccel_tensor.solver.search import SolverSearch
from aeaccel_tensor.solver.strategy import Descent, Strategy
from aeaccel_tensor.solver.symmetry import Family, Symmetry, draw

SIGNS = Family((2, 2))
CASES = {
    "signs": (Symmetry(SIGNS, ((0, 1), (0, 1, 2, 3), (0, 1, 2, 3, 3))), 32),
    "short orbits": (Symmetry(Family((2, 2), spare=3), ((0, 1), (0, 1, 2), (0, 2, 3))), 15),
    "Z3": (Symmetry(Family((3,), complex=True, spare=1), ((0, 1), (0, 2), (0, 1, 2))), 11),
    "Z4": (Symmetry(Family((4,), complex=True, spare=1), ((0, 1), (0, 2), (0, 1, 3))), 11),
    "cyclic": (Symmetry(Family((), cyclic=True), ((0, 0, 0),) * 3, fixed=2), 23),
}
every_case = pytest.mark.parametrize("case", CASES)


def solve(shape, rank, strategy, seconds, ring=Ring.C):
    """The campaign's method on one thread, until its first scheme."""
    method = SolverSearch(ring, 0, strategy, deadline := time.monotonic() + seconds)
    while time.monotonic() < deadline:
        for scheme in method.learn(method.job({shape: rank}, lambda _: rank + 1)()):
            return scheme
    pytest.fail(f"no scheme of rank {rank} in {seconds} s")


def colony(case, size=0, **changes):
    symmetry, rank = CASES[case]
    schedule = replace(defaults.schedule(symmetry.shape, rank, symmetry.family), **changes)
    return Colony(Orbits(symmetry, rank), schedule, np.random.default_rng(0), size)


def only(*families):
    return Strategy(lambda shape, rank: dict.fromkeys(families, 1.0), defaults.schedule)


def plain_error(solution):
    """Of the expanded scheme, against the whole tensor."""
    u, v, w = (factor.reshape(len(factor), -1) for factor in solution.expanded().factors)
    return (np.abs(np.einsum("ra,rb,rc->abc", u, v, w) - matmul_tensor(solution.shape)) ** 2).sum()


def plain_sweep(symmetry, seeds, ridges, relaxation):
    """Gauss-Seidel on the graded equations, one unknown at a time."""
    a, b, c = symmetry.grades
    minus = symmetry.group.minus
    kept = minus[a[:, None, None], minus[0][b][:, None]] == minus[0][c]
    tensor = matmul_tensor(symmetry.shape)
    factors = np.split(seeds.astype(complex), np.cumsum([len(a), len(b)]), 1)
    for f in range(3):
        u, v, w = factors[f:] + factors[:f]
        order = np.roll([0, 1, 2], -f)
        for s, entry in zip(*np.nonzero(u), strict=True):
            mask = kept.transpose(order)[entry]
            gap = (tensor.transpose(order)[entry] - np.einsum("s,sb,sc->bc", u[:, entry], v, w))[mask]
            slope = np.outer(v[s], w[s])[mask]
            pull = np.vdot(slope, gap) - ridges[s] * u[s, entry]
            u[s, entry] += relaxation * pull / (np.vdot(slope, slope).real + ridges[s])
    return np.hstack(factors)


@pytest.mark.parametrize("case", ["signs", "short orbits", "Z3", "Z4"])
def test_a_sweep_is_gauss_seidel_on_the_graded_equations(case):
    orbits, rng = Orbits(*CASES[case]), np.random.default_rng(1)
    kinds = orbits.kinds(3, rng)
    starts, weights = orbits.random(kinds, 0.4, rng), orbits.weights(kinds)
    ends, _ = device.Batches(orbits.symmetry, orbits.turn).descend(
        starts, weights, Descent(1, 0.05, 0.05, 1.3)
    )
    for start, weight, end in zip(starts, weights, ends, strict=True):
        assert end == pytest.approx(plain_sweep(orbits.symmetry, start, 0.05 * weight, 1.3), abs=2e-3)


@every_case
def test_hops_keep_the_rank_and_report_the_whole_schemes_error(case):
    starts = colony(case, temperature=0, noise=0.05)
    before = starts.losses.min()
    for _ in range(6):
        starts.hop()
    assert starts.losses.min() <= before
    solutions = [starts.orbits.solution(seeds) for seeds in starts.orbits.seeds(starts.starts)]
    assert max(solution.rank for solution in solutions) == CASES[case][1]
    assert starts.errors == pytest.approx([plain_error(solution) for solution in solutions], abs=2e-3)


def batch_size_changes_nothing(monkeypatch, wide):
    orbits, rng = Orbits(*CASES["signs"]), np.random.default_rng(2)
    kinds = orbits.kinds(wide + 44, rng)
    given = orbits.random(kinds, 0.4, rng), orbits.weights(kinds), Descent(3, 0.05, 0.02, 1.0)
    results = []
    for lanes in (32, wide):
        monkeypatch.setattr(device, "lanes", lambda *_, lanes=lanes: lanes)
        results.append(device.Batches(orbits.symmetry, orbits.turn).descend(*given))
    (narrow, narrow_errors), (broad, broad_errors) = results
    assert np.allclose(narrow, broad, atol=5e-3)
    assert np.allclose(narrow_errors, broad_errors, atol=5e-3)


def test_results_do_not_depend_on_the_batch_size(monkeypatch):
    batch_size_changes_nothing(monkeypatch, 256)


@pytest.mark.gpu
def test_on_a_gpu_wide_batches_agree_and_find_48(monkeypatch):
    if device.device().platform != "gpu":
        pytest.skip("JAX has no GPU")
    assert solve((4, 4, 4), 48, only(Family((2, 2, 2))), seconds=120).rank == 48
    batch_size_changes_nothing(monkeypatch, device.MOST_LANES)


def test_a_batch_fits_its_share_of_a_gpu():
    for each in (10**3, 10**6, 10**7):
        lanes = device.lanes(each, 80 * 2**30)
        assert lanes * each <= 80 * 2**30 * device.MEMORY_SHARE
        assert lanes == device.MOST_LANES or 2 * lanes * each > 80 * 2**30 * device.MEMORY_SHARE


@pytest.mark.parametrize(
    ("orders", "subgroups"), [((), 1), ((4,), 3), ((2, 2), 5), ((2, 3), 4), ((2, 2, 2), 16)]
)
def test_every_subgroup_gives_kinds_of_orbit(orders, subgroups):
    found = group(orders)
    through_zero = found.support[:, :, 0].all(1)
    assert through_zero.sum() == subgroups
    assert all(found.size % size == 0 for size in found.orbit[1:])


def test_repulsion_spreads_the_labels():
    rng = np.random.default_rng(0)

    def distinct(repulsion):
        return np.mean([len(set(draw(SIGNS, (4, 4, 4), repulsion, rng).labels[0])) for _ in range(200)])

    assert distinct(0) < 3 < 3.95 < distinct(12)


def test_it_finds_labels_that_give_2x4x5_in_32_products():
    scheme = solve((2, 4, 5), 32, only(SIGNS), seconds=200, ring=Ring.Q)
    assert (scheme.shape, scheme.rank) == ((2, 4, 5), 32)
    assert scheme.ring.within(Ring.Q)
    assert satisfies_brent(scheme)


def test_a_seed_repeats_a_race():
    def errors(seed):
        race = Race((2, 4, 5), 32, only(SIGNS), np.random.default_rng(seed))
        for _ in range(12):
            heat = race.heat()
            race.finish(heat, bool(heat.run()))
        return heat.colony.errors.tolist()

    assert errors(1) == errors(1) != errors(2)


def test_a_family_that_cannot_give_the_rank_ends_at_once():
    method = SolverSearch(Ring.C, 0, only(Family((), cyclic=True)), time.monotonic() + 200)
    assert method.job({(2, 3, 4): 20}, lambda _: 24) is None
