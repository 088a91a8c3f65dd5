"""The run units of an ablation: each one's spec, and the work that turns it into a result.

They train with the plain loop of `rl`, since that is what a student's ablation is about.
"""

import hashlib
import time
from dataclasses import asdict, dataclass, fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vrp_kit import rl
from vrp_kit.cvrp.generators import GENERATORS
from vrp_kit.cvrp.networks.base import Policy
from vrp_kit.cvrp.selfcheck import self_check
from vrp_kit.cvrp.solver import solve
from vrp_kit.cvrp.task import RoutingTask
from vrp_kit.cvrp.training import MAX_TRAINING_SIZE, PRESETS
from vrp_kit.errors import InputError, require_choice, require_whole
from vrp_kit.workbench import records
from vrp_kit.workbench.children import Channel
from vrp_kit.workbench.execution import Execution, Row, Unit
from vrp_kit.workbench.records import Result, Spec
from vrp_kit.workbench.store import digest

SCORING_SEED = 20170720  # apart from training, from validation, and from the standard test set
SCORING_COUNT = 200
SHAPE = ("width", "layers", "heads")
LEARNING = [field.name for field in fields(rl.Settings)]
NOT_VARIED = {
    "seed": "Give seeds, which every arm shares.",
    "seconds": "Give steps: a run with a budget in time cannot be repeated.",
    "device": "Runs share the CPU's cores, one each.",
}
SETTINGS = ["preset", "size", "generator", "reward", *SHAPE]
SETTINGS += [name for name in LEARNING if name not in NOT_VARIED]


@dataclass
class StudyTask(RoutingTask):
    sparse: bool = False  # pay the whole length at the last step, and nothing before
    judge: RoutingTask | None = None  # whose validation set to use, so that curves compare

    def collect(
        self, network: Policy, problems: int, rollouts: int, rng: np.random.Generator
    ) -> rl.Episodes:
        episodes = super().collect(network, problems, rollouts, rng)
        if not self.sparse:
            return episodes
        last = episodes.active.sum(dim=-1, keepdim=True) - 1  # (problems, rollouts, 1)
        total = episodes.reward.sum(dim=-1, keepdim=True)
        return episodes._replace(reward=torch.zeros_like(episodes.reward).scatter(-1, last, total))

    def validate(self, network: Policy) -> dict[str, float]:
        return RoutingTask.validate(self.judge or self, network)


def spec_of(given: dict[str, Any]) -> Spec:
    """Every setting spelt out and checked, so that equal runs have equal specs."""
    for name in given:
        if name in NOT_VARIED:
            raise InputError(f"{name} is not a setting of a study. {NOT_VARIED[name]}")
        require_choice("setting", name, SETTINGS)
    require_choice("preset", given["preset"], PRESETS)
    preset = PRESETS[given["preset"]]
    generator, reward = given.get("generator", preset.generator), given.get("reward", "dense")
    require_choice("generator", generator, GENERATORS)
    require_choice("reward", reward, ("dense", "sparse"))
    require_whole("size", given["size"], 1, MAX_TRAINING_SIZE)
    require_whole("steps", given["steps"], 1)
    learning = {name: given[name] for name in LEARNING if name in given}
    learning = {"validate_every": max(given["steps"] // 8, 1), "device": "cpu"} | learning

    with torch.random.fork_rng(devices=[]):
        shape = asdict(preset.network().shape)
    for name in given.keys() & set(SHAPE):
        require_choice(f"setting of the {given['preset']} preset's network:", name, shape)
        require_whole(name, given[name], 1, 1024)
        shape[name] = int(given[name])
    if shape["width"] % shape.get("heads", 1):
        raise InputError(f"width must be a multiple of heads, which is {shape['heads']}.")
    return {
        "preset": given["preset"],
        "shape": shape,
        "size": int(given["size"]),
        "generator": generator,
        "reward": reward,
        "settings": asdict(replace(preset.settings, **learning)),
        "code": fingerprint(),
    }


@cache
def fingerprint() -> str:
    """Of the code that trains. A student who edits it must not be given the old results."""
    package = Path(__file__).parents[1]
    patterns = "rl/*.py", "cvrp/*.py", "cvrp/networks/*.py", "workbench/ablation_units.py"
    digest = hashlib.sha256(torch.__version__.encode())
    for file in sorted(file for pattern in patterns for file in package.glob(pattern)):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def conduct(execution: Execution) -> Row:
    """Each result goes to the home folder, under its spec's name, where any study finds it."""

    def unit(number: int, spec: Spec) -> Unit:
        def keep(row: Row) -> Row:
            result = row.pop("result")
            records.save(spec, result, execution.home.path)
            return row | {"objective": result.get("score")}

        def work(channel: Channel) -> Row:
            return {"result": train_and_score(channel, spec)}

        return Unit(f"run-{number}", "ablation", digest(spec), {}, lambda: work, keep)

    specs = execution.record["definition"]["specs"]
    rows = execution.run(unit(number, spec) for number, spec in enumerate(specs))
    for row in rows:
        if row["status"] != "completed":
            raise InputError(f"{row['unit']}: {row['error']}")
    return {"runs": len(rows)}


def report_step(channel: Channel, run: rl.Run) -> None:
    row, episodes = run.history[-1], run.settings.problems * run.settings.rollouts
    channel.tick(round(row["episode_steps"] * episodes))
    counts = {"update": run.steps, "episodes": run.steps * episodes, "steps": channel.steps}
    channel.emit("update", f"Update {run.steps}.", row | counts | {"dropped_steps": 0}, "debug")


def train_and_score(channel: Channel, spec: Spec) -> Result:
    """Train, then measure checked greedy routes on the instances that `scored_on` describes."""
    started, settings = time.process_time(), rl.Settings(**spec["settings"])
    size, generate = spec["scored_on"]["size"], GENERATORS[spec["scored_on"]["generator"]]
    task = StudyTask(
        [spec["size"]],
        GENERATORS[spec["generator"]],
        critic=settings.baseline == "critic",
        sparse=spec["reward"] == "sparse",
        judge=RoutingTask([size], generate),
    )
    self_check(task.env, lambda count, seed: task.generate(spec["size"], count, seed))
    with torch.random.fork_rng(devices=[]):
        kind = type(PRESETS[spec["preset"]].network())
        torch.manual_seed(settings.seed)
        network = kind(kind.Shape(**spec["shape"]))
    try:
        run = rl.train(
            task, network, settings, on_step=partial(report_step, channel), progress=False
        )
    except InputError as error:  # it diverged, which is a finding: the other runs go on
        return {"error": str(error)}
    instances = generate(size, SCORING_COUNT, SCORING_SEED)
    solutions = solve(instances, decode="greedy", weights=network, device="cpu")
    return {
        "score": float(np.mean([solution.length for solution in solutions])),
        "history": run.history,
        "cpu_seconds": time.process_time() - started,
    }
