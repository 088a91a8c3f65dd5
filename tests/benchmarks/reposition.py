"""Repositioning: episodes a second, training time, quality, and a month of a million trips.

python tests/benchmarks/reposition.py speed train quality vms month [--reference FILE.csv]

Times are CPU seconds on one thread. `month` needs Linux or macOS, to read the peak memory.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import torch

from vrp_kit import reposition as rp
from vrp_kit.reposition.catalogue import as_policy
from vrp_kit.reposition.foresight import foresight
from vrp_kit.reposition.relaxation import failure_bound
from vrp_kit.reposition.scenarios.vms import generated_requests


def speed(args):
    for policy in "none", "rule", "statistics":
        started = time.process_time()
        for seed in range(500):
            rp.run(rp.Bikes(), policy, seed)
        print(f"{policy}: {500 / (time.process_time() - started):.0f} checked episodes a second")


def train(args):
    started = time.process_time()
    run = rp.train("bikes", progress=False)
    shortage = run.history[-1]["validation_shortage"]
    print(f"bikes: {time.process_time() - started:.0f} s, validation shortage {shortage:.1f}")


def quality(args):
    cases = {
        "bikes": (rp.Bikes(), 500),
        "containers": (rp.Containers(), 10),
        "containers, noise 0.3": (rp.Containers(noise=0.3), 30),
        "citibike": (rp.CitiBike(), 10),
    }
    for name, (world, seeds) in cases.items():
        results = rp.compare(world, seeds=range(seeds))
        print(f"\n{name}, {seeds} seeds\n{rp.summary(results).round(2).to_string()}")
        others = results.columns.intersection(["demand", "moved", "failed_returns"])
        print(results.groupby("policy")[others].mean().round(1).to_string())
    print("\nbikes with foresight, seed 1234: bound {}, found {}".format(*foresight(1234)))


def vms(args):
    world = rp.VirtualMachines()
    seeds = range(50)
    policies = {name: as_policy(world, name) for name in [*world.policies, "ppo"]}
    policies["vms.pt"] = rp.learned_policy(world, "vms")
    results = pd.DataFrame(
        {"policy": name, "world": 0, "seed": seed, **week(world, policy, seed)}
        for name, policy in policies.items()
        for seed in seeds
    )
    costs = ["profit", "core_hours", "energy_kwh", *results.filter(like="failed")]
    print(results.groupby("policy", sort=False)[costs].mean().round(1).to_string())
    print(rp.summary(results).round(2).to_string())
    print(rp.summary(results.query("policy in ['first-fit', 'ppo']")).round(2).to_string())
    print(rp.summary(results.query("policy in ['first-fit', 'vms.pt']")).round(2).to_string())
    print(f"Lower bound: {np.mean([failure_bound(world, seed) for seed in seeds]):.1f}")

    for flags in {"machines": 8}, {"machines": 13}, {"patience": 6}:
        results = rp.compare(rp.VirtualMachines(**flags), ["first-fit", "ppo"], range(20))
        print(f"\n{flags}, 20 seeds\n{rp.summary(results).round(2).to_string()}")


def week(world, policy, seed):
    """An episode's metrics, with the core-hours served and the failures of each size."""
    failed = Counter(request.cores for request in generated_requests(Random(seed), world.ticks))

    def counting(request):
        machine = policy(request)
        failed[request.cores] -= machine is not None
        return machine

    counting.reset = getattr(policy, "reset", lambda seed: None)
    episode = rp.run(world, counting, seed)
    hours = episode.history["machines"].table("used_cores").sum() / 12
    by_size = {f"failed_{cores}": count for cores, count in sorted(failed.items())}
    return {**episode.metrics, "core_hours": hours, **by_size}


def month(args):
    import resource

    city = rp.generated_city(stations=2000, days=31, busy=19)
    start = pd.Timestamp("2024-07-01") + pd.to_timedelta(city.start, unit="min")
    table = {"started_at": start, "ended_at": start + pd.to_timedelta(city.duration, unit="min")}
    for end, stations in ("start", city.origin), ("end", city.destination):
        table[f"{end}_station_id"] = np.array(city.stations)[stations]
        table[f"{end}_lat"], table[f"{end}_lng"] = city.coordinates[stations].round(6).T
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "month.csv.zip")
        pd.DataFrame(table).to_csv(
            path, index=False, compression={"method": "zip", "compresslevel": 1}
        )
        command = ["reposition", "citibike", "--trips", path, "--policy", args.policy]
        subprocess.run([sys.executable, "-m", "vrp_kit", *command], check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{city}: {usage.ru_utime + usage.ru_stime:.0f} s, peak {megabytes:.0f} MB")


def against_reference(path):
    """A CSV of tick, demand, and the shortage of no action, the rule and statistics."""
    reference = pd.read_csv(path).to_numpy()
    for column, policy in enumerate(["none", "rule", "statistics"], start=2):
        history = rp.run(rp.Bikes(), policy, 1234).history["stations"]
        ours = history.query(attribute=["requirements", "shortage"]).sum(axis=1)
        print(
            f"{policy}: {(ours == reference[:, [1, column]]).all(axis=1).sum()} of 100 ticks equal"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, train, quality, vms, month)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--policy", default="greedy", help="for the month")
    parser.add_argument("--reference", type=Path)
    args = parser.parse_args()
    torch.set_num_threads(1)
    if args.reference:
        against_reference(args.reference)
    for name in args.parts:
        parts[name](args)
