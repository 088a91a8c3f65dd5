"""Training the agents with the kit's PPO, and the recipes of the bundled weights."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from vrp_kit import rl
from vrp_kit.errors import InputError, require_choice, require_type
from vrp_kit.factory.generator import SIZES, dataset, job_shops, varied, without_map
from vrp_kit.factory.instance import Instance, require_instance
from vrp_kit.factory.learning.network import FactoryNetwork, FactoryShape
from vrp_kit.factory.learning.task import FactoryTask
from vrp_kit.rl.runtime.hardware import seeded
from vrp_kit.rl.settings import overruled

RECIPE = rl.Settings(
    steps=450, problems=16, rollouts=1, baseline="critic", gae_lambda=0.85, epochs=3, minibatches=4,
    learning_rate=0.008, entropy_weight=0.01, validate_every=25, device="cpu",
)  # fmt: skip
MIXED = "mixed"  # in place of a size: all sizes, and plain job shops
MIXED_RECIPE = replace(
    RECIPE, steps=520, problems=32, gae_lambda=0.9, epochs=4, learning_rate=0.004,
    entropy_weight=0.005, validate_every=50,
)  # fmt: skip
MIXED_SHAPE = FactoryShape(width=64, bidding=True)
MIXED_COUNTS = {  # of training and of validation instances. A large one costs 50 tiny ones
    "tiny": (800, 20),
    "classroom": (300, 6),
    "large": (24, 1),
    "job shops": (800, 12),
}


def training_set(size: str) -> list[Instance]:
    """The training split. Some instances come again with buffers of 1, or as plain job shops."""
    instances = dataset(size, "train")
    tight = [varied(instance, buffer=1) for instance in instances[:30]]
    return instances + tight + [without_map(instance) for instance in instances[-20:]]


def mixed_sets() -> tuple[list[Instance], list[Instance]]:
    """The training and the validation instances of all kinds."""
    training: list[Instance] = []
    validation: list[Instance] = []
    for kind, (training_count, validation_count) in MIXED_COUNTS.items():
        first_of = partial(dataset, kind) if kind in SIZES else job_shops
        training += first_of("train", training_count)
        validation += first_of("validation", validation_count)
    for i, instance in enumerate(training):
        if instance.map:  # breakdowns are noise to learn through, so every other floor is calm
            training[i] = varied(instance, disturbances=i % 2 == 0, buffer=None if i % 7 else 1)
    return training, validation


def train(
    instances: str | Sequence[Instance] = "classroom",
    validation: Sequence[Instance] | None = None,
    *,
    out: str | Path | None = None,
    resume: bool = False,
    progress: bool = True,
    **settings: Any,
) -> rl.Run:
    """Train on a size, on "mixed", or on instances. `settings` are fields of `rl.Settings`."""
    mixed = isinstance(instances, str) and instances == MIXED
    chosen = overruled(MIXED_RECIPE if mixed else RECIPE, settings)
    require_type("instances", instances, Sequence, "a size, or a list of instances")
    require_type("validation", validation or [], Sequence, "a list of instances")
    about = {"instances": instances if isinstance(instances, str) else len(instances)}
    if mixed:
        instances, held_out = mixed_sets()
        validation = validation or held_out
    elif isinstance(instances, str):
        require_choice("size", instances, [*SIZES, MIXED])
        validation = validation or dataset(instances, "validation")
        instances = training_set(instances)
    if not instances:
        raise InputError("There is nothing to train on. Give a size, or a list of instances.")
    validation = validation or instances[:10]
    for instance in [*instances, *validation]:
        require_instance(instance)
        if instance.split == "benchmark":
            raise InputError("The benchmark split is for testing only. Use train and validation.")
    with seeded(chosen.seed):
        network = FactoryNetwork(MIXED_SHAPE if mixed else FactoryShape())
    task = FactoryTask(instances, validation, graph_batch_size=1024)
    return rl.train(task, network, chosen, out=out, resume=resume, about=about, progress=progress)
