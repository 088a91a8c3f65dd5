import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vrp_kit as vk
from vrp_kit.cvrp import generators
from vrp_kit.cvrp.bundled import default_weights
from vrp_kit.cvrp.decoding import DECODERS
from vrp_kit.cvrp.evaluation import compare, evaluate, styled, summarise
from vrp_kit.cvrp.paper.published import TABLE_4_INSTANCE
from vrp_kit.cvrp.solver import METHODS

EDGES = [
    (vk.Instance([(5, 5)], [0], 1), 0),
    (vk.Instance([(0, 0), (3, 4)], [0, 1], 1), 10),
    (vk.Instance([(0, 0), (3, 4), (3, 4)], [0, 0, 0], 1), 10),
    (vk.Instance([(2, 2)] * 4, [0, 1, 1, 1], 2), 0),
    (vk.Instance([(0, 0), (3, 4), (3, 4), (3, 4)], [0, 0.1, 0.2, 0.3], 0.6), 10),
]


def mean(solutions):
    return np.mean([solution.length for solution in solutions])


@pytest.mark.parametrize("method", METHODS)
def test_edge_cases_solve(method):
    instances, best = zip(*EDGES, strict=True)
    assert [each.length for each in vk.solve(instances, method)] == pytest.approx(best)


@pytest.mark.parametrize("decode", DECODERS)
def test_a_list_of_mixed_sizes_gives_the_routes_of_each_alone(decode):
    instances = [generators.paper(size, seed=seed)[0] for seed, size in enumerate([9, 1, 20, 9])]
    together = [each.routes for each in vk.solve(instances, decode=decode)]
    assert together == [vk.solve(each, decode=decode).routes for each in instances]


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.floats(1e-3, 1e5), st.floats(-100, 100), st.floats(1e-2, 1e4))
def test_units_change_no_route(seed, scale, shift, load_unit):
    (plain,) = generators.paper(16, seed=seed)
    other = vk.Instance(
        scale * (plain.coords + shift), load_unit * plain.demands, load_unit * plain.capacity
    )
    for method in "policy", "savings", "nearest":
        assert vk.solve(other, method).routes == vk.solve(plain, method).routes


@pytest.mark.parametrize("method", ["policy", "nazari"])
def test_beam_of_one_is_greedy_and_a_wider_one_is_shorter(method):
    instances = generators.paper(20, 20)
    greedy, one = (
        vk.solve(instances, method, "greedy"),
        vk.solve(instances, method, "beam", width=1),
    )
    assert [each.routes for each in one] == [each.routes for each in greedy]
    assert mean(vk.solve(instances, method, "beam", width=10)) < mean(greedy)


@pytest.mark.parametrize("size", [20, 50, 100])
@pytest.mark.parametrize("method", ["policy", "nazari"])
def test_greedy_beats_nearest_neighbour(method, size):
    instances = generators.paper(size, 10)
    assert mean(vk.solve(instances, method, "greedy")) < 0.92 * mean(vk.solve(instances, "nearest"))


def test_specialists_are_kept_for_instances_like_the_papers():
    assert default_weights(generators.paper(50)[0]) == "cvrp50"
    unlike = generators.clustered(100), generators.paper(50, capacity=200), generators.paper(300)
    assert [default_weights(each) for (each,) in unlike] == ["general"] * 3


def test_splits_beat_the_optimum_of_table_4():
    solution = vk.solve(TABLE_4_INSTANCE, split=True)
    assert vk.check(TABLE_4_INSTANCE, solution.routes, solution.quantities) < 6.03


@pytest.mark.parametrize("method", METHODS)
def test_a_demand_above_the_capacity_needs_splits(method):
    heavy = vk.Instance([(0, 0), (1, 0)], [0, 25], 10)
    with pytest.raises(vk.InputError, match="customer 1.*above the capacity.*split"):
        vk.solve(heavy, method)
    assert vk.solve(heavy, split=True).quantities == [[10], [10], [5]]


def test_polish_is_labelled_and_shortens():
    (instance,) = generators.paper(30)
    polished = vk.solve(instance, "nearest", polish=0.05)
    assert "PyVRP polish" in polished.method
    assert polished.length < vk.solve(instance, "nearest").length


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "magic"}, "Unknown method 'magic'.*savings"),
        ({"decode": "best"}, "Unknown decode.*greedy"),
        ({"decode": "beam", "width": 0}, "width must be"),
        ({"decode": "greedy", "width": 5}, "width needs"),
        ({"method": "savings", "split": True}, "policy or nazari"),
        ({"method": "nazari", "weights": "cvrp20"}, "kind 'attention'"),
        ({"polish": -1}, "seconds"),
        ({"device": "tpu"}, "no device"),
    ],
)
def test_mistakes_name_the_cure(arguments, message):
    with pytest.raises(vk.InputError, match=message):
        vk.solve(generators.paper(5), **arguments)


def test_evaluation_counts_infeasible_routes_and_pairs_instances():
    methods = {name: {"method": name} for name in ("exact", "nearest")}
    results = evaluate(generators.paper(8, 6), methods | {"lazy": lambda _: [[1]]})
    table = summarise(results, "exact").set_index("method")
    assert table.feasible.tolist() == [1, 1, 0]
    assert table.gap["exact"] == 0 < table.gap["nearest"]
    assert "color: red" in styled(table).to_html()
    assert "color: red" not in styled(table[:2]).to_html()
    versus = compare(results, "exact").set_index("against").loc["nearest"]
    assert versus.difference == pytest.approx(table["mean"]["exact"] - table["mean"]["nearest"])
    assert versus.wins + versus.ties == pytest.approx(1)


def test_solving_and_training_load_no_heavy_library():
    script = (
        "import sys, vrp_kit as vk; vk.solve(vk.Instance([(0, 0), (1, 1)], [0, 1], 1)); "
        "vk.train(5, steps=1, progress=False); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    heavy = {"matplotlib", "plotly", "pandas", "scipy", "ipywidgets", "pyvrp", "ortools"}
    assert "torch" in loaded and not loaded & heavy
