"""The policies that go with a scenario: its heuristics, and `ppo`."""

from vrp_kit.errors import InputError, require_choice
from vrp_kit.reposition.learning.menus import MENUS, MenuMaker, menu_for
from vrp_kit.reposition.learning.network import LearnedPolicy, MenuNetwork
from vrp_kit.reposition.scenarios import SCENARIOS, name_of
from vrp_kit.reposition.simulator import Policy, Scenario
from vrp_kit.rl.runtime.weights import Source, load

DEFAULT_WEIGHTS = {"vms": "vms-admission"}  # the others have their scenario's name


def learned_policy(
    scenario: Scenario, weights: Source | MenuNetwork | None = None, menu: MenuMaker | None = None
) -> LearnedPolicy:
    """The scenario's bundled `ppo` policy, or that of a weight file, a run or a network.

    Weights know which of the kit's menus they were trained on. With a `menu` and no `weights`,
    the bundled weights are those of the scenario's own name.
    """
    scenario_menu = menu_for(scenario, menu)
    name = name_of(scenario)
    if not weights and not menu:
        weights = DEFAULT_WEIGHTS.get(name)
    network = weights if isinstance(weights, MenuNetwork) else load(weights or name, MenuNetwork)
    if network.shape.scenario != name:
        raise InputError(
            f"These weights were trained on {network.shape.scenario}. Give weights for {name}."
        )
    if menu or not network.shape.menu:
        return LearnedPolicy(network, scenario_menu)
    require_choice("menu", network.shape.menu, MENUS)
    return LearnedPolicy(network, MENUS[network.shape.menu])


def policy_names(scenario: Scenario) -> list[str]:
    bundled = ["ppo"] if name_of(scenario) in SCENARIOS else []
    return [*scenario.policies, *bundled]


def as_policy(scenario: Scenario, policy: str | Policy) -> Policy:
    """The policy of that name. A function of a decision is a policy already."""
    if callable(policy):
        return policy
    require_choice("policy", policy, policy_names(scenario))
    return scenario.policies[policy]() if policy in scenario.policies else learned_policy(scenario)
