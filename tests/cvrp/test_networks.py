import numpy as np
import pytest
import torch

from vrp_kit.cvrp import generators
from vrp_kit.cvrp.beam import beam_search
from vrp_kit.cvrp.decoding import decode, tours_of
from vrp_kit.cvrp.env import RoutingEnv
from vrp_kit.cvrp.networks import load_policy
from vrp_kit.cvrp.networks.attention import AttentionPolicy
from vrp_kit.cvrp.networks.base import nodes_of, view_of
from vrp_kit.cvrp.networks.nazari import NazariPolicy
from vrp_kit.cvrp.networks.one_layer import OneLayerPolicy
from vrp_kit.cvrp.solution import routes_of
from vrp_kit.cvrp.task import RoutingTask

ENV = RoutingEnv()


@pytest.fixture(params=[AttentionPolicy, NazariPolicy, OneLayerPolicy])
def policy(request):
    torch.manual_seed(0)
    with torch.no_grad():
        yield request.param().eval()


def test_padding_changes_no_route(policy):
    mixed = [generators.paper(size, seed=size)[0] for size in (3, 12, 1, 7)]
    together = tours_of(policy, ENV, ENV.reset(mixed))[:, 0].tolist()
    assert list(map(routes_of, together)) == [decode(policy, [each])[0] for each in mixed]


def test_scoring_all_steps_at_once_equals_playing_them(policy):
    task = RoutingTask([7])
    episodes = task.collect(policy, 3, 2, np.random.default_rng(0))
    scores = task.score(policy, episodes)
    torch.testing.assert_close(scores.log_prob, episodes.log_prob, atol=1e-4, rtol=0)
    torch.testing.assert_close(scores.value, episodes.value, atol=1e-4, rtol=0)


@torch.no_grad()
def test_the_fast_form_equals_equations_4_to_6_as_printed():
    torch.manual_seed(0)
    model, state = NazariPolicy().eval(), ENV.reset(generators.paper(6))
    nodes, legal = nodes_of(state), ENV.legal_moves(state)
    demand, static = state.demand[0].float(), model.embed_static(nodes.offset[0])
    x = torch.cat([static, model.embed_dynamic(torch.stack([demand, 1 - demand], 1))], 1)

    def attend(layer, query):
        w = torch.cat([layer.w_static.weight, layer.w_dynamic.weight, layer.w_query.weight], 1)
        joined = torch.cat([x, query.expand(len(x), -1)], 1)
        u = layer.v(torch.tanh(joined @ w.T + layer.w_query.bias))[:, 0]
        return u.masked_fill(~legal[0], -torch.inf).softmax(0)

    expected = attend(model.pointer, attend(model.glimpse, model.lstm(static[:1])[0]) @ x)
    decision = model.decide(model.encode(nodes), view_of(state, legal))
    torch.testing.assert_close(decision.log_probs.exp().flatten(), expected)


@torch.no_grad()
def test_beam_search_equals_a_plain_one_in_which_each_beam_owns_its_memory():
    model, start = load_policy("nazari10"), ENV.reset(generators.paper(8, seed=3))
    encoded, beams = model.encode(nodes_of(start)), [(0.0, [], start, None)]
    while not all(ENV.done(state) for _, _, state, _ in beams):
        children = []
        for score, tour, state, memory in beams:
            legal = ENV.legal_moves(state)
            decision = model.decide(encoded, view_of(state, legal), memory)
            for node in legal[0].nonzero():
                total = score + decision.log_probs.flatten()[node].item()
                children.append(
                    (total, [*tour, node.item()], ENV.step(state, node)[0], decision.memory)
                )
        beams = sorted(children, key=lambda child: -child[0])[:4]
    assert beam_search(model, ENV, start, 4)[0].tolist() == [tour for _, tour, _, _ in beams]
