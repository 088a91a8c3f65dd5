"""How every bundled network is trained: a chain of stages, each one call of `train`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch

from vrp_kit import rl
from vrp_kit.cvrp.networks.attention import AttentionPolicy, AttentionShape
from vrp_kit.cvrp.training import train


class Stage(NamedTuple):
    start: str | Callable[[], Any]  # an earlier stage, or a function that makes a new network
    arguments: dict[str, Any]
    train: Callable[..., rl.Run] = train


def attention(size: int | list[int], steps: int, rate: float, **more: Any) -> dict[str, Any]:
    return dict(size=size, steps=steps, learning_rate=rate, problems=16, rollouts=16) | more


STAGES = {
    "base": Stage(
        lambda: AttentionPolicy(AttentionShape(width=96, layers=5, heads=6)),
        attention([20, 20, 30, 30, 40, 50, 60, 80, 100], 10_000, 3e-3, generator="varied"),
    ),
}


def run_stage(name: str, runs: Path) -> rl.Run:
    """Train a stage, after those before it. Whatever `runs` already holds is continued."""
    stage, out = STAGES[name], runs / name
    torch.manual_seed(0)
    start = run_stage(stage.start, runs).network if isinstance(stage.start, str) else stage.start()
    resume = (out / "checkpoint.pt").exists()
    return stage.train(weights=start, out=out, resume=resume, validate_every=250, **stage.arguments)
