import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vrp_kit as vk
from vrp_kit.cvrp import generators

SQUARE = vk.Instance([(0, 0), (0, 3), (4, 3), (4, 0)], [0, 2, 2, 2], 4)


def test_the_length_includes_the_way_home():
    assert vk.check(SQUARE, [[1, 2], [3]]) == 3 + 4 + 5 + 4 + 4


@pytest.mark.parametrize(
    ("routes", "quantities", "message"),
    [
        ([[1, 2]], None, "customer 3 is missing"),
        ([[1, 2], [3, 1]], None, "a second time"),
        ([[1, 2, 3]], None, "overloaded"),
        ([[0, 1, 2], [3]], None, "leave out the depot"),
        ([[1, 2], [-1]], None, "not a customer"),
        ([[1, 2], [3.0]], None, "not a customer"),
        ([1, 2, 3], None, "list of routes"),
        ([[1, 2], [2, 3]], [[2, 1], [0.5, 2]], "add up to 1.5"),
        ([[1, 2], [2, 3]], [[2, 3], [-1, 2]], "0 or more"),
        ([[1, 2, 3], [3]], [[2, 2, 1], [1]], "overloaded"),
        ([[1, 2], [3]], [[2], [2]], "one for each stop"),
    ],
)
def test_a_broken_rule_is_named(routes, quantities, message):
    with pytest.raises(vk.InvalidRoutes, match=message):
        vk.check(SQUARE, routes, quantities)


@given(st.integers(2, 15), st.integers(0, 10**6), st.data())
def test_dropping_or_repeating_any_customer_is_caught(size, seed, data):
    (instance,) = generators.paper(size, seed=seed)
    routes, victim = vk.solve(instance, "random").routes, data.draw(st.integers(1, size))
    with pytest.raises(vk.InvalidRoutes, match="missing"):
        vk.check(instance, [[stop for stop in route if stop != victim] for route in routes])
    with pytest.raises(vk.InvalidRoutes, match="second time"):
        vk.check(instance, [*routes, [victim]])


@pytest.mark.parametrize(
    ("coords", "demands", "capacity", "message"),
    [
        ([(0, 0), (1, np.nan)], [0, 1], 1, "customer 1.*NaN"),
        ([(0, 0), (1, 1)], [0, np.inf], 1, "infinite demand"),
        ([(0, 0), (1, 1)], [0, -1], 1, "negative demand"),
        ([(0, 0), (1, 1)], [1], 1, "lengths differ"),
        ([(0, 0), (1, 1)], [1, 1], 1, "depot in row 0"),
        ([(0, 0), (1, 1)], [0, 1], 0, "capacity"),
        ([(0, 0), (1,)], [0, 1], 1, "equal length"),
        (np.zeros((5002, 2)), np.zeros(5002), 1, "limit of 5,000"),
    ],
)
def test_bad_instances_are_refused(coords, demands, capacity, message):
    with pytest.raises(vk.InputError, match=message):
        vk.Instance(coords, demands, capacity)
