"""Training a policy with the kit's PPO, and the recipe of each bundled one."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vrp_kit import rl
from vrp_kit.errors import InputError, require_choice, require_whole
from vrp_kit.reposition.history import Nodes
from vrp_kit.reposition.learning.menus import MENUS, Menu, MenuMaker, menu_for
from vrp_kit.reposition.learning.network import MenuNetwork, MenuShape
from vrp_kit.reposition.learning.task import FIRST_TRAINING_SEED, RepositionTask
from vrp_kit.reposition.scenarios import Bikes, CitiBike, Containers, VirtualMachines, name_of
from vrp_kit.reposition.scenarios.citibike import split_days
from vrp_kit.reposition.scenarios.containers import PORTS
from vrp_kit.reposition.scenarios.trips import generated_city
from vrp_kit.reposition.scenarios.vms import TICKS_PER_DAY, generated_requests
from vrp_kit.reposition.simulator import Scenario, Simulator, Worlds, listed
from vrp_kit.rl.runtime.hardware import seeded
from vrp_kit.rl.settings import overruled

MOST_STATIONS_TO_TRAIN = 100  # a batch keeps every decision in memory


class Recipe(NamedTuple):
    settings: rl.Settings
    unit: float = 10  # the shortage that makes a reward of -1
    width: int = 32
    agents: int = 1


COMMON = rl.Settings(
    steps=50, problems=4, rollouts=4, baseline="critic", gamma=0.98, epochs=3, minibatches=4,
    learning_rate=0.01, entropy_weight=0.01, validate_every=10, device="cpu",
)  # fmt: skip
SOLO = replace(COMMON, rollouts=1, epochs=4)  # where demand holds no surprises to cancel
RECIPES = {
    "bikes": Recipe(
        replace(SOLO, steps=120, problems=32, gamma=0.9, gae_lambda=0.7, entropy_weight=0.02),
        unit=5,
        width=96,
    ),
    "containers": Recipe(
        replace(SOLO, steps=40, problems=16, gae_lambda=0.9, learning_rate=0.005),
        unit=20_000,
        width=64,
        agents=len(PORTS),
    ),
    "citibike": Recipe(replace(COMMON, steps=300, problems=8, entropy_weight=0.003)),
    "vms": Recipe(
        replace(COMMON, steps=100, gamma=0.97, gae_lambda=1, epochs=2, validate_every=25), unit=2
    ),
    # A refusal costs at once and pays back over hours, so any discount would hide its worth.
    "vms-admission": Recipe(
        replace(
            SOLO, steps=80, problems=96, gamma=1, gae_lambda=0.9, epochs=1, minibatches=8,
            entropy_weight=0.02, validate_every=30,
        ),
        unit=4,
    ),
}  # fmt: skip


class SecondDay(VirtualMachines):
    """One generated day. Whatever still runs from the day before asks for its place at tick 0."""

    record_every = TICKS_PER_DAY  # training reads no history, and snapshots take time

    def __init__(self) -> None:
        super().__init__(ticks=TICKS_PER_DAY)

    def reset(self) -> dict[str, Nodes]:
        self.trace = []
        for request in generated_requests(self.random, 2 * TICKS_PER_DAY):
            start = max(request.arrival - TICKS_PER_DAY, 0)
            end = request.arrival + request.lifetime - TICKS_PER_DAY
            if end > start:
                self.trace.append(request._replace(arrival=start, lifetime=end - start))
        return super().reset()


def standard_worlds(name: str) -> tuple[list[Scenario], list[Scenario]]:
    """Where a bundled policy is trained and validated. Short episodes make more updates."""
    require_choice("scenario", name, RECIPES)
    if name == "bikes":
        return [Bikes()], [Bikes()] * 32
    if name == "containers":
        return [Containers(ticks=420, noise=0.3)], [Containers(noise=0.3)] * 4
    if name == "vms":
        return [VirtualMachines(ticks=576)], [VirtualMachines()] * 8
    if name == "vms-admission":
        return [SecondDay()], [VirtualMachines()] * 8
    cities = [generated_city(seed, stations=12, busy=20 + 6 * seed) for seed in range(1, 17)]
    splits = [split_days(city) for city in cities]  # the default city, seed 0, is left for tests
    return [day for split in splits for day in split[0]], [split[1][1] for split in splits]


def train(
    scenario: str | Worlds,
    validation: Worlds | None = None,
    *,
    menu: MenuMaker | None = None,
    agents: int | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    progress: bool = True,
    **settings: Any,
) -> rl.Run:
    """Train by the recipe of the bundled weights of that name, or on worlds of one kind.

    `settings` are fields of `rl.Settings`, such as `steps`, `seconds` and `seed`. A scenario of
    one's own needs a `menu`, and `agents` if its menus name more than one.
    """
    if isinstance(scenario, str):
        worlds, held_out = standard_worlds(scenario)
    else:
        worlds = listed(scenario)
        held_out = (worlds * 8)[:8]  # with seeds of their own
    if validation is not None:
        held_out = listed(validation)
    if isinstance(worlds[0], CitiBike) and len(worlds[0].docks) > MOST_STATIONS_TO_TRAIN:
        raise InputError(
            f"Training takes at most {MOST_STATIONS_TO_TRAIN} stations: keep the busiest. "
            "The weights then suit any number."
        )
    name = name_of(worlds[0])
    recipe_name = scenario if isinstance(scenario, str) else name
    recipe = RECIPES.get(recipe_name, Recipe(COMMON))
    menu_name = "" if menu or recipe_name == name else recipe_name
    menu = menu_for(worlds[0], menu or MENUS.get(menu_name))
    chosen = overruled(recipe.settings, settings)
    agents = agents or recipe.agents
    require_whole("agents", agents, least=1, most=10_000)

    example = example_menu(worlds, menu)
    choices = len(example.legal) // len(example.features)
    features = len(example.features[0])
    shape = MenuShape(name, features, choices, int(agents), recipe.width, menu=menu_name)
    with seeded(chosen.seed):
        network = MenuNetwork(shape)
    task = RepositionTask(worlds, held_out, menu, recipe.unit)
    return rl.train(task, network, chosen, out=out, resume=resume, progress=progress)


def example_menu(worlds: list[Scenario], menu: MenuMaker) -> Menu:
    """The menu of a first decision, which gives the network its shape."""
    for world in worlds:
        decision = Simulator(world, FIRST_TRAINING_SEED).step(None).decision
        if decision is not None:
            example = menu(decision)
            if np.ndim(example.features) != 2 or len(example.legal) % len(example.features):
                raise InputError(
                    "A menu's features are a list of rows, with equally many options for each."
                )
            return example
    raise InputError("No decision ever comes up, so there is nothing to learn. Use a busier world.")
