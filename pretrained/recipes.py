"""How every bundled network is trained: a chain of stages, each one call of `train`."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch

from vrp_kit import rl
from vrp_kit.cvrp.networks.attention import AttentionPolicy, AttentionShape
from vrp_kit.cvrp.networks.nazari import AdditiveAttention, NazariPolicy
from vrp_kit.cvrp.stochastic import train_ppo
from vrp_kit.cvrp.stochastic.learning import Dispatcher
from vrp_kit.cvrp.training import QUICK_NAZARI, train
from vrp_kit.cvrp.variants.tsp import TspEnv, random_cities


class Stage(NamedTuple):
    start: str | Callable[[], Any]  # an earlier stage, or a function that makes a new network
    arguments: dict[str, Any]
    train: Callable[..., rl.Run] = train


def attention(size: int | list[int], steps: int, rate: float, **more: Any) -> dict[str, Any]:
    return dict(size=size, steps=steps, learning_rate=rate, problems=16, rollouts=16) | more


def nazari(size: int, steps: int, rate: float, problems: int) -> dict[str, Any]:
    return dict(size=size, steps=steps, learning_rate=rate, problems=problems, preset="nazari")


def train_compiled(weights: NazariPolicy, **arguments: Any) -> rl.Run:
    """The same arithmetic, in about two thirds of the time where there is a C++ compiler."""
    if shutil.which("g++"):
        scores = torch.compile(AdditiveAttention.scores, dynamic=True)
        weights.glimpse.scores = weights.pointer.scores = scores  # type: ignore[method-assign]
    return train(weights=weights, **arguments)


TSP = {"generator": random_cities, "env": TspEnv()}

STAGES = {
    "base": Stage(
        lambda: AttentionPolicy(AttentionShape(width=96, layers=5, heads=6)),
        attention([20, 20, 30, 30, 40, 50, 60, 80, 100], 10_000, 3e-3, generator="varied"),
    ),
    "general": Stage(
        "base", attention([30, 60, 100, 130, 160, 200], 600, 5e-4, problems=8, generator="varied")
    ),
    "cvrp100": Stage("base", attention(100, 1000, 7e-4, problems=12)),
    "cvrp50": Stage("base", attention(50, 1000, 7e-4)),
    "cvrp20": Stage("base", attention(20, 1500, 7e-4, problems=24)),
    "tsp-base": Stage("base", attention([20, 50, 50, 100], 1600, 1.2e-3, problems=10) | TSP),
    "tsp": Stage("tsp-base", attention([20, 50, 100, 100], 1700, 1e-3, problems=12, seed=1) | TSP),
    "nazari-base": Stage(
        lambda: NazariPolicy(QUICK_NAZARI), nazari(20, 2000, 6e-3, 16), train_compiled
    ),
    "nazari20": Stage("nazari-base", nazari(20, 1800, 2.5e-3, 32), train_compiled),
    "nazari10": Stage("nazari-base", nazari(10, 600, 3e-3, 32), train_compiled),
    "nazari50": Stage("nazari-base", nazari(50, 1000, 4e-3, 12), train_compiled),
    "nazari100": Stage("nazari50", nazari(100, 500, 3e-3, 8), train_compiled),
    "svrp": Stage(Dispatcher, dict(steps=300, learning_rate=1e-2), train_ppo),
}


def run_stage(name: str, runs: Path) -> rl.Run:
    """Train a stage, after those before it. Whatever `runs` already holds is continued."""
    stage, out = STAGES[name], runs / name
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("medium")  # bfloat16 products, on a CPU that has them
    start = run_stage(stage.start, runs).network if isinstance(stage.start, str) else stage.start()
    resume = (out / "checkpoint.pt").exists()
    return stage.train(weights=start, out=out, resume=resume, validate_every=250, **stage.arguments)
