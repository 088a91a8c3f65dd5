"""The PPO settings that every problem's form shows, each with that problem's own default."""

from collections.abc import Callable, Sequence
from dataclasses import fields, make_dataclass, replace
from typing import Any

from vrp_kit import rl
from vrp_kit.rl.settings import CHOICES
from vrp_kit.workbench.settings import setting

ABOUT: dict[str, tuple[str, float | None, float | None]] = {  # help, least, most
    "learning_rate": ("The length of a step", 0, 10),
    "schedule": ("A short warm-up and then down to 0 with the budget, or constant", None, None),
    "optimiser": ("Muon for the hidden matrices and Adam for the rest, or Adam alone", None, None),
    "rollouts": ("Episodes sampled on each instance", 1, 128),
    "baseline": ("The mean over an instance's rollouts, or a critic with GAE", None, None),
    "gamma": ("The discount", 0, 1),
    "gae_lambda": ("0 trusts the critic, 1 trusts the sampled rewards", 0, 1),
    "clip": ("How far the probability ratio may leave 1 and still earn reward", 0, None),
    "epochs": ("Passes over each batch", 1, 1000),
    "minibatches": ("Optimiser steps in each pass; at most one for each instance", 1, 1000),
    "value_weight": ("Of the critic's loss", 0, None),
    "entropy_weight": ("Of the bonus for exploring", 0, None),
}
LEARNING_RATES = {"learning_rate": {"low": 0.001, "high": 0.01, "log": True}}  # for a search


def with_ppo_settings(recipe: rl.Settings, without: Sequence[str] = ()) -> Callable[[type], Any]:
    """A decorator that adds them to a frozen dataclass, with the recipe's values as defaults."""

    def field(name: str) -> tuple[str, type, Any]:
        help, least, most = ABOUT[name]
        default = getattr(recipe, name)
        bounds: dict[str, Any] = {"choices": CHOICES.get(name, ()), "least": least, "most": most}
        return name, type(default), setting(default, help, training_only=True, **bounds)

    def extend(own: type) -> type:
        added = [field(name) for name in ABOUT if name not in without]
        extended = make_dataclass(own.__name__, added, bases=(own,), frozen=True)
        extended.__module__ = own.__module__  # where pickle looks for it
        return extended

    return extend


def learning_of(recipe: rl.Settings, settings: Any) -> rl.Settings:
    """The trainee sets `problems` for each batch."""
    own = {x.name: getattr(settings, x.name) for x in fields(settings) if x.name in ABOUT}
    return replace(recipe, **own, problems=settings.minibatches)
