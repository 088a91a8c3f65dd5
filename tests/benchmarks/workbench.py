"""The workbench: a large home folder, the quick templates, and the pipeline against the plain loop.

python tests/benchmarks/workbench.py records quick throughput [--problems routing bikes factory]

`throughput` is about wall time, so it needs an idle machine. It prints what else was running.
"""

import argparse
import tempfile
import time
from contextlib import suppress
from itertools import product
from statistics import fmean, median

import psutil
import torch

from vrp_kit.rl.runtime import weights
from vrp_kit.workbench import METRICS, MODES, Workbench, events
from vrp_kit.workbench.execution.units import Setup
from vrp_kit.workbench.records import identity_of, new_record
from vrp_kit.workbench.registry import algorithm_named, problem_named
from vrp_kit.workbench.store import append_line

UPDATES = {"routing": 50, "bikes": 16, "factory": 8}


def timed(label, action):
    wall, cpu = time.perf_counter(), time.process_time()
    result = action()
    print(f"{label}: {time.perf_counter() - wall:.4f} s ({time.process_time() - cpu:.4f} s of CPU)")
    return result


def records(bench, args):
    definition, store = bench.template("routing", "train"), bench._store
    process = identity_of(psutil.Process().pid)  # a live one is the slowest to look up
    for _ in range(1000):
        record = new_record(definition, 1) | {"process": process}
        store.write_record(record | {"status": "running"})
    monitor = bench.monitor(record["id"])
    monitor.path.parent.mkdir(parents=True)

    def append(count):
        """As a training writes them: an update and a round in every ten events."""
        kinds = ["update", "round", *["sampling"] * 6, "updating", "state"]
        data = dict.fromkeys([*METRICS, "update", "episodes", "steps"], 0.123456789)
        for number in range(count):
            kind, level = kinds[number % 10], "debug" if number % 10 else "info"
            event = events.event(kind, f"Event {number}.", data, level)
            append_line(monitor.path, event | {"unit": "train-0"})

    append(100_000)
    assert len(timed("listing 1,000 executions", bench.executions)) == 1000
    assert timed("the first refresh, of 100,000 events", monitor.refresh) == 100_000
    before, size = monitor.bytes_read, monitor.path.stat().st_size
    append(100)
    assert timed("a refresh after 100 more", monitor.refresh) == 100
    added = monitor.path.stat().st_size - size
    print(f"it read {monitor.bytes_read - before:,} bytes; {added:,} were added to {size:,}")
    timed("a page of the log", lambda: monitor.log("info", 20))


def cpu_seconds(bench, id):
    """Of each of an execution's processes, with those that it has waited for."""
    seconds = {}
    with suppress(psutil.Error):
        process = psutil.Process(bench.execution(id)["process"]["pid"])
        for member in process, *process.children(recursive=True):
            seconds[member.pid] = sum(member.cpu_times()[:4])
    return seconds


def quick(bench, args):
    for problem in args.problems:
        for mode in MODES:
            began, id, cpu = time.time(), bench.submit(bench.template(problem, mode, True)), 0
            while (record := bench.execution(id))["alive"]:
                cpu = max(cpu, sum(cpu_seconds(bench, id).values()))
                time.sleep(0.1)
            wall = time.time() - began
            print(f"{problem} {mode}: {record['status']} in {wall:.0f} s ({cpu:.0f} s of CPU)")


def clocks(cpu):
    machine = psutil.cpu_times()
    return time.perf_counter(), machine.user + machine.nice + machine.system, cpu


def rates(marks):
    """From (episodes, clocks) after the second update and after the last but one."""
    (*first, cpu_before), (*last, cpu_after) = marks[0], marks[-1]
    episodes, wall, busy = (b - a for a, b in zip(first, last, strict=True))
    cpu = [seconds - cpu_before.get(pid, 0) for pid, seconds in cpu_after.items()]
    return {
        "a second": episodes / wall,
        "a CPU second": episodes / sum(cpu),
        "a CPU second of the busiest process": episodes / max(cpu),
        "cores used": sum(cpu) / wall,
        "cores used by others": max(busy - sum(cpu), 0) / wall,
    }


def trained(bench, definition, updates):
    """The rates of one execution, and the file of its last model."""
    id, marks = bench.submit(bench.with_free_id(definition)), []
    monitor, seen = bench.monitor(id), 0
    while monitor.record["alive"]:
        time.sleep(0.02)
        monitor.refresh()
        rows = next(iter(monitor.updates.values()), [])
        if len(rows) > seen and 2 <= len(rows) < updates and (not marks or len(rows) > updates - 5):
            marks.append((rows[-1]["episodes"], *clocks(cpu_seconds(bench, id))))
        seen = len(rows)
    assert monitor.record["status"] == "completed", monitor.record["error"]
    last = bench.checkpoints(id)[-1]
    assert last["episodes"] == definition["training"]["episodes"]
    return rates(marks), bench.home / last["path"]


def throughput(bench, args):
    """Each problem's training template in both ways, with fewer episodes."""
    for problem in args.problems:
        found, updates = {"plain": [], "pipeline": []}, args.updates or UPDATES[problem]
        tuning = bench._library.current(f"{problem}-tuning").instances.values()
        for seed, loop in product(range(args.seeds), found):
            definition = bench.template(problem, "train") | {"seeds": [seed]}
            training, rollouts = definition["training"], definition["parameters"].get("rollouts", 1)
            episodes = updates * training["samplers"] * training["instances_per_task"] * rollouts
            if problem != "routing":  # whose episodes cost little, and choose the model below
                definition["data"]["validation"]["instances"] = ["0"]
            training |= {
                "loop": loop, "episodes": episodes, "device": "cpu", "validate_every": episodes,
                "validation_repeats": 1,
                "checkpoint_every": 0 if problem == "routing" else 1,  # there, the last is the best
            }  # fmt: skip
            figures, model = trained(bench, definition, updates)
            setup = Setup(problem_named(problem), algorithm_named(problem, "ppo"), definition)
            network = weights.load(model, *setup.learner.networks)
            objective = fmean(setup.play(x, 0, network).objective for x in tuning)
            found[loop].append(figures | {"objective on the tuning set": objective})
        print(f"{problem}, {updates} updates, episodes (the median of {args.seeds} seeds):")
        medians = {
            loop: {name: median(row[name] for row in rows) for name in rows[0]}
            for loop, rows in found.items()
        }
        for loop, figures in medians.items():
            print(f"  {loop}: {', '.join(f'{name} {x:,.2f}' for name, x in figures.items())}")
            each = [round(row["objective on the tuning set"], 2) for row in found[loop]]
            print(f"    the objective of each seed: {each}")
        ratio = medians["pipeline"]["a second"] / medians["plain"]["a second"]
        print(f"  the pipeline's speed is {ratio:.2f} times the plain loop's", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (records, quick, throughput)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--problems", nargs="+", choices=UPDATES, default=list(UPDATES))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--updates", type=int, help="of each training; at least 4")
    args = parser.parse_args()
    torch.set_num_threads(1)
    for name in args.parts:
        with tempfile.TemporaryDirectory() as home:
            parts[name](Workbench(home), args)
