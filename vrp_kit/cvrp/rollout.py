"""Playing episodes: the network decides and the environment steps, until all are home."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from vrp_kit.cvrp.env import RoutingEnv, State
from vrp_kit.cvrp.networks.base import Decision, Policy, View, nodes_of, view_of

Choose = Callable[[Tensor], Tensor]  # log-probabilities (rows, nodes) -> actions (rows,)


class Step(NamedTuple):
    """One step of all episodes. There are batch * rollouts rows."""

    view: View
    decision: Decision
    action: Tensor  # (rows,)
    reward: Tensor  # (rows,)
    active: Tensor  # (rows,), False once the episode has ended


def level_ties(log_probs: Tensor) -> Tensor:
    """Make near ties for the lead exact, so that the lowest node wins, whatever the rounding."""
    best = log_probs.amax(dim=-1, keepdim=True)
    return torch.where(log_probs > best - 1e-4, best, log_probs)


def likeliest(log_probs: Tensor) -> Tensor:
    return level_ties(log_probs).argmax(dim=1)


def sampled(log_probs: Tensor, uniform: Tensor | None = None) -> Tensor:
    """A draw from each row: the first node whose cumulative probability passes a uniform one."""
    probs = log_probs.softmax(dim=1)
    cumulative = probs.cumsum(dim=1)
    uniform = torch.rand_like(probs[:, :1]) if uniform is None else uniform  # (rows, 1)
    threshold = uniform * 0.999999 * cumulative[:, -1:]
    return ((cumulative > threshold) & (probs > 0)).max(dim=1).indices


def play(
    policy: Policy,
    env: RoutingEnv,
    start: State,
    choose: Choose = likeliest,
    rollouts: int = 1,
    first_moves: Tensor | None = None,  # (batch * rollouts,), to overrule the first choice
) -> Iterator[Step]:
    """Play each instance `rollouts` times over, encoding it only once."""
    encoded, memory = policy.encode(nodes_of(start)), None
    state = start.select(torch.arange(len(start.load)).repeat_interleave(rollouts))
    while (active := ~env.done(state)).any():
        view = view_of(state, env.legal_moves(state), rollouts)
        decision = policy.decide(encoded, view, memory)
        action = choose(decision.log_probs.flatten(0, 2)) if first_moves is None else first_moves
        state, reward = env.step(state, action)
        memory, first_moves = decision.memory, None
        yield Step(view, decision, action, reward, active)
