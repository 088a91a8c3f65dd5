"""Speed against RL4CO, which lives in an environment of its own. Both use one core, in CPU time.

python -m venv peer && peer/bin/pip install rl4co
python tests/benchmarks/speed.py train peer/bin/python [--figure figures/speed.png]
python tests/benchmarks/speed.py infer peer/bin/python
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch

import vrp_kit as vk
from vrp_kit.cvrp import decoding
from vrp_kit.cvrp.generators import standard_test_set
from vrp_kit.cvrp.networks import load_policy
from vrp_kit.cvrp.solution import routes_of

COUNT = 1000  # the first instances of the standard test set
STEPS = 15, 30, 45, 60, 120, 360  # our rate falls with the budget, so each is a run of its own


def peer(python, job, instances, seconds=0):
    """The peer's (seconds, mean length) at each of its marks. Our checker measures its tours."""
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "source.npz"), Path(folder, "target.npz")
        coords = np.array([each.coords for each in instances])
        demand = np.array([each.demands[1:] / each.capacity for each in instances])
        np.savez(source, depot=coords[:, 0], locs=coords[:, 1:], demand=demand)
        script = Path(__file__).with_name("rl4co_peer.py")
        subprocess.run(
            [python, "-W", "ignore", script, job, source, target, str(seconds)], check=True
        )
        with np.load(target) as found:
            marks = list(zip(found["seconds"], found["tours"], strict=True))

    def mean_length(tours):
        pairs = zip(instances, tours.tolist(), strict=True)
        return statistics.fmean(vk.check(each, routes_of(tour)) for each, tour in pairs)

    return [(spent, min(map(mean_length, ways))) for spent, ways in marks]


def ours(instances, steps):
    """The CPU seconds of a whole call of `train`, and the mean greedy length that they buy."""
    started = time.process_time()
    run = vk.train(instances[0].size, steps=steps, validate_every=steps, progress=False)
    spent = time.process_time() - started
    solutions = vk.solve(instances, decode="greedy", weights=run.network)
    return spent, statistics.fmean(each.length for each in solutions)


def train(args):
    vk.train(10, steps=1, progress=False)  # imports, which the peer's clock leaves out too
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.3), layout="constrained")
    for size, axis in zip((20, 50), axes, strict=True):
        instances = standard_test_set(size, COUNT)
        curves = {
            "vrp-kit": [ours(instances, steps) for steps in STEPS],
            "RL4CO's POMO": peer(args.python, "train", instances, args.seconds),
        }
        for (name, curve), marker in zip(curves.items(), "os", strict=True):
            print(size, name, ", ".join(f"{length:.3f} at {s:.1f} s" for s, length in curve))
            axis.semilogx(*zip(*curve, strict=True), marker=marker, label=name)
        goal = min(length for _, length in curves["RL4CO's POMO"])
        times = [spent for spent, length in curves["vrp-kit"] if length <= goal]
        verdict = f"{args.seconds / min(times):.0f} times sooner" if times else "never"
        print(f"{size}: the peer's best, {goal:.3f}, is reached {verdict}", flush=True)
        axis.axhline(goal, color="grey", linestyle=":")
        axis.set(
            title=f"{size} customers", xlabel="CPU seconds of training", ylabel="greedy length"
        )
    axes[0].legend()
    if args.figure:
        figure.savefig(args.figure, dpi=110)


def infer(args):
    """The two take turns, three times, so that a busy moment slows both."""
    instances, policy = standard_test_set(100, COUNT), load_policy("cvrp100").eval()
    rows = []
    for _ in range(3):
        started = time.process_time()
        decoding.decode(policy, instances)
        decoded = time.process_time()
        vk.solve(instances, decode="greedy", weights=policy)
        solved = time.process_time()
        rows.append(
            [decoded - started, solved - decoded, peer(args.python, "infer", instances)[0][0]]
        )
    routes, checked, theirs = np.median(rows, axis=0)
    print(f"RL4CO's attention model: {theirs:.1f} s")
    print(f"vrp-kit: {routes:.1f} s, {theirs / routes:.1f} times as fast")
    print(f"vrp-kit with its checker: {checked:.1f} s, {theirs / checked:.1f} times as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["train", "infer"])
    parser.add_argument("python", help="the Python that has rl4co")
    parser.add_argument("--seconds", type=float, default=360, help="the peer's training time")
    parser.add_argument("--figure")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    {"train": train, "infer": infer}[arguments.job](arguments)
