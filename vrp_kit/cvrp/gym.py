"""The routing environment in Gymnasium's convention: one episode at a time, in NumPy."""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces

from vrp_kit.cvrp import generators
from vrp_kit.cvrp.env import IllegalMove, RoutingEnv
from vrp_kit.errors import InputError

Observation = dict[str, Any]


class RoutingGym(gymnasium.Env):
    """A fresh instance at each reset, or `options={"instance": ...}` of the same size.

    The mask is `info["action_mask"]`, for `action_space.sample`, and `action_masks()`.
    """

    def __init__(
        self,
        size: int = 20,
        generate: generators.Generator = generators.paper,
        env: RoutingEnv | None = None,
    ) -> None:
        self.size, self.generate, self.rules = size, generate, env or RoutingEnv()
        self.action_space = spaces.Discrete(size + 1)
        huge = float(np.finfo(np.float32).max)
        self.observation_space = spaces.Dict(
            coords=spaces.Box(-huge, huge, (size + 1, 2)),
            demand=spaces.Box(0, huge, (size + 1,)),
            waiting=spaces.MultiBinary(size + 1),
            load=spaces.Box(0, 1, (1,)),
            position=spaces.Discrete(size + 1),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        instance = (options or {}).get("instance") or self.generate(self.size, 1, self.np_random)[0]
        if instance.size != self.size:
            raise InputError(f"Give an instance of {self.size} customers, not {instance.size}.")
        self.instance, self.state = instance, self.rules.reset([instance])
        return self.observation(), self.info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise IllegalMove(f"{action!r} is not a node. Give a whole number, 0 to {self.size}.")
        self.state, reward = self.rules.step(self.state, torch.tensor([int(action)]))
        done = bool(self.rules.done(self.state))
        return self.observation(), float(reward), done, False, self.info()

    def action_masks(self) -> np.ndarray:
        """True means legal."""
        return self.rules.legal_moves(self.state)[0].numpy()

    def info(self) -> dict[str, Any]:
        return {"action_mask": self.action_masks().astype(np.int8)}

    def observation(self) -> Observation:
        state = self.state
        return {
            "coords": state.coords[0].float().numpy(),
            "demand": state.demand[0].float().numpy(),
            "waiting": state.waiting[0].to(torch.int8).numpy(),
            "load": state.load.float().clamp(min=0).numpy(),
            "position": np.int64(state.position[0]),
        }
