import warnings

import numpy as np
import pytest

from vrp_kit.cvrp import generators


def test_the_standard_test_set_is_the_literatures():
    instances = generators.standard_test_set(20)
    assert instances[0].coords[0] == pytest.approx([0.19151945, 0.62210877])
    assert sum(instance.demands.sum() for instance in instances) == 999_780
    assert np.array_equal(generators.standard_test_set(20, 3)[2].coords, instances[2].coords)


def test_the_papers_capacities_and_demands():
    assert [generators.paper(n)[0].capacity for n in (10, 20, 50, 100)] == [20, 30, 40, 50]
    assert set(generators.paper(500, capacity=99)[0].demands[1:]) == set(range(1, 10))


def test_only_the_tutorial_warns_about_customers_a_vehicle():
    with pytest.warns(UserWarning, match="3 to 5"):
        (roomy,) = generators.tutorial(20, capacity=3)
    assert roomy.demands.max() <= 0.3  # so a larger vehicle really serves more customers
    assert np.abs(roomy.coords[0] - 0.5).max() <= 0.05
    with warnings.catch_warnings(action="error"):
        generators.tutorial(20), generators.paper(100), generators.clustered(100)


def test_clustered_customers_are_closer_together():
    def spacing(instances):
        return np.mean([np.sort(each.distances(), axis=1)[:, 1] for each in instances])

    assert spacing(generators.clustered(50, 10)) < 0.7 * spacing(generators.paper(50, 10))
