"""The three strategies of Table 5, and a stronger one."""

from collections.abc import Callable

import numpy as np

from vrp_kit.cvrp.stochastic.world import GO_HOME, WAIT, Options, Policy


def best_customer(options: Options, merit: np.ndarray) -> np.ndarray:
    """The customer of most merit. With none above 0, wait; with no load, refill."""
    merit = merit * options.legal
    otherwise = np.where(options.load > 0, WAIT, GO_HOME)
    return np.where(merit.max(axis=1) > 0, merit.argmax(axis=1), otherwise)


def random_node(seed: int = 0) -> Policy:
    rng = np.random.default_rng(seed)
    return lambda options: (options.legal * (1 + rng.random(options.legal.shape))).argmax(axis=1)


def largest_demand(options: Options) -> np.ndarray:
    return best_customer(options, options.demand)


def max_reachable(options: Options) -> np.ndarray:
    """The largest demand that will still stand on arrival."""
    return best_customer(options, options.demand * (options.travel <= options.time_left))


def best_rate(options: Options) -> np.ndarray:
    """Not in the paper: the most delivery for each unit of time, and home when there is none."""
    delivery = np.minimum(options.demand, options.load[:, None])
    rate = delivery * (options.travel <= options.time_left) / (options.travel + 1e-9)
    choice = best_customer(options, rate)
    return np.where((choice == WAIT) & options.legal[:, GO_HOME], GO_HOME, choice)


BASELINES: dict[str, Callable[[], Policy]] = {
    "Random": random_node,
    "Largest-Demand": lambda: largest_demand,
    "Max-Reachable": lambda: max_reachable,
    "Best-Rate": lambda: best_rate,
}
