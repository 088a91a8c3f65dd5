"""Define, run, compare and replay experiments on routing, bikes and the factory."""

from __future__ import annotations

import json
import sys
import time
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vrp_kit.cli.plugin import load as load_plugin
from vrp_kit.errors import InputError
from vrp_kit.files import replacing

if TYPE_CHECKING:  # the other commands should not wait for these
    from vrp_kit.workbench import Workbench
    from vrp_kit.workbench.definitions import Definition
    from vrp_kit.workbench.events import Event
    from vrp_kit.workbench.records import Record

Answer = tuple[Any, str]  # for --json, and as text

ARGUMENTS: dict[str, dict[str, Any]] = {
    "problem": {"help": "routing, bikes or factory"},
    "mode": {"type": str.lower, "help": "train, search or test"},
    "file": {"help": "a definition in JSON; - is standard input"},
    "id": {"help": "an execution, as `list` shows it"},
    "ids": {"nargs": "*", "metavar": "ID", "help": "executions (all)"},
    "experiment": {"help": "a saved experiment, as `saved` shows it"},
    "path": {"help": "a model or checkpoint, as `show` lists it"},
    "recording": {"metavar": "RUN", "help": "a run, as `runs` shows it"},
    "name": {"help": "of the data set; one that exists gets its next version"},
    "role": {"type": str.lower, "help": "train, validation, tuning or benchmark"},
    "count": {"type": int, "help": "of instances"},
    "frame": {"type": int, "help": "where the other algorithm takes over"},
    "algorithm": {"help": "that takes over"},
    "--quick": {"action": "store_true", "help": "one that runs in under a minute"},
    "--algorithm": {"help": "such as ppo"},
    "--scheduler": {"metavar": "ADDRESS", "help": "of Dask (local processes)"},
    "--workers": {"type": int, "metavar": "N", "help": "run units at once"},
    "--detach": {"action": "store_true", "help": "print the id, and do not wait"},
    "--episodes": {"type": int, "metavar": "N", "help": "a new total to train to"},
    "--yes": {"action": "store_true", "help": "do not ask, even in a terminal"},
    "--level": {"default": "info", "help": "debug, info, warning or error, and all above"},
    "--page": {"type": int, "default": 0, "help": "of 200 events; 0 is the latest"},
    "--seed": {"type": int, "default": 0},
    "--size": {"help": "routing: customers (20); factory: tiny, classroom or large"},
    "--generator": {"help": "routing: paper, tutorial, clustered or varied"},
    "--dataset": {"metavar": "NAME"},
    "--instance": {},
    "--execution": {"metavar": "ID"},
    "--frame": {"type": int, "help": "to draw (the last)"},
    "--out": {"type": Path, "metavar": "PICTURE", "help": "draw the scene into this file"},
    "--parameters": {"metavar": "JSON", "help": 'such as {"width": 2}'},
    "--model": {"help": "a model's file, or a bundled name"},
}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION", dest="action")
    parser.set_defaults(home=None, plugin=[])
    parsers = [parser]
    for name, method in ACTIONS.items():
        about = method.__doc__
        action = actions.add_parser(name, help=about, description=about, allow_abbrev=False)
        for each in parameters_of(method):
            argument = f"--{each.name}" if each.kind is each.KEYWORD_ONLY else each.name
            action.add_argument(argument, **ARGUMENTS[argument])
        action.add_argument(
            "--json", action="store_true", default=SUPPRESS, help="print one JSON value"
        )
        parsers.append(action)
    for place in parsers:  # before the action or after it
        place.add_argument(
            "--home", metavar="DIR", default=SUPPRESS, help="($VRP_KIT_HOME, or runs/workbench)"
        )
        place.add_argument(
            "--plugin", type=Path, action="append", metavar="FILE.py", default=SUPPRESS,
            help="run this file first, so that it can register an algorithm or a problem",
        )  # fmt: skip


def run(args: Namespace) -> Answer:
    from vrp_kit.workbench import Workbench
    from vrp_kit.workbench.store import plain

    for path in args.plugin:
        load_plugin(path)
    method = ACTIONS[args.action]
    given = {each.name: getattr(args, each.name) for each in parameters_of(method)}
    data, text = method(Actions(Workbench(args.home)), **given)
    return plain(data), text


def parameters_of(method: Any) -> list[Parameter]:
    return list(signature(method).parameters.values())[1:]


@dataclass
class Actions:
    """Each method is an action. Its docstring is the help, and what follows a * are options."""

    bench: Workbench

    def template(self, problem: str, mode: str, *, quick: bool, algorithm: Any) -> Answer:
        """Print a definition to start from."""
        return printed(self.bench.template(problem, mode, quick, algorithm))

    def validate(self, file: str) -> Answer:
        """Check a definition against the data and models as they are."""
        id = self.bench.validate(self._read(file))["id"]
        return {"id": id, "valid": True}, f"{id} is valid."

    def plan(self, file: str) -> Answer:
        """Count the candidates and run units."""
        found = self.bench.plan(self._read(file))
        lines = [f"Candidates: {found['candidates']:,}", f"Run units: {found['run_units']:,}"]
        lines += [f"  {stage['name']}: {stage['run_units']:,}" for stage in found["stages"]]
        return found, "\n".join(lines + found["notes"])

    def run(self, file: str, *, scheduler: Any, workers: Any, detach: bool) -> Answer:
        """Run a definition, and wait to the end. Ctrl-C cancels it."""
        from vrp_kit.workbench.execution.pipeline.learning import share_updates
        from vrp_kit.workbench.hardware import rank

        definition = self._read(file)
        if rank() and "training" in definition:
            updates = share_updates(definition["training"]["device"])
            return {"rank": rank(), "updates": updates}, f"Shared in {updates} updates."
        return self._watch(self.bench.submit(definition, scheduler, workers), detach)

    def list_(self) -> Answer:
        """List the executions, newest first."""
        rows = [brief(record) for record in self.bench.executions()]
        return listed(rows, "id status experiment problem mode error")

    def show(self, id: str) -> Answer:
        """An execution's status, result and files. --json adds its curves, rounds and progress."""
        found, text = self._describe(id)
        monitor = self.bench.monitor(id)
        monitor.refresh()
        for unit, progress in monitor.progress.items():
            if found["status"] == "running" and (state := progress.get("state")):
                text += "\n{}: {phase}, {episodes:,} of {target:,} episodes".format(unit, **state)
        parts = "units", "progress", "updates", "validations", "rounds"
        return found | {part: getattr(monitor, part) for part in parts}, text

    def log(self, id: str, *, level: str, page: int) -> Answer:
        """A page of an execution's events."""
        monitor = self.bench.monitor(id)
        monitor.refresh()
        events = monitor.log(level, page).events
        return events, "\n".join(map(line_of, events))

    def cancel(self, id: str) -> Answer:
        """Stop an execution, and wait until its process has exited."""
        self.bench.cancel(id)
        record = self.bench.wait(id)
        return brief(record), f"{id} is {record['status']}."

    def resume(
        self, id: str, *, episodes: Any, scheduler: Any, workers: Any, detach: bool
    ) -> Answer:
        """Go on, as a new execution, from the finished units and the last whole checkpoint."""
        return self._watch(self.bench.resume(id, episodes, scheduler, workers), detach)

    def delete(self, id: str, *, yes: bool) -> Answer:
        """Move an execution's record to the trash. All that it made stays."""
        if not yes and sys.stdin and sys.stdin.isatty():
            print(f"Delete the record of {id}? [y/N] ", end="", flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                return {"id": id, "deleted": False}, "Nothing is deleted."
        return {"id": id, "deleted": True}, f"The record is now {self.bench.delete(id)}."

    def continue_(self, path: str) -> Answer:
        """Print a definition that trains on from a checkpoint."""
        return printed(self.bench.continue_from(path))

    def use_for_test(self, path: str) -> Answer:
        """Print a definition that tests a model or checkpoint."""
        return printed(self.bench.use_for_test(path))

    def compare(self, ids: list[str], *, dataset: Any) -> Answer:
        """Test results side by side, for each data set."""
        groups = self.bench.compare(dataset, ids or None)
        parts = []
        columns = (
            "execution experiment algorithm parameters model_name covered planned runs successful "
            "unfinished infeasible failed completion_rate planned_share objective ci95 "
            "common_objective"
        )
        for group in groups:
            title = "{dataset}: {objective}, of {instances:,} instances".format(**group)
            warnings = [f"Warning: {printable(x)}" for x in group["warnings"]]
            parts.append("\n".join([title, table(group["rows"], columns), *warnings]))
        return groups, "\n\n".join(parts) or "There are no test results. Run a test or a search."

    def runs(self, *, dataset: Any, instance: Any, algorithm: Any, execution: Any) -> Answer:
        """Find recorded runs."""
        found = self.bench.runs(dataset, instance, algorithm, execution)
        return listed(
            found, "id dataset instance seed algorithm completed objective infeasible error"
        )

    def replay(self, recording: str, *, frame: int | None, out: Path | None) -> Answer:
        """Print a run's events, and draw its scene."""
        replay = self.bench.replay(recording)
        if frame is not None and not out:
            raise InputError("--frame needs --out PICTURE.")
        if out:
            from matplotlib.figure import Figure

            figure = Figure(figsize=(6, 5), layout="constrained")
            if out.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
                raise InputError(f"--out: {out} is no picture. Give a .png, .svg or .pdf file.")
            replay.draw(replay.frames - 1 if frame is None else frame, figure.subplots())
            with replacing(out) as scratch:
                figure.savefig(scratch)
        text = table(replay.events, "frame message")
        return {"run": replay.run, "frames": replay.frames, "events": replay.events}, text

    def reproduce(self, recording: str) -> Answer:
        """Run a recorded run again, and say whether it matched."""
        return self._watch(self.bench.reproduce(recording))

    def branch(
        self, recording: str, frame: int, algorithm: str, *, parameters: Any, model: Any
    ) -> Answer:
        """Go on from a frame of a recorded run with another algorithm."""
        from vrp_kit.workbench.checking import parse

        values = parse(parameters) if parameters else None
        return self._watch(self.bench.branch(recording, frame, algorithm, values, model))

    def save(self, file: str) -> Answer:
        """Save a definition without running it."""
        id = self.bench.save(self._read(file))["id"]
        return {"id": id}, f"{id} is saved."

    def saved(self) -> Answer:
        """List the saved experiments."""
        return listed(self.bench.experiments(), "id name problem mode algorithm error")

    def load(self, experiment: str) -> Answer:
        """Print a saved experiment."""
        loaded = self.bench.load(experiment)
        for message in loaded.stale + loaded.notes:
            print(f"Warning: {message}")
        return printed(loaded.definition)

    def datasets(self) -> Answer:
        """List the data sets."""
        rows: list[Any] = self.bench.datasets()
        for row in rows:
            row["digest"] = None if row["error"] else self.bench.reference(row["name"])["digest"]
        return listed(rows, "name problem role version digest count error")

    def generate(
        self,
        problem: str,
        name: str,
        role: str,
        count: int,
        *,
        seed: int,
        size: Any,
        generator: Any,
    ) -> Answer:
        """Make a data set, or its next version."""
        given = {"size": size, "generator": generator}
        options = {key: int(x) if x.isdecimal() else x for key, x in given.items() if x is not None}
        row = self.bench.generate(problem, name, role, count, seed, **options)
        reference = json.dumps(self.bench.reference(name, "training"))
        return row, f"{name} has {row['count']:,} instances. In a definition's data: {reference}"

    def update_data(self, file: str) -> Answer:
        """Print a definition again, on the current versions of its data."""
        return printed(self.bench.update_data(self._read(file)))

    def _read(self, file: str) -> Definition:
        from vrp_kit.workbench.checking import MOST_BYTES

        if file == "-":
            return self.bench.parse(sys.stdin.buffer.read(MOST_BYTES + 1))
        if not (path := Path(file).expanduser()).is_file():
            raise InputError(f"There is no file {path}. Make one with `experiment template`.")
        with path.open("rb") as stream:
            return self.bench.parse(stream.read(MOST_BYTES + 1))

    def _watch(self, id: str, detach: bool = False) -> Answer:
        """Print the events as they come. Only a completed execution is a success."""
        from vrp_kit.workbench.bench import follow

        if detach:
            return brief(self.bench.execution(id), "result"), id
        print(f"Execution {id}")
        try:
            record = follow(self.bench, id, lambda event: print(line_of(event)))
        except KeyboardInterrupt:
            print(f"Cancelling. To go on later: vrp-kit experiment resume {id}")
            raise
        if record["status"] != "completed":
            why = record["error"] or "It can be resumed."
            raise InputError(f"Execution {id} is {record['status']}. {why}")
        return self._describe(id)

    def _describe(self, id: str) -> Answer:
        found = brief(self.bench.execution(id), "result")
        found["files"] = self.bench.files(id)
        lines = ["{id} is {status}: {experiment} ({problem}, {mode}, {algorithm}).".format(**found)]
        if found["error"]:
            lines.append(found["error"])
        result = dict(found["result"] or {})
        if candidates := result.pop("candidates", None):
            lines.append(table(candidates, "number completion_rate objective parameters error"))
        lines += [f"{name}: {cell(value)}" for name, value in result.pop("units", result).items()]
        if found["files"]:
            lines.append(table(found["files"], "path episodes steps"))
        return found, "\n".join(lines)


ACTIONS = {
    name.rstrip("_").replace("_", "-"): method
    for name, method in vars(Actions).items()
    if not name.startswith("_")
}


def printed(definition: Definition) -> Answer:
    return definition, json.dumps(definition, indent=2)  # in ASCII, which survives any shell's >


def brief(record: Record, *more: str) -> dict[str, Any]:
    names = "id status experiment name problem mode algorithm run_units created finished error"
    return {name: record.get(name) for name in [*names.split(), *more]}


def line_of(event: Event) -> str:
    when = time.strftime("%H:%M:%S", time.localtime(event["time"]))
    unit = f"{event['unit']}: " if event["unit"] else ""
    lines = f"{when} {event['level']:<7} {unit}{event['message']}"
    return "\n    ".join(map(printable, lines.splitlines()))


def listed(rows: Sequence[Mapping[str, Any]], columns: str) -> Answer:
    return rows, table(rows, columns)


def table(rows: Sequence[Mapping[str, Any]], columns: str) -> str:
    """The named columns, aligned. Those that are empty in every row are left out."""
    names = [x for x in columns.split() if any(row[x] not in (None, "") for row in rows)]
    cells = [names, *([cell(row[name]) for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return "\n".join(lines) or "There are none."


def cell(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{n}: {cell(x)}" for n, x in value.items() if x is not None) + "}"
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else printable(value)


def printable(value: Any) -> str:
    """So that a name or a message cannot steer the terminal, or pass for another row."""
    return "".join(x if x.isprintable() else " " for x in str(value))
