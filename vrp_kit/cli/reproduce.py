"""Compute Table 2 of Nazari et al. beside the published one, and draw Figures 3 to 7."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--sizes", type=int, nargs="+", default=[10, 20, 50, 100], metavar="N")
    add("--count", type=int, default=50, metavar="K", help="instances a size (50; the paper: 1000)")
    add("--out", type=Path, default="output/reproduce", metavar="DIR", help="rerun to resume")


def run(args: Namespace) -> tuple[Any, str]:
    from vrp_kit.cvrp.evaluation import as_records, as_text
    from vrp_kit.cvrp.paper import reproduce

    table = reproduce(args.sizes, args.count, args.out).table
    return as_records(table), (
        f"{as_text(table)}\n\nOurs: {args.count} instances a size, with 95% confidence intervals. "
        "Published: Nazari et al. 2018, Table 2, on 1,000 other instances.\n"
        f"The table and Figures 3 to 7 are in {args.out}."
    )
