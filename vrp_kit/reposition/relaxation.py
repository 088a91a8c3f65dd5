"""How few requests for virtual machines must fail? A linear programme gives a lower bound."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from vrp_kit.errors import InputError, require_type
from vrp_kit.reposition.scenarios.vms import CORES, VirtualMachines
from vrp_kit.reposition.simulator import Simulator

MOST_REQUESTS = 20_000


def failure_bound(scenario: VirtualMachines, seed: int = 0) -> int:
    """No policy fails fewer requests in this episode.

    It solves an easier problem. Every arrival and lifetime is known, the machines are one pool of
    cores, memory is unlimited, and any share of a request may be served. Whatever a policy does
    is also possible there.
    """
    require_type("scenario", scenario, VirtualMachines, "a VirtualMachines scenario")
    world: Any = Simulator(scenario, seed).world
    ticks = world.ticks
    requests = [each for each in (world.next, *world.coming) if each and each.arrival < ticks]
    count = len(requests)
    if count > MOST_REQUESTS:
        raise InputError(
            f"The bound takes at most {MOST_REQUESTS:,} requests, not {count:,}. Give fewer ticks."
        )

    # However long a request waits, it runs from its last chance until its earliest end.
    change = sparse.lil_array((ticks + 1, count))  # in the cores in use; the last row is "later"
    for index, request in enumerate(requests):
        start = min(math.ceil(request.arrival) + world.patience, ticks)
        end = min(math.ceil(request.arrival) + request.lifetime, ticks)
        if start < end:
            change[start, index] = request.cores
            change[end, index] = -request.cores

    # The variables are the share served of each request, and then the cores in use at each tick.
    growth = sparse.eye_array(ticks) - sparse.eye_array(ticks, k=-1)  # from one tick to the next
    best = linprog(
        c=np.repeat([-1, 0], [count, ticks]),  # serve as many requests as possible
        A_eq=sparse.hstack([change[:ticks], -growth]),
        b_eq=np.zeros(ticks),
        bounds=[(0, 1)] * count + [(0, CORES * world.count)] * ticks,
    )
    served = -best.fun
    return math.ceil(count - served - 1e-4)  # failures are whole, and the solver rounds
