"""How the standard data sets were made: `python tests/workbench/standard_data.py PROBLEM`.

A set that comes out differently is written as its next version.
"""

import gzip
import sys
import tempfile
from typing import Any

from vrp_kit.files.writing import write_bytes
from vrp_kit.workbench.datasets import STANDARD, Library
from vrp_kit.workbench.registry import problem_named
from vrp_kit.workbench.store import Home


def routing() -> dict[str, list[Any]]:
    from vrp_kit.cvrp.generators import standard_test_set

    generate = problem_named("routing").generate
    sizes = 20, 10, 15, 25, 12, 18, 22, 30, 35, 40
    return {
        "train": generate(2000, 20_260_001),
        "validation": [
            generate(
                1, 20_260_100 + i, size=size, generator="clustered" if i % 3 == 2 else "paper"
            )[0]
            for i, size in enumerate(sizes)
        ],
        "tuning": generate(20, 20_260_002),
        "benchmark": standard_test_set(20, 100),
    }


def bikes() -> dict[str, list[Any]]:
    """The ranges of seeds that `vrp_kit.reposition` keeps for tests, validation and training."""
    return {
        "train": list(range(2_000_000, 2_002_000)),
        "validation": list(range(1_000_000, 1_000_010)),
        "tuning": list(range(1_500_000, 1_500_020)),
        "benchmark": list(range(30)),
    }


def factory() -> dict[str, list[Any]]:
    from vrp_kit.factory import dataset, standard_validation

    return {
        "train": dataset("classroom", "train"),
        "validation": standard_validation(),
        "tuning": dataset("classroom", "tune"),
        "benchmark": dataset("classroom", "benchmark"),
    }


def write_benchmark_work() -> None:
    from vrp_kit.factory import SIZES, dataset
    from vrp_kit.workbench.problems.factory import BENCHMARK_WORK, PROBLEM, work_of

    shops = [shop for size in SIZES for shop in dataset(size, "benchmark", 100)]
    write_bytes(BENCHMARK_WORK, "".join(f"{work_of(PROBLEM.to_data(x))}\n" for x in shops).encode())


RECIPES = {"routing": routing, "bikes": bikes, "factory": factory}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        library = Library(Home(empty))
        for problem in sys.argv[1:]:
            for role, instances in RECIPES[problem]().items():
                data = list(map(problem_named(problem).to_data, instances))
                made = library.add(problem, f"{problem}-{role}", role, data)
                if not made.standard:
                    path = STANDARD / made.name / f"{made.version}.json.gz"
                    write_bytes(path, gzip.compress(made.to_bytes(), mtime=0))
                print(made.row())
    if "factory" in sys.argv[1:]:
        write_benchmark_work()
