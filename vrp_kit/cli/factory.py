"""Schedule a job shop with vehicles and finite buffers, or train its agents."""

import json
import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vrp_kit.errors import InputError, require_choice
from vrp_kit.files.pictures import render
from vrp_kit.files.writing import write_bytes

if TYPE_CHECKING:  # the factory loads networkx, which `vrp-kit --help` should not wait for
    from vrp_kit.factory import Instance, Result

SETTINGS = {  # each flag, and the method that it belongs to
    "rule": "dispatch",
    "population_size": "memetic",
    "generations": "memetic",
    "local_search_steps": "memetic",
    "weights": "ppo",
}
OF_A_FILE = ["machine_base", "layout", "encoding"]
OF_A_RUN = ["buffer", "calm", "on_map", "admission", "max_steps"]
OUTPUTS = {"out": [".json"], "save_instance": [".json"], "gantt": [".png", ".svg", ".pdf"]}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="FILE|SIZE", help="JSON or job-shop text; or tiny, classroom, large")
    add("--method", type=str.lower, help="dispatch (the default), memetic, ppo; no map: cpsat too")
    add("--seed", type=int, help="fixes breakdowns and search; with a size, the instance too (0)")
    add("--seconds", type=float, help="the most planning time for the whole run")
    add("--rule", type=str.lower, help="dispatch: fifo, spt, mwkr, edd, near, random (the best)")
    add("--population-size", type=int, metavar="N", help="memetic (48)")
    add("--generations", type=int, metavar="N", help="memetic (20, or as many as --seconds allow)")
    add("--local-search-steps", type=int, metavar="N", help="memetic (12)")
    add("--weights", help="ppo: a file in place of the bundled weights")
    add("--buffer", type=int, metavar="N", help="give every machine N slots")
    add("--calm", action="store_true", default=None, help="no breakdowns, late or urgent orders")
    add("--on-map", action="store_true", default=None, help="put a plain job shop on a floor")
    add("--machine-base", choices=["0", "1", "auto"], help="a text file's first machine (auto)")
    add("--layout", choices=["flexible", "classic", "auto"], help="of job-shop text (auto)")
    add("--encoding", metavar="E", help="of the file, such as gbk (guessed)")
    add("--admission", choices=["none", "capacity", "safe"], help="only safe bars deadlock (safe)")
    add("--max-steps", type=int, metavar="N", help="the step limit (the instance's)")
    add("--out", type=Path, metavar="FILE", help="write the run and all its events, as .json")
    add("--gantt", type=Path, metavar="FILE", help="draw the run, as .png, .svg or .pdf")
    add("--save-instance", type=Path, metavar="FILE", help="write the instance, as .json")
    add("--train", type=Path, metavar="DIR", help="only train ppo, on SIZE or mixed, into DIR")
    add("--steps", type=int, help="the budget of --train in batches (the recipe's), or --seconds")
    add("--resume", action="store_true", default=None, help="continue the training in DIR")


def run(args: Namespace) -> tuple[Any, str]:
    from vrp_kit import factory

    if args.train:
        return train(args)
    refuse(args, ["steps", "resume"], "needs --train DIR")
    check_outputs(args)
    name = args.method or "dispatch"
    method = method_of(name, args)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        instance = instance_of(args)
    notes = [str(warning.message) for warning in caught]
    for note in notes:
        print(f"Warning: {note}")
    options = given(args, "seconds", "admission", "max_steps")
    result = factory.run(instance, method, args.seed, search_seed=args.seed or 0, **options)
    if args.save_instance:
        factory.write_instance(instance, args.save_instance)
    if args.out:
        write_bytes(args.out, json.dumps(result.to_json()).encode())
    if args.gantt:
        write_gantt(result, args.gantt)
    data = {"instance": instance.name, "method": name, "seed": result.seed, **result.metrics}
    for key in "status", "steps", "replans", "planning_seconds", "gave_up_at":
        data[key] = getattr(result, key)
    return data | {"operations": result.operations(), "warnings": notes}, describe(name, result)


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Those of these flags that the user gave, with their values."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def refuse(args: Namespace, names: list[str], reason: str) -> None:
    """A flag that would have no effect is a mistake."""
    for name in given(args, *names):
        raise InputError(f"--{name.replace('_', '-')} {reason}.")


def method_of(name: str, args: Namespace) -> Any:
    from vrp_kit.factory.running import METHODS, NAMES

    require_choice("method", name, NAMES)
    for setting, owner in SETTINGS.items():
        if owner != name:
            refuse(args, [setting], f"belongs to --method {owner}")
    if not (settings := given(args, *SETTINGS)):
        return name
    if name == "memetic" and args.seconds is not None:
        settings.setdefault("generations", None)
    return METHODS[name](**settings)


def instance_of(args: Namespace) -> "Instance":
    from vrp_kit import factory

    if args.source.lower() in factory.SIZES:
        refuse(args, OF_A_FILE, "needs a file")
        instance = factory.generate(args.source.lower(), args.seed or 0)
    elif Path(args.source).expanduser().exists():
        instance = factory.read_instance(args.source, **given(args, *OF_A_FILE))
    else:
        sizes = ", ".join(factory.SIZES)
        raise InputError(f"There is no file {args.source!r}. Give a file, or a size: {sizes}.")
    if args.on_map:
        instance = factory.on_map(instance, args.seed or 0)
    return factory.varied(instance, disturbances=not args.calm, buffer=args.buffer)


def check_outputs(args: Namespace) -> None:
    """Before the run, so that no planning time is lost to a mistyped name."""
    taken = {Path(args.source).expanduser().resolve()}
    for name, path in given(args, *OUTPUTS).items():
        if path.suffix.lower() not in OUTPUTS[name] or path.is_dir():
            refuse(args, [name], f"takes a file name that ends in {' or '.join(OUTPUTS[name])}")
        if path.resolve() in taken:
            refuse(args, [name], f"would overwrite {path}, which is in use. Give another name")
        taken.add(path.resolve())


def write_gantt(result: "Result", path: Path) -> None:
    from matplotlib.figure import Figure

    from vrp_kit.factory.plots import gantt_size, plot_gantt

    figure = Figure(figsize=gantt_size(result), layout="constrained")
    plot_gantt(result, figure.add_subplot())
    write_bytes(path, render(figure, path.suffix[1:].lower(), dpi=150))


def describe(name: str, result: "Result") -> str:
    metrics = result.metrics
    lines = [repr(result.instance).strip("<>"), f"Method {name}, seed {result.seed}"]
    if result.status == "complete":
        lines.append(f"Every order is complete. Makespan: {metrics['makespan']:,}")
    else:
        causes = {"truncated": "reached its step limit", "stalled": "stalled in a deadlock or jam"}
        lines.append(
            f"The run {causes[result.status]} at step {result.steps:,}, with "
            f"{metrics['completed']:.0%} of the orders complete. It has no makespan."
        )
    if any(order.due is not None for order in result.instance.orders):
        bound = "" if result.status == "complete" else "at least "
        urgent = metrics["urgent_tardiness"]
        lines.append(f"Tardiness: {bound}{metrics['tardiness']:,}, of urgent orders {urgent:,}")
    lines.append(f"Busy: machines {metrics['machine_utilisation']:.0%}")
    if result.instance.map:
        lines[-1] += f", vehicles {metrics['vehicle_utilisation']:.0%}"
    lines.append(f"Planning: {result.planning_seconds:.2f} s")
    if result.gave_up_at is not None:
        lines.append(
            f"Time ran out at step {result.gave_up_at:,}; a dispatching rule did the rest."
        )
    return "\n".join(lines)


def train(args: Namespace) -> tuple[Any, str]:
    from vrp_kit import factory

    refuse(args, [*OF_A_FILE, *OF_A_RUN, *SETTINGS, *OUTPUTS], "cannot be used with --train")
    if args.method != "ppo":
        refuse(args, ["method"], "can only be ppo with --train")
    budget = given(args, "steps", "seconds", "seed", "resume")
    run = factory.train(args.source.lower(), out=args.train, **budget)
    data = {"weights": str(run.weights), "steps": run.steps, "seconds": run.seconds}
    data["validation_makespan"] = run.history[-1].get("validation_makespan")
    return data, f"Trained for {run.steps} steps in {run.seconds:.0f} s: {run.weights}"
