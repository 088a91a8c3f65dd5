"""A plain job shop has no vehicles or buffers, so their features describe the machines' loads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from statistics import fmean

import numpy as np

from vrp_kit.factory.learning.observations import Candidate, Outlook
from vrp_kit.factory.simulation.shop import Part, Shop

PREFERENCE = 4  # a machine that is twice as fast is expected to get 2**4 times the share
Loads = Callable[[Part], np.ndarray]  # see `loads_left`


def time_unit(shop: Shop) -> float:
    """A typical operation's time, so that minutes and seconds look alike to the network."""
    return max(1, fmean(x.work_from[0] / len(x.operations) for x in shop.released))


def loads_left(shop: Shop) -> Loads:
    """f(part)[k, m]: the work that its operations k, k + 1, ... are expected to bring machine m."""

    @cache
    def table_of(part: Part) -> np.ndarray:
        operations = part.order.operations
        table = np.zeros((len(operations) + 1, len(shop.machines)))
        for k, options in enumerate(operations):
            times = np.array(list(options.values()), float)
            shares = np.maximum(times, 0.1) ** -PREFERENCE  # a time may be 0
            table[: k + 1, list(options)] += times * shares / shares.sum()
        return table

    return table_of


def comes_next(part: Part, machine: int) -> bool:
    """Whether this machine is the fastest for the part's next open operation."""
    upcoming = part.order.operations[part.next : part.next + 1]
    return any(options.get(machine) == min(options.values()) for options in upcoming)


@dataclass
class JobShopOutlook(Outlook):
    loads: Loads = field(kw_only=True)

    @cached_property
    def demand(self) -> list[float]:
        """Each machine's work to come, if operations tend to their faster machines."""
        rows = [self.loads(part)[part.next] for part in self.shop.parts.values()]
        return np.sum([self.busy, *rows], axis=0).tolist()

    @cached_property
    def bound(self) -> float:
        """The steps still needed by the busiest machine or the longest order."""
        return max(*self.demand, self.longest, 1e-6)

    def fullness(self, station: int) -> float:
        """1 for a bottleneck, and 0 for a machine with nothing more to do."""
        return self.demand[station] / self.bound if station >= 0 else 0

    def rivalry_features(self, candidate: Candidate) -> list[float]:
        """Its cost in scarce time against the next best machine, whom it delays, and its slack."""
        part, station, *_ = candidate
        time = part.options[station]
        costs = {m: steps * self.fullness(m) ** 2 for m, steps in part.options.items()}
        cost = costs.pop(station)
        regret = cost - min(costs.values(), default=cost + self.short)
        delays = [0.0]  # of other parts, beyond half of their own slack
        for other, ready_in in self.ready_in.items():
            if other is not part and comes_next(other, station):
                delays.append(time - ready_in - (self.bound - self.chain[other]) / 2)
        slack = min(self.bound - self.chain[part], self.long)
        return [2 * regret, max(delays), slack / 4]
