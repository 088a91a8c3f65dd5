"""Turning large virtual machines away: the rule, the learned policy, and the bound."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vrp_kit import InputError
from vrp_kit import reposition as rp
from vrp_kit.reposition import relaxation
from vrp_kit.reposition.learning.menus import admission_menu, machine_menu
from vrp_kit.reposition.learning.training import SecondDay
from vrp_kit.reposition.relaxation import failure_bound
from vrp_kit.reposition.scenarios.vms import Placement, Request, reserve

MORNING, NIGHT = 48, 200  # ticks: just before the most arrivals, and the fewest


def placement(tick, cores, free):
    valid = tuple(i for i, n in enumerate(free) if n >= cores)
    return Placement(tick, cores, 4 * cores, 0, valid, free, tuple(4 * n for n in free))


@pytest.mark.parametrize("learned", [False, True])
def test_only_a_large_request_on_crowded_machines_in_the_rush_is_turned_away(learned):
    policy = rp.learned_policy(rp.VirtualMachines()) if learned else reserve
    crowded = (32, 4, 6, *[0] * 7)
    assert policy(placement(MORNING, 32, crowded)) is None
    assert policy(placement(MORNING, 4, crowded)) == 1
    assert policy(placement(NIGHT, 32, (*crowded[:-1], 20))) == 0
    assert policy(placement(MORNING, 32, (*[32] * 5, *[0] * 95))) == 0


def test_the_bundled_policy_fails_fewer_requests_than_first_fit_and_earns_less():
    results = rp.compare(rp.VirtualMachines(), ["first-fit", "ppo"], range(6))
    assert rp.summary(results)["difference"]["ppo"] < -3
    assert rp.summary(results, "profit")["difference"]["ppo"] < 0


def test_the_placing_weights_keep_their_menu_and_their_result():
    world = rp.VirtualMachines()
    policy = rp.learned_policy(world, "vms")
    assert policy.menu is machine_menu
    assert rp.learned_policy(world, menu=machine_menu).network.shape == policy.network.shape
    assert rp.run(world, policy).metrics["shortage"] == 73


def test_trained_weights_remember_their_menu(tmp_path):
    short = rp.VirtualMachines(ticks=20)
    tiny = {"problems": 2, "minibatches": 1, "out": tmp_path, "progress": False}
    rp.train("vms-admission", short, steps=1, **tiny)
    assert rp.train("vms-admission", short, steps=2, resume=True, **tiny).steps == 2
    policy = rp.learned_policy(short, tmp_path)
    assert policy.menu is admission_menu
    assert rp.run(short, policy).metrics["placed"] > 0


def test_a_training_day_goes_on_where_the_first_day_stopped():
    def cores_in_use(world):
        world.count = 100  # so that nothing fails
        world.record_every = 1
        return rp.run(world, "first-fit", 3).history["machines"].table("used_cores").sum(axis=1)

    two_days = cores_in_use(rp.VirtualMachines(ticks=576))
    assert cores_in_use(SecondDay()).tolist() == two_days[288:].tolist()


def test_the_bound_gives_up_one_large_request_for_many_small_ones():
    trace = [Request(0, 32, 64, 9, 50), *[Request(1, 4, 8, 2, 50)] * 8, Request(9, 32, 64, 1, 50)]
    world = rp.VirtualMachines(trace, machines=1)
    assert rp.run(world, "first-fit").metrics["shortage"] == 8
    assert failure_bound(world) == 1


def least_shortage(world, answers=()):
    """By trying every sequence of answers."""
    episode = rp.Simulator(world)
    for answer in None, *answers:
        episode.step(answer)
    if episode.done:
        return episode.metrics["shortage"]
    return min(least_shortage(world, (*answers, x)) for x in (None, *episode.decision.valid))


ranges = [(0, 3), (10, 34), (1, 100), (1, 5), (0, 100)]
requests = st.builds(Request, *(st.integers(a, b) for a, b in ranges))


@settings(max_examples=25)
@given(st.lists(requests, min_size=1, max_size=4))
def test_no_sequence_of_answers_beats_the_bound(trace):
    for machines, patience in product([1, 2], [0, 1]):
        world = rp.VirtualMachines(trace, machines, patience, ticks=3)
        assert 0 <= failure_bound(world) <= least_shortage(world)


@settings(max_examples=25)
@given(st.lists(requests, min_size=1, max_size=5))
def test_the_bound_is_exact_when_each_request_fills_a_machine(trace):
    world = rp.VirtualMachines([each._replace(cores=32) for each in trace], machines=2)
    assert failure_bound(world) == least_shortage(world)


def test_the_bound_refuses_other_worlds_and_long_traces(monkeypatch):
    with pytest.raises(InputError, match="VirtualMachines"):
        failure_bound(rp.Bikes())
    monkeypatch.setattr(relaxation, "MOST_REQUESTS", 10)
    with pytest.raises(InputError, match="at most 10 requests"):
        failure_bound(rp.VirtualMachines(ticks=50))
