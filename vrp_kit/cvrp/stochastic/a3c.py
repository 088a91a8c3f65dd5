"""Asynchronous advantage actor-critic: Algorithm 4 of Nazari et al."""

import copy
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import torch
from torch import Tensor

from vrp_kit import rl
from vrp_kit.cvrp.stochastic.learning import StochasticTask, new_dispatcher
from vrp_kit.errors import require_whole
from vrp_kit.rl.advantages import gae


def a3c_loss(episodes: rl.Episodes, scores: rl.Scores, per_time: bool) -> Tensor:
    """The actor's and the critic's loss, with the one-step TD error as the advantage."""
    reward, active = episodes.reward, episodes.active
    if per_time:
        reward = reward / episodes.inputs["elapsed"].clamp(min=1e-3)  # R_t / (tau_t - tau_t-1)
    advantage = gae(reward, episodes.value, active, gamma=1, lam=0)  # R_t + V(X_t+1) - V(X_t)
    critic_error = advantage + episodes.value - scores.value
    return (-advantage * scores.log_prob + critic_error.square())[active].mean()


def train_a3c(
    steps: int,
    threads: int = 2,
    days: int = 8,
    learning_rate: float = 1e-5,
    per_time: bool = True,
    seed: int = 0,
) -> rl.Run:
    """Each thread plays `days` days with its own copy, and sends the gradient to the centre.

    The rate and the reward (`per_time`) are the paper's. Threads race, so no two runs are alike.
    """
    require_whole("threads", threads, 1, 64)
    settings = rl.Settings(
        steps, seed=seed, problems=days, rollouts=1, baseline="critic", learning_rate=learning_rate
    )
    task = StochasticTask()
    centre = new_dispatcher(seed)
    run = rl.Run(centre, settings)
    lock = threading.Lock()
    stop = threading.Event()
    started = time.perf_counter()
    optimiser = torch.optim.RMSprop(centre.parameters(), lr=learning_rate)

    def work(thread: int) -> None:
        local = copy.deepcopy(centre)
        rng = np.random.default_rng([seed, thread, 2])
        while not stop.is_set() and run.steps < steps:
            with torch.no_grad():
                episodes = task.collect(local, days, 1, rng)
            loss = a3c_loss(episodes, task.score(local, episodes), per_time)
            gradients = torch.autograd.grad(loss, list(local.parameters()))
            with lock:  # the centre may have moved on meanwhile: that is the asynchrony
                if run.steps == steps:
                    return
                for parameter, gradient in zip(centre.parameters(), gradients, strict=True):
                    parameter.grad = gradient
                torch.nn.utils.clip_grad_norm_(centre.parameters(), 2.0)
                optimiser.step()
                local.load_state_dict(centre.state_dict())
                run.record({}, episodes, time.perf_counter() - started)

    with ThreadPoolExecutor(threads) as pool:
        try:
            for worker in [pool.submit(work, thread) for thread in range(threads)]:
                while not worker.done():
                    wait([worker], timeout=0.2)  # on Windows, Ctrl-C ends no endless wait
                worker.result()
        finally:
            stop.set()  # after Ctrl-C or an error, too
    run.record_validation(task.validate(centre))
    return run
