"""Users' files: sample inputs, published solutions, and the size targets.

python tests/benchmarks/user_files.py --inputs DIR --cvrplib DIR --quality 3 --sizes

`--inputs` holds sample files and an expected.json; `--cvrplib` holds .vrp and .sol pairs.
Each size runs `vrp-kit solve` in a process of its own, under a 4 GB cap (Linux).
"""

import argparse
import contextlib
import io
import json
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import vrplib

import vrp_kit as vk
from vrp_kit.cli import main
from vrp_kit.cvrp import generators

MEMORY_CAP = 4 * 2**30


def sample_inputs(folder):
    cases, right = json.loads((folder / "expected.json").read_text("utf-8")), 0
    for name, case in cases.items():
        out, err, path = io.StringIO(), io.StringIO(), str(folder / name)
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = main(["solve", path, *case["arguments"], "--method", "exact", "--json"])
        if "message_matches" in case:
            message = err.getvalue().replace(path, "")
            good = status == 2 and re.search(case["message_matches"], message, re.I)
        elif good := status == 0:
            found = json.loads(out.getvalue())
            good = (
                found["customers"] == case["customers"]
                and math.isclose(found["total_demand"], case["total_demand"])
                and math.isclose(found["length"], case["optimum"], rel_tol=case["tolerance"])
            )
        right += bool(good)
        if not good:
            print("WRONG", name, out.getvalue(), err.getvalue())
    print(f"Sample inputs: {right} of {len(cases)} right.")


def published_solutions(folder):
    agree, refused = 0, []
    for path in sorted(folder.rglob("*.vrp")):
        try:
            instance = vk.read_instance(path, quiet=True)
        except vk.InputError as error:
            refused.append(path.stem if "route limit" in str(error) else f"{path.stem}: {error}")
            continue
        published = vrplib.read_solution(path.with_suffix(".sol"))
        cost = vk.check(instance, published["routes"])
        if abs(cost - published["cost"]) < 0.01:
            agree += 1
        else:
            print(f"{path.stem}: the routes cost {cost:g}; the file says {published['cost']:g}.")
    print(f"{agree} solutions pass at their stated cost. Refused: {', '.join(refused)}.")


def run(*arguments):
    """Exit status, standard output, last line of standard error, CPU seconds, peak GB."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen(
            [sys.executable, "-m", "vrp_kit", "solve", *map(str, arguments), "--json"],
            stdout=out,
            stderr=err,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0), err.seek(0)
        cost = f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB"
        return process.returncode, out.read(), err.read().strip().rpartition("\n")[2], cost


def rows_of(coords, demands):
    yield "name", "x", "y", "demand"
    for node, ((x, y), demand) in enumerate(zip(coords.tolist(), demands.tolist(), strict=True)):
        yield f"shop {node}" if node else "depot", x, y, demand


def save(path, coords, demands):
    if path.suffix == ".csv":
        lines = (",".join(map(str, row)) + "\n" for row in rows_of(coords, demands))
        path.write_text("".join(lines), "utf-8")
    else:
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in rows_of(coords, demands):
            sheet.append(row)
        book.save(path)
    return path


def quality(folder, count, options):
    """The policy against savings on 1,000 customers. Target: within 10%, and under 2 GB."""
    for label, instances in (
        ("uniform, capacity 50", generators.paper(1000, count, seed=77)),
        ("uniform, capacity 200", generators.paper(1000, count, seed=78, capacity=200)),
        ("clustered, capacity 100", generators.clustered(1000, count, seed=79, capacity=100)),
    ):
        for instance in instances:
            path = save(folder / "1000.csv", instance.coords, instance.demands)
            status, out, message, cost = run(path, "--capacity", instance.capacity, *options)
            assert status == 0, message
            gap = json.loads(out)["length"] / vk.solve(instance, "savings").length - 1
            print(f"1,000 customers, {label}: {gap:+.1%} against savings; {cost}", flush=True)


def sizes(folder):
    rng = np.random.default_rng(0)
    for name, size, options in (
        ("a.csv", 5000, ["--method", "savings", "--out", folder / "routes.xlsx"]),
        ("a.xlsx", 5000, ["--decode", "greedy", "--out", folder / "routes.png"]),
        ("a.csv", 500_000, []),
        ("a.xlsx", 500_000, []),
    ):
        demands = np.append(0, rng.integers(1, 10, size))
        path = save(folder / name, rng.uniform(0, 100, (size + 1, 2)).round(2), demands)
        status, _, message, cost = run(path, "--capacity", 100, *options)
        print(f"{size:,} rows, {path.suffix} {options[:2]}: exit {status}; {cost}. {message}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=Path)
    parser.add_argument("--cvrplib", type=Path)
    parser.add_argument("--quality", type=int, metavar="COUNT", help="instances of each kind")
    parser.add_argument("--weights", help="for --quality, in place of the bundled ones")
    parser.add_argument("--sizes", action="store_true")
    args = parser.parse_args()
    if args.inputs:
        sample_inputs(args.inputs)
    if args.cvrplib:
        published_solutions(args.cvrplib)
    with tempfile.TemporaryDirectory() as scratch:
        if args.quality:
            quality(Path(scratch), args.quality, ["--weights", args.weights] * bool(args.weights))
        if args.sizes:
            sizes(Path(scratch))
