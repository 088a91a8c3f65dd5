"""The factory for the kit's PPO: sampling episodes, and scoring their turns again.

Each turn of an agent is one step of the learner's episode, with its own probability ratio.
All agents share the reward, and the critic values the whole shop before each turn.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint

from vrp_kit import rl
from vrp_kit.factory.instance import Instance
from vrp_kit.factory.learning.agents import Ppo, crew_for
from vrp_kit.factory.learning.crew import Turn, answer
from vrp_kit.factory.learning.graphs import Batch, Graph, Packed, collate, pack
from vrp_kit.factory.learning.network import FactoryNetwork, FactoryShape
from vrp_kit.factory.learning.observations import SHORT
from vrp_kit.factory.simulation.world import World
from vrp_kit.rl.distributions import entropy, log_prob_of, sampled

HORIZON = 1000  # steps that cost a reward of 1
SHAPING = 0.1  # the reward for finishing a step's worth of work, against the cost of a step
VALUED_AT_ONCE = 256  # graphs
OWN = [f"own_{name}" for name in Packed._fields]  # the inputs that hold the actors' graphs
WHOLE = [f"whole_{name}" for name in Packed._fields]  # and the critic's


class Sample(NamedTuple):
    """One episode. The last three arrays have an entry for each turn."""

    steps: int  # of the simulation
    makespan: int | None
    episode_return: float
    inputs: dict[str, np.ndarray]  # "action", OWN and WHOLE
    log_prob: np.ndarray
    value: np.ndarray
    reward: np.ndarray

    @property
    def completed(self) -> bool:
        return self.makespan is not None


def reward_so_far(world: World) -> float:
    """Over a complete run it adds up to a constant, less makespan / HORIZON."""
    shop = world.shop
    done = sum(x.order.work_from[0] - x.order.work_from[x.done] for x in shop.parts.values())
    done += sum(world.instance.orders[j].work_from[0] for j in world.delivered)
    return (SHAPING * done - shop.time) / HORIZON


class Recording:
    """An episode being played. `turn` is the choice that it waits for."""

    def __init__(
        self,
        world: World,
        shape: FactoryShape,
        view: Ppo,
        on_step: Callable[[int], None] | None = None,
    ) -> None:
        self.world = world
        self.crew = crew_for(shape, world.shop, view, seed=0)
        self.rng = Random(f"{world.seed}/actions")
        self.own: list[Graph] = []  # by turn, like the next four
        self.whole: list[Graph] = []
        self.actions: list[int] = []
        self.log_probs: list[float] = []
        self.rewards_so_far: list[float] = []
        self.turns = self.all_turns(on_step)
        self.turn = answer(self.turns)

    def all_turns(self, on_step: Callable[[int], None] | None) -> Generator[Turn, int, None]:
        while self.world.status == "running":
            yield from self.crew.turns()
            self.world.advance()
            if on_step:
                on_step(self.world.shop.time)

    def record(self, turn: Turn, action: int, log_prob: float) -> None:
        self.own.append(turn.graph)
        self.whole.append(turn.outlook.whole_graph(self.crew.critic_sees_operations))
        self.actions.append(action)
        self.log_probs.append(log_prob)
        self.rewards_so_far.append(reward_so_far(self.world))

    def sample(self, network: FactoryNetwork) -> Sample:
        """The ended episode, with the critic's values."""
        turns = len(self.actions)
        total = reward_so_far(self.world)
        end = self.crew.outlook()
        whole = pack([*self.whole, end.whole_graph(self.crew.critic_sees_operations)])
        chunks = (whole.select(i, i + VALUED_AT_ONCE) for i in range(0, turns + 1, VALUED_AT_ONCE))
        values = torch.cat([network.critic(collate(x, network.device)) for x in chunks]).cpu()
        reward = np.diff([0, *self.rewards_so_far[1:], total])[:turns].astype(np.float32)
        reward *= SHORT / end.short  # in the unit of time that the critic sees
        if self.world.status != "complete":  # truncated: the critic supplies the rest
            reward[-1:] += float(values[-1])
        graphs = dict(zip(OWN + WHOLE, pack(self.own) + whole.select(0, turns), strict=True))
        return Sample(
            steps=self.world.shop.time,
            makespan=self.world.makespan,
            episode_return=total,
            inputs=graphs | {"action": np.array(self.actions, np.int64)},
            log_prob=np.array(self.log_probs, np.float32),
            value=values[:-1].numpy(),
            reward=reward,
        )


@torch.no_grad()
def play(network: FactoryNetwork, recordings: list[Recording], greedy: bool) -> list[Sample]:
    """Play all episodes side by side, so that one call of the actor serves them all."""
    while waiting := [(recording, recording.turn) for recording in recordings if recording.turn]:
        batch = collate(pack([turn.graph for _, turn in waiting]), network.device)
        log_probs = network.actor(batch).cpu()
        if greedy:
            actions = log_probs.argmax(dim=1)
        else:
            actions = sampled(log_probs, torch.tensor([[x.rng.random()] for x, _ in waiting]))
        rows = log_probs.tolist()
        for (recording, turn), action, row in zip(waiting, actions.tolist(), rows, strict=True):
            if not greedy:  # nothing is learned from a greedy episode
                recording.record(turn, action, row[action])
            recording.turn = answer(recording.turns, action)
    return [recording.sample(network) for recording in recordings]


def join(samples: Sequence[Sample], rollouts: int = 1, device: Any = "cpu") -> rl.Episodes:
    """Samples as one batch. Each problem has `rollouts` consecutive ones."""

    def padded(arrays: list[np.ndarray]) -> Tensor:
        tensors = [torch.from_numpy(array) for array in arrays]
        return pad_sequence(tensors, batch_first=True).unflatten(0, (-1, rollouts))

    return rl.Episodes(
        log_prob=padded([x.log_prob for x in samples]).to(device),
        value=padded([x.value for x in samples]).to(device),
        reward=padded([x.reward for x in samples]).to(device),
        active=padded([np.ones(len(x.reward), bool) for x in samples]).to(device),
        inputs={name: padded([x.inputs[name] for x in samples]) for name in samples[0].inputs},
    )


@dataclass
class FactoryTask:
    instances: Sequence[Instance] = ()
    validation: Sequence[Instance] = ()
    graph_batch_size: int = 16  # graphs that are encoded at once
    input_cache_mb: int = 256  # keeps collated graphs from one epoch to the next; 0 is off

    def __post_init__(self) -> None:
        self.cache: dict[tuple[int, torch.device], Batch] = {}
        self.cached_bytes = 0

    def collect(
        self, network: FactoryNetwork, problems: int, rollouts: int, rng: np.random.Generator
    ) -> rl.Episodes:
        chosen = rng.integers(len(self.instances), size=problems).repeat(rollouts).tolist()
        worlds = [World(self.instances[i], int(rng.integers(2**62))) for i in chosen]
        recordings = [Recording(world, network.shape, Ppo()) for world in worlds]
        samples = play(network, recordings, greedy=False)
        return join(samples, rollouts, network.device)

    def score(self, network: FactoryNetwork, episodes: rl.Episodes) -> rl.Scores:
        def score_turns(own: Batch, whole: Batch, action: Tensor) -> Tensor:
            log_probs = network.actor(own)  # (turns, options)
            scores = log_prob_of(action, log_probs), entropy(log_probs), network.critic(whole)
            return torch.stack(scores, dim=1)

        size = self.graph_batch_size
        device = network.device
        inputs = {name: tensor.flatten(0, 1).cpu() for name, tensor in episodes.inputs.items()}
        chunks = []
        for i, turns in enumerate(episodes.active.sum(dim=-1).flatten().tolist()):
            sides = [Packed(*(inputs[name][i].numpy() for name in names)) for names in (OWN, WHOLE)]
            for start in range(0, turns, size):
                stop = min(start + size, turns)
                own, whole = (self.collated(side.select(start, stop), device) for side in sides)
                action = inputs["action"][i, start:stop].to(device)
                if size < turns and torch.is_grad_enabled():  # keep no activations: recompute them
                    chunks.append(checkpoint(score_turns, own, whole, action, use_reentrant=False))
                else:
                    chunks.append(score_turns(own, whole, action))
        scores = episodes.reward.new_zeros(*episodes.active.shape, 3)
        if chunks:
            scores = scores.masked_scatter(episodes.active[..., None], torch.cat(chunks))
        return rl.Scores(*scores.unbind(dim=-1))

    def collated(self, graphs: Packed, device: torch.device) -> Batch:
        """The graphs as a batch. The cache knows them by their content, and drops the oldest."""
        key = hash(tuple(array.tobytes() for array in graphs)), device
        if key in self.cache:
            return self.cache[key]
        batch = self.cache[key] = collate(graphs, device)
        self.cached_bytes += sum(tensor.nbytes for tensor in batch)
        while self.cached_bytes > self.input_cache_mb * 2**20:
            oldest = self.cache.pop(next(iter(self.cache)))
            self.cached_bytes -= sum(tensor.nbytes for tensor in oldest)
        return batch

    def validate(self, network: FactoryNetwork) -> dict[str, float]:
        recordings = [Recording(World(x), network.shape, Ppo()) for x in self.validation]
        samples = play(network, recordings, greedy=True)
        figures = {
            "validation_return": fmean(x.episode_return for x in samples),
            "validation_completion": fmean(x.completed for x in samples),
        }
        if makespans := [x.makespan for x in samples if x.makespan is not None]:
            figures["validation_makespan"] = fmean(makespans)
        return figures
