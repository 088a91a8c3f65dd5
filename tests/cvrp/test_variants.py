import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import vrp_kit as vk
from vrp_kit.cvrp import stochastic
from vrp_kit.cvrp.env import IllegalMove
from vrp_kit.cvrp.networks import load_policy
from vrp_kit.cvrp.paper.published import TABLE_1
from vrp_kit.cvrp.rollout import play
from vrp_kit.cvrp.selfcheck import self_check
from vrp_kit.cvrp.solution import routes_of
from vrp_kit.cvrp.stochastic.checker import check_day
from vrp_kit.cvrp.stochastic.learning import new_dispatcher
from vrp_kit.cvrp.variants import time_windows, tsp

seeds = st.integers(0, 10**6)


def test_the_tsp_policy_makes_one_tour_and_matches_the_paper():
    assert self_check(tsp.TspEnv(), lambda count, seed: tsp.random_cities(6, count, seed)) == 48
    tours = tsp.solve_tsp(tsp.random_cities(50, 100), "greedy")
    assert all(len(tour.routes) == 1 for tour in tours)
    assert np.mean([tour.length for tour in tours]) <= TABLE_1["This model"][50]


@settings(max_examples=10)
@given(seeds)
def test_time_window_rewards_equal_the_checkers_cost(seed):
    env, (instance,) = time_windows.TimeWindowEnv(), time_windows.with_windows(10, seed=seed)
    with torch.no_grad():
        steps = list(play(load_policy("cvrp20"), env, env.reset([instance])))
    cost = sum(time_windows.check_windows(instance, routes_of(int(s.action) for s in steps)))
    assert cost == pytest.approx(-sum(step.reward.item() for step in steps))


def test_lateness_and_impossible_windows_are_named():
    plain = vk.Instance([(0, 0), (1, 0), (2, 0)], [0, 1, 1], 9)
    timed = time_windows.TimedInstance(plain, [(0, 9), (1.5, 2), (0, 9)])
    assert time_windows.check_windows(timed, [[1, 2]]) == (4, 0.5)
    with pytest.raises(vk.InvalidRoutes, match="late.*customer 1"):
        time_windows.check_windows(timed, [[2, 1]])
    with pytest.raises(vk.InputError, match="customer 2 in time"):
        time_windows.TimedInstance(plain, [(0, 9), (0, 9), (0, 1)])


def test_a_day_worked_by_hand():
    coords = np.array([(0.5, 0.8), (0.5, 0.1), (0.5, 0.9)])  # the second is out of reach
    day = stochastic.Day(np.array([1.0, 4.5, 50.0]), coords, np.array([7.0, 9.0, 6.0]))
    policy = stochastic.BASELINES["Max-Reachable"]()
    assert stochastic.serve([day], policy).tolist() == [13]
    assert stochastic.serve([day], policy, capacity=10).tolist() == [10]


@settings(max_examples=10)
@given(seeds, st.sampled_from(list(stochastic.BASELINES)), st.integers(1, 40))
def test_the_world_and_its_checker_agree(seed, name, capacity):
    days, policy = stochastic.random_days(2, seed), stochastic.BASELINES[name]()
    world, total = stochastic.World(days, capacity), 0
    while world.active.any():
        total += world.step(policy(world.options))
    logs = np.stack(world.log, axis=1).tolist()
    assert [check_day(*pair, capacity) for pair in zip(days, logs, strict=True)] == total.tolist()


@pytest.mark.parametrize(
    ("row", "rule"),
    [
        ((1, 0.5, 0.8, 0, 7), "speed"),
        ((7, 0.5, 0.8, 0, 7), "wait for 5"),
        ((4, 0.5, 0.7, 0, 7), "on the spot"),
        ((4, 0.5, 0.8, 0, 8), "the demand"),
        ((4, 0.5, 0.8, 0, 21), "the load"),
    ],
)
def test_the_checker_of_a_day_can_fail(row, rule):
    day = stochastic.Day(np.array([1.0]), np.array([(0.5, 0.8)]), np.array([7.0]))
    with pytest.raises(vk.InvalidRoutes, match=rule):
        check_day(day, [row], 20)


def test_a_customer_who_has_not_arrived_cannot_be_chosen():
    with pytest.raises(IllegalMove):
        stochastic.World(stochastic.random_days(1)).step(np.array([2]))


def test_the_bundled_policy_serves_15_percent_more_than_max_reachable():
    days = stochastic.random_days(50, seed=1)
    rule = stochastic.serve(days, stochastic.BASELINES["Max-Reachable"]())
    assert stochastic.serve(days, stochastic.learned()).mean() > 1.15 * rule.mean()


def test_a3c_and_ppo_both_move_the_network():
    start = new_dispatcher(0).actor[1].weight
    for run in stochastic.train_a3c(3, days=2), stochastic.train_ppo(steps=3, problems=4):
        assert run.steps == 3
        assert run.history[-1]["validation_served"] > 0
        assert not torch.equal(run.network.actor[1].weight.cpu(), start)
