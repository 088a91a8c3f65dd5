"""An ablation: change one thing at a time, over several seeds, and see whether it matters."""

import os
import time
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Integral
from pathlib import Path
from typing import Any

from tqdm import tqdm

from vrp_kit.errors import InputError, require_whole
from vrp_kit.workbench import launch, records, registry
from vrp_kit.workbench.ablation_units import conduct, spec_of
from vrp_kit.workbench.bench import Workbench
from vrp_kit.workbench.execution import Execution, default_workers
from vrp_kit.workbench.records import Spec
from vrp_kit.workbench.store import Home, digest, identity_of
from vrp_kit.workbench.study import REFERENCE, Study

MAX_SEEDS = 1000
# The "critic" preset takes four optimiser steps on each batch, so that clipping can act.
REFERENCE_SETTINGS = {"preset": "critic", "size": 20, "steps": 48}
DEFAULT_STUDY: dict[str, Any] = {
    "shared baseline": {"baseline": "shared", "problems": 24, "rollouts": 8},  # as many episodes
    "reward": ["sparse"],
    "gamma": [0.99, 0.9],
    "clip": [0.02, 10],
}


def ablate(
    vary: Mapping[str, Any] | None = None,
    *,
    seeds: int | Iterable[int] = 5,
    folder: str | Path = "runs/ablations",
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **reference: Any,
) -> Study:
    """Train the reference and each arm once for every seed. Runs in `folder` are reused.

    vary       {"gamma": [0.99, 0.9]} gives an arm for each value, and
               {"my arm": {"epochs": 3, "clip": 0.1}} one arm with several changes
    reference  what the arms start from: any of `rl.Settings`, and preset, size, generator,
               reward ("dense" or "sparse"), width, layers and heads
    """
    reference = REFERENCE_SETTINGS | reference
    arms = {REFERENCE: spec_of(reference)}
    for name, changes in changes_of(DEFAULT_STUDY if vary is None else vary).items():
        spec = spec_of(reference | changes)
        if spec != arms[REFERENCE]:  # a list may well include the reference's own value
            refuse_idle_change(name, spec, arms[REFERENCE])
            arms[name] = spec
    if len(arms) == 1:
        raise InputError('No arm differs from the reference. Try vary={"gamma": [0.9]}.')

    scored_on = {name: arms[REFERENCE][name] for name in ("size", "generator")}
    chosen = seeds_of(seeds)
    specs = {
        (name, seed): spec | {"settings": spec["settings"] | {"seed": seed}, "scored_on": scored_on}
        for name, spec in arms.items()
        for seed in chosen
    }
    home = Home(folder)
    missing = {digest(x): x for x in specs.values() if records.load(x, home.path) is None}
    run_missing(list(missing.values()), home, workers, scheduler, progress)
    results = {key: records.load(spec, home.path) or {} for key, spec in specs.items()}
    study = Study(results, reused=len(specs) - len(missing))
    for (name, seed), result in study.results.items():
        if "error" in result:
            warnings.warn(f"{name}, seed {seed}, is left out. {result['error']}", stacklevel=2)
    return study


def run_missing(
    specs: list[Spec], home: Home, workers: int | None, scheduler: str | None, progress: bool
) -> None:
    """As an execution of the workbench at `home`. One worker is this process, to start no other."""
    definition = {"id": f"ablation-{digest(specs)[:8]}", "name": "", "data": {}, "specs": specs}
    definition |= {"problem": "routing", "mode": "ablation", "algorithm": "ppo"}
    record = launch.new_record(home, definition, len(specs), scheduler, workers)
    if not specs:
        return
    bench, id = Workbench(home.path), record["id"]
    with tqdm(total=len(specs), unit="run", disable=not progress) as bar:
        if not scheduler and min(workers or default_workers(), len(specs)) == 1:
            home.outputs(id).mkdir(parents=True)
            home.write_record(record | {"process": identity_of(os.getpid())})
            execution = Execution(home, id, here=True)
            execution.on_end = bar.update
            execution.carry_out(conduct)
        else:
            launch.launch(home, record, registry.packed("routing", "ppo"))
            follow(bench, id, bar)
    if (ended := bench.execution(id))["status"] != "completed":
        why = ended["error"] or "It was cancelled."
        raise InputError(f"The study has stopped, and its finished runs are kept. {why}")


def follow(bench: Workbench, id: str, bar: tqdm) -> None:
    monitor = bench.monitor(id)
    try:
        while monitor.record["alive"]:
            time.sleep(0.1)
            monitor.refresh()
            bar.update(sum(x["status"] == "completed" for x in monitor.units.values()) - bar.n)
    except KeyboardInterrupt:
        with suppress(InputError):  # it may have just finished
            bench.cancel(id)
        raise


def changes_of(vary: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The name of each arm, and the settings that it changes."""
    if not isinstance(vary, Mapping):
        raise InputError('vary must map settings to their values, as in {"gamma": [0.99, 0.9]}.')
    arms = {}
    for name, values in vary.items():
        if name == REFERENCE:
            raise InputError(f"The name {REFERENCE!r} is taken. Give this arm another.")
        if isinstance(values, Mapping):
            arms[name] = dict(values)
        else:
            several = isinstance(values, Iterable) and not isinstance(values, str)
            arms |= {f"{name}={x}": {name: x} for x in (values if several else [values])}
    return arms


def seeds_of(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, Integral) or not isinstance(seeds, Iterable):
        require_whole("seeds", seeds, 2, MAX_SEEDS)
        return list(range(seeds))  # type: ignore[arg-type]
    listed = list(dict.fromkeys(seeds))
    for seed in listed:
        require_whole("seed", seed, 0)
    require_whole("The number of different seeds", len(listed), 2, MAX_SEEDS)
    return [int(seed) for seed in listed]


def refuse_idle_change(name: str, spec: Spec, reference: Spec) -> None:
    """An arm that cannot differ would "show" that its setting does not matter."""
    now, before = (each | each["settings"] | {"settings": None} for each in (spec, reference))
    changed = {key for key in now if now[key] != before[key]}
    reinforce, shared = now["algorithm"] == "reinforce", now["baseline"] == "shared"
    one_step = now["epochs"] * now["minibatches"] == 1
    idle = {}
    if reinforce or one_step:
        idle["clip"] = "clipping needs PPO and several steps on each batch (epochs or minibatches)"
    if reinforce:
        idle |= dict.fromkeys(["epochs", "minibatches"], "REINFORCE takes one step on each batch")
    if reinforce or shared:
        idle["gae_lambda"] = 'GAE needs PPO and baseline="critic"'
    if shared:
        idle["value_weight"] = "the shared baseline trains no critic"
    if (reinforce or shared) and now["gamma"] == 1:
        idle["reward"] = 'only the total reward counts, unless PPO has baseline="critic"'
    if changed <= idle.keys():
        raise InputError(f"The arm {name} would repeat the reference: {idle[min(changed)]}.")
