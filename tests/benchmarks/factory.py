"""The factory: completion, makespans, the Brandimarte instances, speed and memory.

python tests/benchmarks/factory.py rules speed memory classroom sizes brandimarte --fjsp FOLDER

Budgets and times are CPU seconds on one thread, so other programs do not shrink them. FOLDER holds
mk01.txt to mk10.txt, as in github.com/SchedulingLab/fjsp-instances. `memory` needs Linux or macOS.
"""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
import torch

from vrp_kit import factory
from vrp_kit.factory.generator import job_shops
from vrp_kit.factory.learning.network import FactoryNetwork
from vrp_kit.factory.learning.training import MIXED_SHAPE

METHODS = ["dispatch", "memetic", "ppo"]
CONDITIONS = {
    "breakdowns": {},
    "breakdowns, buffers of 1": {"buffer": 1},
    "calm": {"disturbances": False},
}
# Published: SchedulingLab/fjsp-instances, with mk06 and mk10 from ScheduleOpt/benchmarks.
BEST_KNOWN = [40, 26, 204, 60, 172, 57, 139, 523, 307, 193]


def show(title, table):
    print(f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}", flush=True)


def rules(args):
    """Which rule `dispatch` stands for: the tuning set, each with five seeds of breakdowns."""
    tune = factory.dataset("classroom", "tune")
    sets = {
        "with vehicles": [replace(x, seed=x.seed + k) for x in tune for k in range(5)],
        "plain job shops": [factory.without_map(x) for x in tune],
    }
    for name, instances in sets.items():
        results = factory.compare(instances, factory.RULES[1:])
        show(name, factory.summary(results)[["completion_rate", "makespan", "ci95"]])


def classroom(args):
    unseen = factory.dataset("classroom", "benchmark", args.count)
    for name in args.conditions:
        instances = [factory.varied(x, **CONDITIONS[name]) for x in unseen]
        results = factory.compare(
            instances, args.methods or METHODS, seconds=args.seconds or 5, clock=time.process_time
        )
        table = factory.summary(results, against="dispatch")
        table.insert(5, "percent", 100 * table["difference"] / table["makespan"]["dispatch"])
        table["most_seconds"] = results.groupby("method")["seconds"].max()
        show(f"{args.count} instances, {name}", table)


def sizes(args):
    """The agents against each rule, and against their own network before training."""
    torch.manual_seed(0)
    methods = {name: name for name in ["dispatch", *factory.RULES[1:], "ppo"]}
    methods["untrained"] = factory.Ppo(FactoryNetwork(MIXED_SHAPE))
    methods["classroom agents"] = factory.Ppo("factory")
    counts = {"tiny": 50 * args.count, "classroom": args.count, "large": min(args.count, 30)}
    sets = {size: factory.dataset(size, "benchmark", count) for size, count in counts.items()}
    sets["job shop"] = job_shops("benchmark", args.count)
    for name, instances in sets.items():
        results = factory.compare(instances, methods, clock=time.process_time)
        table = factory.summary(results)
        show(f"{len(instances)} {name} instances", table)
        best = table["makespan"][list(factory.RULES[1:])].idxmin()
        show(f"Against the best rule here, {best}", factory.summary(results, best).loc[["ppo"]])


def brandimarte(args):
    rows = {}
    methods = args.methods or ["dispatch", "ppo", "memetic", "cpsat"]
    for number, best in enumerate(BEST_KNOWN, 1):
        instance = factory.read_instance(args.fjsp / f"mk{number:02}.txt")
        row = rows[instance.name] = {"best known": best}
        for method in methods:
            options = {"seconds": args.seconds or 30, "clock": time.process_time}
            result = factory.run(instance, method, **options)
            row |= {method: result.metrics["makespan"], f"{method} s": result.planning_seconds}
        print(instance.name, row, file=sys.stderr, flush=True)
    table = pd.DataFrame.from_dict(rows, orient="index")
    show("Makespans", table)
    gaps = table[methods].div(table["best known"], axis=0) - 1
    show("Mean gap in percent", 100 * gaps.mean())


def speed(args):
    """The peer is a bare Python loop, which shows how fast this machine is."""
    instances = factory.dataset("classroom", "benchmark", args.count)
    began, steps = time.process_time(), 0
    for instance in instances:
        simulation = factory.Simulation(instance)
        while not simulation.done:
            simulation.step()
        steps += simulation.time
    played = time.process_time()
    for instance in instances:
        factory.run(instance)
    checked = time.process_time()
    sum(i * i for i in range(10**7))
    turn = (time.process_time() - checked) / 10**7
    print(f"{steps / (played - began):,.0f} steps a second, with the rule's decisions")
    print(f"{steps / (checked - played):,.0f} with the checker too")
    print(f"A step costs {(played - began) / steps / turn:,.0f} turns of a bare loop")


def memory(args):
    """An upper bound: on Linux, a child's peak is never below this script's own."""
    code = (
        "import resource, sys, time; from vrp_kit import factory as f;"
        "x = max(f.dataset('large', 'benchmark', 5), key=lambda x: len(x.orders));"
        "r = f.run(x, sys.argv[1], seconds=10, clock=time.process_time);"
        "peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss;"
        "print(x, sys.argv[1], r.status, r.steps, f'{r.planning_seconds:.1f} s',"
        "peak // (2**20 if sys.platform == 'darwin' else 2**10), 'MB')"
    )
    for method in args.methods or METHODS:
        subprocess.run([sys.executable, "-c", code, method], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rules, speed, memory, classroom, sizes, brandimarte)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--fjsp", type=Path, metavar="FOLDER")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seconds", type=float, help="for each run (5; brandimarte 30)")
    parser.add_argument("--methods", nargs="+", help="for classroom, memory and brandimarte")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    args = parser.parse_args()
    if "brandimarte" in args.parts and not args.fjsp:
        parser.error("brandimarte needs --fjsp FOLDER")
    torch.set_num_threads(1)
    for name in args.parts:
        parts[name](args)
