"""The training loop: collect a batch, update, report, and now and then validate and save."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from vrp_kit.errors import InputError
from vrp_kit.rl import hardware
from vrp_kit.rl.episodes import Episodes, Task
from vrp_kit.rl.optimiser import Optimiser
from vrp_kit.rl.ppo import ppo_update
from vrp_kit.rl.reinforce import reinforce_update
from vrp_kit.rl.run import Run, restore_checkpoint, save_checkpoint
from vrp_kit.rl.settings import Settings
from vrp_kit.weights import Network

UPDATES = {"ppo": ppo_update, "reinforce": reinforce_update}
SECONDS_BETWEEN_CHECKPOINTS = 30
BAR: dict[str, Any] = {
    "bar_format": "{percentage:3.0f}%|{bar:20}| {elapsed}<{remaining}{postfix}",
    "mininterval": 1,
    "miniters": 0,
}


def collect(task: Task, run: Run, rank: int) -> Episodes:
    """A fresh batch, fixed by the seed, the rank and the step: so a run resumes exactly."""
    settings = run.settings
    rng = np.random.default_rng([settings.seed, rank, run.steps, 1])
    torch.manual_seed(int(rng.integers(2**63)))
    with torch.no_grad(), hardware.mixed_precision(run.network.device):
        return task.collect(run.network, settings.problems, settings.rollouts, rng)


def train(
    task: Task,
    network: Network,
    settings: Settings,
    *,
    out: str | Path | None = None,
    resume: bool = False,
    about: dict[str, Any] | None = None,
    on_step: Callable[[Run], None] | None = None,
    progress: bool = True,
) -> Run:
    """Train `network` in place until the budget is spent.

    `out` receives checkpoint.pt and weights.pt, also on Ctrl-C. When resuming, the budget is
    the total, and `about` (the problem's own settings, as plain values) must be unchanged.
    """
    device = hardware.pick_device(settings.device)
    run = Run(network.to(device), settings, about or {}, Path(out) if out else None)
    optimiser = Optimiser(network, settings)
    prepare(run, optimiser, resume)
    with (
        hardware.deferred_interrupt() as interrupted,
        hardware.process_group(device) as rank,
        torch.random.fork_rng(devices=[]),
        tqdm(total=1.0, initial=min(run.spent, 1), disable=not progress or rank > 0, **BAR) as bar,
    ):
        score = hardware.scorer(task, network)
        started, saved_at = time.perf_counter() - run.seconds, run.seconds
        stop = run.spent >= 1
        while not stop:
            network.train()
            optimiser.follow_schedule(run.steps, run.spent)
            episodes = collect(task, run, rank)
            row = UPDATES[settings.algorithm](score, optimiser, episodes, settings)
            network.eval()

            row["mean_return"] = episodes.reward.sum(dim=-1).mean().item()
            row["episode_steps"] = episodes.active.sum(dim=-1).float().mean().item()
            row["seconds"] = hardware.largest_of_all_ranks(time.perf_counter() - started, device)
            row["step"] = run.steps + 1
            run.history.append(row)
            if run.steps == 1 or run.steps % settings.validate_every == 0 or run.spent >= 1:
                with torch.no_grad():
                    figures = {name: float(x) for name, x in task.validate(network).items()}
                row |= figures
                bar.set_postfix(figures, refresh=False)
            bar.update(min(run.spent, 1) - bar.n)
            if on_step:
                on_step(run)

            stop = hardware.largest_of_all_ranks(max(run.spent, interrupted.is_set()), device) >= 1
            due = stop or run.seconds - saved_at > SECONDS_BETWEEN_CHECKPOINTS
            if run.out and due and rank == 0:
                save_checkpoint(run, optimiser, run.out)
                saved_at = run.seconds
        del score  # see `hardware.scorer`
    return run


def prepare(run: Run, optimiser: Optimiser, resume: bool) -> None:
    """Find every mistake before the first step, and never overwrite an earlier run."""
    if run.settings.steps is None and run.settings.seconds is None:
        raise InputError("Training needs a budget: give steps or seconds.")
    if run.out is None:
        if resume:
            raise InputError("To resume, give out, the folder that holds the checkpoint.")
    elif resume:
        restore_checkpoint(run, optimiser, run.out)
    elif (run.out / "checkpoint.pt").exists() or (run.out / "weights.pt").exists():
        raise InputError(f"{run.out} already holds a run. Resume it, or choose another folder.")
    else:
        run.out.mkdir(parents=True, exist_ok=True)
