"""Start-up time, and time and memory against size. Each figure is a process of its own. Linux.

python tests/benchmarks/resources.py [--figure figures/scaling.png]
"""

import argparse
import statistics
import subprocess
import sys
import time

import matplotlib.pyplot as plt

PRELUDE = "import time, vrp_kit as vk; from vrp_kit.cvrp.generators import paper"
PEAK = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 2**20"


def measure(code, prelude=PRELUDE):
    """Seconds for the whole process, seconds for `code`, and the peak memory in GB."""
    script = f"{prelude}; t = time.perf_counter(); {code}; print(time.perf_counter() - t, {PEAK})"
    started = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-W", "ignore", "-c", script])
    return time.perf_counter() - started, *map(float, printed.split())


def main(figure_path):
    pairs = [
        (measure("import torch", "import time"), measure("vk.solve(paper(20))")) for _ in range(5)
    ]
    ratio = statistics.median(ours[0] / bare[0] for bare, ours in pairs)
    print(f"import and first solve: {ratio:.2f} x import torch, {pairs[0][1][2]:.2f} GB")
    print(f"training at 100: {measure('vk.train(100, steps=5, progress=False)')[2]:.2f} GB")
    for count in 1000, 10_000:
        _, seconds, peak = measure(f"vk.solve(paper(100, {count}), decode='greedy')")
        print(f"{count} greedy routes at 100: {seconds:.1f} s, {peak:.2f} GB")

    sizes = [20, 50, 100, 200, 500, 1000]
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.3), layout="constrained")
    for decode, marker in ("greedy", "o"), ("augment", "s"):
        _, seconds, peaks = zip(
            *(measure(f"vk.solve(paper({n}), decode={decode!r})") for n in sizes), strict=True
        )
        axes[0].loglog(sizes, seconds, marker=marker, label=decode)
        axes[1].semilogx(sizes, peaks, marker=marker)
        print(f"{decode} at 1000: {seconds[-1]:.1f} s, {peaks[-1]:.2f} GB")
    axes[0].set(xlabel="customers", ylabel="seconds for one instance")
    axes[1].set(xlabel="customers", ylabel="peak memory, GB", ylim=0)
    axes[0].legend()
    if figure_path:
        figure.savefig(figure_path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figure")
    main(parser.parse_args().figure)
