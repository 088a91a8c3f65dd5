"""RL4CO's side of speed.py, which runs this file with the peer's own Python."""

import sys
import time

import numpy as np
import torch
from rl4co.envs import CVRPEnv
from rl4co.models import POMO, AttentionModelPolicy
from tensordict import TensorDict

CHUNK = 100  # instances decoded at once


def tours(policy, env, data, **how):
    """One tour for each instance (of several starts, the first), padded with depot visits."""
    policy.eval()
    found = []
    with torch.inference_mode():
        for first in range(0, len(data), CHUNK):
            batch = env.reset(data[first : first + CHUNK].clone())
            actions = policy(batch, env, phase="test", return_actions=True, **how)["actions"]
            steps = 2 * data["demand"].shape[1]
            found += [np.pad(tour, (0, steps - len(tour))) for tour in actions[:CHUNK]]
    policy.train()
    return np.array(found)


def train(env, data, seconds):
    """POMO's own loss, at the tuned rate and batch, without Lightning's overhead."""
    model = POMO(env)
    model.log_metrics = lambda *_, **__: {}
    optimiser = torch.optim.Adam(model.parameters(), lr=5e-4, weight_decay=1e-6)
    spent, times, found = 0.0, [], []
    for mark in seconds * np.array([1 / 36, 1 / 12, 1 / 6, 1 / 3, 2 / 3, 1]):
        started = time.process_time() - spent
        while (spent := time.process_time() - started) < mark:
            optimiser.zero_grad()
            model.shared_step(env.generator(32), 0, "train")["loss"].backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
        times.append(spent)
        # POMO never learns its first move, so it is tried both free and fixed at customer 1.
        ways = {"decode_type": "greedy"}, {"decode_type": "multistart_greedy", "num_starts": 2}
        found.append([tours(model.policy, env, data, **way) for way in ways])
    return times, found


def infer(env, data):
    """The weights are untrained, but take about as many steps as trained ones."""
    policy = AttentionModelPolicy(env_name="cvrp")
    tours(policy, env, data[:2], decode_type="greedy")
    started = time.process_time()
    found = tours(policy, env, data, decode_type="greedy")
    return [time.process_time() - started], [[found]]


if __name__ == "__main__":
    job, source, target, seconds = sys.argv[1:]
    torch.set_num_threads(1)
    torch.manual_seed(0)
    arrays = {name: torch.tensor(x).float() for name, x in np.load(source).items()}
    instances = TensorDict(arrays, batch_size=len(arrays["depot"]))
    world = CVRPEnv(generator_params={"num_loc": instances["demand"].shape[1]})
    world.check_solution = False  # our checker does this, outside the timing
    result = train(world, instances, float(seconds)) if job == "train" else infer(world, instances)
    np.savez(target, seconds=result[0], tours=result[1])
