from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vrp_kit as vk
from vrp_kit.cvrp import generators
from vrp_kit.cvrp.paper.published import TABLE_4_INSTANCE


def brute_force(instance):
    def lengths():
        for order in permutations(range(1, instance.size + 1)):
            for cuts in product([False, True], repeat=instance.size - 1):
                routes = np.split(np.array(order), np.flatnonzero(cuts) + 1)
                if all(instance.demands[route].sum() <= instance.capacity for route in routes):
                    yield vk.check(instance, routes)

    return min(lengths())


@given(st.integers(1, 4), st.integers(9, 25), st.integers(0, 10**6))
def test_exact_equals_brute_force(size, capacity, seed):
    (instance,) = generators.paper(size, seed=seed, capacity=capacity)
    assert vk.solve(instance, "exact").length == pytest.approx(brute_force(instance))


def test_exact_finds_the_papers_optimum_and_has_a_limit():
    assert vk.solve(TABLE_4_INSTANCE, "exact").length == pytest.approx(6.037, abs=1e-3)
    with pytest.raises(vk.InputError, match="limit is 16"):
        vk.solve(generators.paper(17), "exact")


def test_pyvrp_reaches_the_proven_optimum_at_twelve():
    for instance in generators.paper(12, 2):
        assert vk.solve(instance, "pyvrp").length == pytest.approx(
            vk.solve(instance, "exact").length, 1e-4
        )


def test_savings_is_the_correct_parallel_one():
    solutions = vk.solve(generators.standard_test_set(20, 1000), "savings")
    assert np.mean([each.length for each in solutions]) == pytest.approx(6.407, abs=2e-3)


@pytest.mark.parametrize("method", ["savings", "sweep"])
def test_randomising_helps_and_follows_the_seed(method):
    instances = generators.paper(20, 10)
    plain, first, again = (
        [each.length for each in vk.solve(instances, method, width=width)] for width in (None, 5, 5)
    )
    assert first == again
    assert sum(first) < sum(plain)


def test_nearest_neighbour_goes_home_only_when_nothing_fits():
    line = vk.Instance([(0, 0), (1, 0), (2, 0), (3, 0)], [0, 2, 2, 1], 3)
    assert vk.solve(line, "nearest").routes == [[1, 3], [2]]


def test_sweep_untangles_a_cluster_too_large_for_dynamic_programming():
    angles = np.random.default_rng(0).permutation(30) * 2 * np.pi / 30
    ring = vk.Instance(np.column_stack([np.cos(angles), np.sin(angles)]), np.arange(30) > 0, 99)
    assert vk.solve(ring, "sweep").length == pytest.approx(60 * np.sin(np.pi / 30))
