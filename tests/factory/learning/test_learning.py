from dataclasses import replace

import pytest
import torch

from vrp_kit import factory as f
from vrp_kit.errors import InputError
from vrp_kit.factory.generator import job_shops
from vrp_kit.factory.learning import training
from vrp_kit.factory.learning.network import FactoryNetwork, FactoryShape
from vrp_kit.factory.learning.task import HORIZON, SHAPING, FactoryTask, Recording, join, play
from vrp_kit.factory.simulation.world import World

TINY = f.dataset("tiny", "validation", 6)


@pytest.fixture(params=[False, True], ids=["by rota", "bidding"])
def network(request):
    torch.manual_seed(0)
    return FactoryNetwork(FactoryShape(bidding=request.param))


def sample_episode(network, instance, seed, greedy=False, max_steps=None):
    world = World(instance, seed, max_steps=max_steps)
    return play(network, [Recording(world, network.shape, f.Ppo())], greedy)[0]


def test_untrained_actors_finish_every_order_without_a_critic(network):
    del network.critic
    for instance in TINY:
        assert f.run(f.varied(instance, buffer=1), f.Ppo(network)).status == "complete"


def test_greedy_sampling_plays_as_the_solver_does(network):
    sample = sample_episode(network, TINY[0], 5, greedy=True)
    assert sample.makespan == f.run(TINY[0], f.Ppo(network), 5).metrics["makespan"]


@pytest.mark.parametrize("graphs, megabytes", [(1024, 256), (7, 0)])
def test_stored_probabilities_and_values_reproduce(network, graphs, megabytes):
    episodes = join([sample_episode(network, x, 1) for x in TINY[:3]])
    task, sizes = FactoryTask(graph_batch_size=graphs, input_cache_mb=megabytes), []
    network.critic.register_forward_hook(lambda _, batch, values: sizes.append(len(values)))
    scores = task.score(network, episodes)
    torch.testing.assert_close(scores.log_prob, episodes.log_prob)
    torch.testing.assert_close(scores.value, episodes.value)
    assert max(sizes) <= graphs and bool(task.cache) == bool(megabytes)
    (scores.log_prob + scores.value).sum().backward()
    assert all(parameter.grad is not None for parameter in network.parameters())


def test_the_return_is_a_constant_less_the_makespan(network):
    sample = sample_episode(network, TINY[0], 1)
    work = sum(order.work_from[0] for order in TINY[0].orders)
    assert sample.reward.sum() == pytest.approx((SHAPING * work - sample.makespan) / HORIZON)


def test_the_step_limit_bootstraps_and_is_not_completion(network):
    torch.nn.init.zeros_(network.critic.head.weight)
    torch.nn.init.constant_(network.critic.head.bias, -30)
    sample = sample_episode(network, TINY[0], 1, max_steps=20)
    assert (sample.completed, sample.makespan) == (False, None)
    assert sample.reward.sum() == pytest.approx(sample.episode_return + sample.value[0])


def test_training_repeats_resumes_and_writes_weights_that_run(tmp_path):
    small = {"problems": 2, "minibatches": 1, "schedule": "constant", "progress": False}
    whole = f.train(TINY[:3], TINY[3:4], steps=2, **small)
    f.train(TINY[:3], TINY[3:4], steps=1, out=tmp_path, **small)
    resumed = f.train(TINY[:3], TINY[3:4], steps=2, out=tmp_path, resume=True, **small)
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict())
    assert f.run(TINY[4], f.Ppo(resumed.weights)).status == "complete"


def test_the_bundled_agents_beat_untrained_ones(network):
    unseen = [f.generate("classroom", seed) for seed in range(4)]
    table = f.summary(f.compare(unseen, {"untrained": f.Ppo(network), "bundled": "ppo"}))
    assert table["difference"]["bundled"] < 0


def test_mixed_training_sees_every_kind_and_its_weights_keep_their_crew(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "MIXED_COUNTS", {"tiny": (8, 1), "job shops": (1, 1)})
    instances, validation = training.mixed_sets()
    assert {x.split for x in instances} == {"train"}
    assert {x.split for x in validation} == {"validation"}
    kinds = {(x.machines[0].buffer, bool(x.machine_breakdowns)) for x in instances}
    assert kinds == {(1, True), (1, False), (2, True), (2, False), (None, False)}
    run = f.train("mixed", steps=1, problems=4, out=tmp_path, progress=False)
    assert run.network.shape.bidding
    assert f.run(TINY[0], f.Ppo(run.weights)).events == f.run(TINY[0], f.Ppo(run.network)).events


def test_a_job_shop_looks_the_same_in_another_unit_of_time():
    def slower(order):
        operations = [{m: 6 * time for m, time in x.items()} for x in order.operations]
        return replace(order, operations=tuple(operations))

    def first_graph(instance):
        return Recording(World(instance), FactoryShape(bidding=True), f.Ppo()).turn.graph

    (shop,) = job_shops("validation", 1)
    scaled = replace(shop, orders=tuple(map(slower, shop.orders)))
    assert first_graph(scaled).values == pytest.approx(first_graph(shop).values, abs=0.03)


@pytest.mark.parametrize("plain", [False, True])
def test_a_run_goes_on_unchanged_from_a_recorded_step(network, plain):
    instance = job_shops("validation", 3)[2] if plain else f.generate("classroom", 3)
    result = f.run(instance, f.Ppo(network))
    late = result.snapshot(result.steps * 3 // 4)
    assert f.Simulation.restore(instance, late, f.Ppo(network)).finish().events == result.events


def test_the_benchmark_is_refused_for_training_and_selection():
    benchmark = f.dataset("tiny", "benchmark", 1)
    for sets in (benchmark, TINY), (TINY, benchmark):
        with pytest.raises(InputError, match="testing only"):
            f.train(*sets, steps=1)


def test_rollouts_of_one_problem_stay_together(network):
    samples = [sample_episode(network, x, seed) for x in TINY[:2] for seed in (1, 2)]
    second = join(samples, rollouts=2).select(torch.tensor([1]))
    assert second.active.sum(dim=-1).tolist() == [[len(x.reward) for x in samples[2:]]]
    torch.testing.assert_close(FactoryTask().score(network, second).log_prob, second.log_prob)
