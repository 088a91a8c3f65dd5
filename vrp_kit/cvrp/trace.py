"""Looking inside a policy: its decisions one by one, and what its encoder attends to."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from vrp_kit.cvrp.env import RoutingEnv
from vrp_kit.cvrp.instance import Instance
from vrp_kit.cvrp.networks.attention import AttentionPolicy
from vrp_kit.cvrp.networks.base import Policy, nodes_of
from vrp_kit.cvrp.rollout import play


class Moment(NamedTuple):
    """The situation before one greedy move."""

    tour: list[int]  # the moves so far
    load: float  # in the instance's units
    legal: np.ndarray  # (nodes,)
    probabilities: np.ndarray  # (nodes,)
    action: int


@torch.no_grad()
def trace(instance: Instance, policy: Policy) -> Iterator[Moment]:
    env, tour = RoutingEnv(), list[int]()
    for step in play(policy, env, env.reset([instance]).to(policy.device)):
        load = max(0.0, step.view.load.item()) * instance.capacity
        legal, log_probs = step.view.legal.flatten().cpu(), step.decision.log_probs.flatten().cpu()
        yield Moment(tour.copy(), load, legal.numpy(), log_probs.exp().numpy(), int(step.action))
        tour.append(int(step.action))


@torch.no_grad()
def encoder_attention(instance: Instance, policy: AttentionPolicy, layer: int = 0) -> np.ndarray:
    """How much each node listens to each other one. Shape: (heads, listeners, nodes)."""
    chosen, seen = policy.layers[layer], []
    with chosen.register_forward_pre_hook(lambda _, inputs: seen.append(inputs)):
        policy.encode(nodes_of(RoutingEnv().reset([instance]).to(policy.device)))
    query, key, _, bias = chosen.attention_inputs(*seen[0])  # type: ignore[operator]
    return (query @ key.mT / key.shape[-1] ** 0.5 + bias).softmax(dim=-1)[0].cpu().numpy()
