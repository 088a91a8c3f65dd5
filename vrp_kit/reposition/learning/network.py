"""One small network for every scenario: it scores the options on a menu."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from vrp_kit.reposition.learning.menus import Menu, MenuMaker
from vrp_kit.rl.distributions import masked_log_softmax
from vrp_kit.rl.runtime.weights import Network


@dataclass(frozen=True)
class MenuShape:
    scenario: str
    features: int
    choices: int  # for each row
    agents: int = 1
    width: int = 64
    menu: str = field(default="", kw_only=True)  # its name in MENUS, unless it is the scenario's


class Batch(NamedTuple):
    features: Tensor  # (decisions, rows, features)
    legal: Tensor  # (decisions, rows * choices)
    agent: Tensor  # (decisions,)


def stacked(menus: Sequence[Menu], device: torch.device | str = "cpu") -> Batch:
    features = np.array([menu.features for menu in menus], dtype=np.float32)
    legal = np.array([menu.legal for menu in menus], dtype=bool)
    agent = np.array([menu.agent for menu in menus], dtype=np.int64)
    return Batch(*(torch.from_numpy(array).to(device) for array in (features, legal, agent)))


def perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    last = nn.Linear(width, outputs)
    nn.init.normal_(last.weight, std=0.01)  # every option starts about equally likely
    nn.init.zeros_(last.bias)
    hidden = nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
    return nn.Sequential(*hidden, last)


class MenuNetwork(Network):
    """Each agent has an actor of its own. They share one critic, as they share the reward."""

    kind = "menu"
    Shape = MenuShape

    def __init__(self, shape: MenuShape) -> None:
        super().__init__(shape)
        self.actors = nn.ModuleList(
            perceptron(shape.features, shape.width, shape.choices) for _ in range(shape.agents)
        )
        self.critic = perceptron(shape.features, shape.width, 1)

    def forward(self, batch: Batch) -> Tensor:
        """Log-probabilities. Shape: (decisions, options)."""
        if len(self.actors) == 1:
            logits = self.actors[0](batch.features).flatten(1)
        else:
            logits = torch.zeros_like(batch.legal, dtype=torch.float32)
            for agent in batch.agent.unique().tolist():
                own = batch.agent == agent
                logits[own] = self.actors[agent](batch.features[own]).flatten(1).float()
        return masked_log_softmax(logits, batch.legal)

    def value(self, batch: Batch) -> Tensor:
        """The critic's estimate of the reward to come. Shape: (decisions,)."""
        return self.critic(batch.features.mean(dim=1)).squeeze(-1).float()


@dataclass
class LearnedPolicy:
    """A network as a policy: it takes the most probable option."""

    network: MenuNetwork
    menu: MenuMaker

    @torch.inference_mode()
    def __call__(self, decision: Any) -> Any:
        menu = self.menu(decision)
        legal = np.flatnonzero(menu.legal)
        if len(legal) == 1:  # there is nothing to choose
            return menu.action(int(legal[0]))
        return menu.action(int(self.network(stacked([menu], self.network.device)).argmax()))
