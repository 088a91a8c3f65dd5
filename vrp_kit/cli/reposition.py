"""Run, compare or train policies that reposition bikes, containers or virtual machines."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from vrp_kit import reposition as rp
from vrp_kit.errors import InputError, require_whole
from vrp_kit.files.text import encoding_note

OPTIONS = {  # the flags that shape each scenario's world
    "bikes": [],
    "containers": ["noise"],
    "citibike": ["trips", "date_order", "busiest", "docks", "days"],
    "vms": ["trace", "machines", "patience"],
}
TEST_SEEDS = 10


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", choices=OPTIONS, type=str.lower)
    add(
        "--policy",
        type=str.lower,
        help="ppo (the default), or a heuristic. bikes: none, rule, statistics; containers: none, "
        "random, greedy, quota, top-up; citibike: none, greedy, forecast; "
        "vms: random, first-fit, best-fit, reserve",
    )
    add("--seed", type=int, default=0, help="the random state (0); the article's is 1234")
    add("--weights", help="a file for ppo, in place of the bundled weights")
    add("--compare", type=int, metavar="N", help="compare all policies over N paired seeds")
    add("--train", type=Path, metavar="DIR", help="train ppo into DIR, and then test it")
    add("--steps", type=int, help="the budget of --train in batches (the recipe's)")
    add("--seconds", type=float, help="the budget of --train in time")
    add("--resume", action="store_true", help="continue the training in DIR")
    add("--noise", type=float, help="containers: weekly orders vary by up to this share (0)")
    add("--trips", type=Path, metavar="FILE", help="citibike: a trip file (a generated city)")
    add("--date-order", choices=["month-first", "day-first"], help="citibike: to read 01/02/2021")
    add("--busiest", type=int, metavar="N", help="citibike: keep N stations (all)")
    add("--docks", type=int, help="citibike: docks at each station (30)")
    add("--days", type=int, nargs=2, metavar=("FIRST", "LAST"), help="citibike: counted from 1")
    add("--trace", type=Path, metavar="FILE", help="vms: Azure's vmtable.csv (a generated week)")
    add("--machines", type=int, help="vms: physical machines (10; 100 with a trace)")
    add("--patience", type=int, help="vms: ticks that a request will wait (0)")
    add("--encoding", help="of --trips or --trace, such as gbk (guessed)")


def run(args: Namespace) -> tuple[Any, str]:
    check_flags(args)
    loaded: Any = None
    if args.trips:
        loaded = rp.read_trips(args.trips, args.date_order, args.encoding)
    elif args.trace:
        loaded = rp.read_requests(args.trace, args.encoding)
    if encoding := loaded and loaded.encoding:
        print(encoding_note(encoding))
    world = world_of(args, loaded)
    if args.train:
        return train(args, world)
    if args.compare is not None:
        return compare(args, [world], args.weights, args.compare)

    name = args.policy or "ppo"
    policy = rp.learned_policy(world, args.weights) if name == "ppo" else name
    metrics = rp.run(world, policy, args.seed).metrics
    data: dict[str, Any] = {"scenario": args.scenario, "policy": name, "seed": args.seed, **metrics}
    lines = [f"{args.scenario}, policy {name}, seed {args.seed}"]
    lines += [f"  {key:<17}{round(value, 2):>12,}" for key, value in metrics.items()]
    if metrics["demand"]:
        lines.append(f"{metrics['shortage'] / metrics['demand']:.1%} of the demand went short.")
    if encoding:
        data["encoding"] = encoding
    if isinstance(world, rp.CitiBike):
        data |= {"stations": len(world.docks), "dropped": world.trips.dropped}
        lines[0] += f": {len(world.docks):,} stations, {len(world.days)} days"
        lines += [f"Left out: {n:,} trips {reason}." for reason, n in world.trips.dropped.items()]
    return data, "\n".join(lines)


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """The values of those flags that the user set."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def check_flags(args: Namespace) -> None:
    """A flag that would have no effect is a mistake."""
    for scenario, names in OPTIONS.items():
        if scenario != args.scenario and (stray := list(given(args, *names))):
            takes = ", ".join(f"--{name}" for name in OPTIONS[args.scenario]) or "none of its own"
            message = f"--{stray[0]} belongs to {scenario}. Flags of {args.scenario}: {takes}."
            raise InputError(message.replace("_", "-"))
    if args.train and (stray := list(given(args, "weights", "trace", "days"))):
        raise InputError(f"--train cannot be used with --{stray[0]}. Leave one of them out.")
    if not args.train and (args.resume or given(args, "steps", "seconds")):
        raise InputError("--steps, --seconds and --resume need --train DIR.")
    if args.policy not in (None, "ppo") and given(args, "weights", "train", "compare"):
        raise InputError(f"--weights, --train and --compare do not go with --policy {args.policy}.")
    if args.date_order and not args.trips:
        raise InputError("--date-order needs --trips FILE.")
    if args.encoding and not (args.trips or args.trace):
        raise InputError("--encoding needs --trips FILE or --trace FILE.")
    if args.compare is not None:
        require_whole("--compare", args.compare, least=2, most=100_000)


def world_of(args: Namespace, loaded: Any) -> rp.Scenario:
    """The scenario that the flags describe. `loaded` is what its file held, if it has one."""
    if args.scenario == "bikes":
        return rp.Bikes()
    if args.scenario == "containers":
        return rp.Containers(**given(args, "noise"))
    if args.scenario == "vms":
        return rp.VirtualMachines(loaded, **given(args, "machines", "patience"))
    trips = loaded or rp.generated_city()
    days = None if loaded else range(trips.days)[-7:]
    if args.busiest is not None:
        trips = trips.busiest(args.busiest)
    if args.days:
        first, last = args.days
        if not 1 <= first <= last <= trips.days:
            raise InputError(f"--days takes a first and a last day, from 1 to {trips.days}.")
        days = range(first - 1, last)
    return rp.CitiBike(trips, days, **given(args, "docks"))


def compare(args: Namespace, worlds: list[Any], weights: Any, seeds: int) -> tuple[Any, str]:
    policies = {name: name for name in worlds[0].policies}
    policies["ppo"] = rp.learned_policy(worlds[0], weights)
    results = rp.compare(worlds, policies, range(args.seed, args.seed + seeds))
    table = rp.summary(results)
    rows = table.rename(columns={"mean": "shortage"}).reset_index()
    rows.insert(1, "demand", results["demand"].mean())
    heading = f"Shortage over {len(worlds) * seeds} paired episodes, against the best heuristic:"
    text = table.to_string(float_format="{:,.2f}".format, index_names=False)
    return rows.to_dict("records"), f"{heading}\n{text}"


def train(args: Namespace, world: Any) -> tuple[Any, str]:
    options = given(args, *OPTIONS[args.scenario])
    if options and args.scenario == "citibike":
        training, validation, test = rp.split_days(world.trips, docks=world.docks)
    else:
        training = world if options else args.scenario  # the name stands for the bundled recipe
        validation = None
        test = [world]
    budget = given(args, "steps", "seconds", "seed")
    run = rp.train(training, validation, out=args.train, resume=args.resume, **budget)
    rows, table = compare(args, test, run.network, args.compare or TEST_SEEDS)
    weights = run.weights and run.weights.absolute()
    data = {"weights": str(weights), "steps": run.steps, "seconds": run.seconds, "test": rows}
    return data, f"Trained for {run.steps} steps in {run.seconds:.0f} s: {weights}\n{table}"
