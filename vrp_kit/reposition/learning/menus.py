"""What a network sees of each kind of decision, and the actions that it chooses among.

A menu has rows of features, and the network scores a fixed number of choices for each row. With
a row for each neighbour or machine, the same weights suit a world of any size.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from vrp_kit.errors import InputError
from vrp_kit.reposition.scenarios import bikes, name_of, vms
from vrp_kit.reposition.scenarios.citibike import Imbalance
from vrp_kit.reposition.scenarios.containers import PortCall
from vrp_kit.reposition.scenarios.trips import DAY
from vrp_kit.reposition.simulator import Move, Scenario, require_scenario


class Menu(NamedTuple):
    features: Any  # (rows, features), each of a size near 1
    legal: Sequence[bool] | np.ndarray  # (rows * choices,); True means legal
    action: Callable[[int], Any]  # from the index of an option to the scenario's action
    agent: int = 0  # whose weights decide


MenuMaker = Callable[[Any], Menu]

PAIRS = [(source, target) for source in range(4) for target in range(4) if source != target]
DEPARTURES = [
    [sum(n for (origin, _), n in bikes.demand(tick).items() if origin == i) for i in range(4)]
    for tick in range(bikes.TICKS + 1)
]


def bike_menu(decision: bikes.EmptyStation) -> Menu:
    """No action, or one of 12 directions and 4 amounts. This tick's riders keep their bikes."""
    tick = decision.tick
    now, soon = DEPARTURES[tick], DEPARTURES[tick + 1]  # the timetable, which never changes
    spare = [have - need for have, need in zip(decision.bikes, now, strict=True)]
    amounts = [(n, n - 4, 2 * n // 3, n // 3) for n in spare]
    features = [
        *[n / 16 - 0.5 for n in spare],
        *[min(n, 8) / 4 for n in spare],
        *[n / 12 - 1 for n in decision.incoming],
        *[n / 4 - 1 for n in soon],
        *[i == decision.station for i in range(4)],
        decision.flagged[-1] != decision.station,  # another decision follows in this tick
        math.sin(0.1 * tick),
        math.cos(0.1 * tick),
        tick / 50 - 1,
    ]
    legal = [n > 0 for source, _ in PAIRS for n in amounts[source]]

    def action(option: int) -> Move | None:
        if option == len(legal):
            return None
        source, destination = PAIRS[option // 4]
        return source, destination, amounts[source][option % 4]

    return Menu([features], [*legal, True], action)


LOTS = (-100_000, -8000, -4000, 0, 2000, 4000, 6000, 9000, 13_000, 100_000)  # empties to load


def container_menu(call: PortCall) -> Menu:
    """Discharge or load a lot, cut down to what is possible. Each port is its own agent."""
    stocks = call.can_load, call.can_discharge, *call.in_ports, *call.on_vessels
    features = [
        *[math.sqrt(n / 10_000) - 1 for n in stocks],
        *[i == call.port for i in range(4)],
        1 if call.vessel < 2 else -1,  # which loop
    ]
    numbers = [min(max(lot, -call.can_discharge), call.can_load) for lot in LOTS]
    legal = [i == 0 or n != numbers[i - 1] for i, n in enumerate(numbers)]  # each amount once
    return Menu([features], legal, numbers.__getitem__, agent=call.port)


SHARES = np.array([0.25, 0.5, 0.85])  # of the most that could be moved


def station_menu(decision: Imbalance) -> Menu:
    """A row for each neighbour, with three amounts. The station's own row means no action."""
    columns = np.array(decision[3:], dtype=np.float32)  # bikes, docks, incoming, two forecasts
    stock, _, incoming, departures, arrivals = columns / columns[1]
    outlook = np.tanh(stock + incoming + arrivals - departures - 0.5)
    sign = 1.0 if decision.kind == "supply" else -1.0
    angle = 2 * math.pi * decision.tick / DAY  # the time of day
    features = np.zeros((14, len(stock)), dtype=np.float32)  # transposed: (features, rows)
    features[:5] = stock - 0.5, incoming, np.sqrt(departures), np.sqrt(arrivals), outlook
    features[:5] *= 2
    features[5:10] = features[:5, :1]  # every row also describes the deciding station
    features[10:13] = [[sign], [math.sin(angle)], [math.cos(angle)]]
    features[13, 0] = 1  # marks the station's own row
    scope = decision.scope
    numbers = (np.minimum(scope, scope[0])[:, None] * SHARES).round().astype(int)
    numbers[0] = 0
    legal = numbers > 0
    legal[0, 0] = True

    def action(option: int) -> Move | None:
        return decision.move(option // len(SHARES), numbers.item(option))

    return Menu(features.T, legal.ravel(), action)


LARGE = np.array([[8], [16], [32]], dtype=np.float32)  # cores


def machine_menu(request: vms.Placement) -> Menu:
    """A row for each machine, and a last one that means postponing."""
    count = len(request.free_cores)
    free_cores, free_memory = np.array([request.free_cores, request.free_memory], dtype=np.float32)
    left = free_cores - request.cores
    room = free_cores // LARGE  # how many large requests fit. Shape: (3, machines)
    idle = sum(request.free_cores) / count / vms.CORES
    angle = 2 * math.pi * request.tick / vms.TICKS_PER_DAY  # the time of day
    features = np.zeros((14, count + 1), dtype=np.float32)  # transposed: (features, rows)
    features[:3, :-1] = left / 16, (free_memory - request.memory) / 64, left == 0
    features[3:6, :-1] = room * LARGE / 8
    features[6:9, :-1] = (room - left // LARGE) * (left >= 0)  # the room that placing takes away
    features[9:13] = [[request.cores / 8 - 1], [4 * idle - 1], [math.sin(angle)], [math.cos(angle)]]
    features[13, -1] = 1  # marks the row of postponing
    legal = np.zeros(count + 1, dtype=bool)
    legal[[*request.valid, count]] = True
    return Menu(features.T, legal, lambda option: option if option < count else None)


CROWDED = 4 * vms.CORES  # fewer free cores than this, on all machines together


def admission_menu(request: vms.Placement) -> Menu:
    """Place by best fit, or postpone. Only a large request on crowded machines has the choice."""
    free = request.free_cores
    rooms = [sum(free), *[sum([n - n % size for n in free]) for size in (8, 16, 32)]]  # cores
    day = request.tick % vms.TICKS_PER_DAY / vms.TICKS_PER_DAY  # the share of it that has passed
    large = request.cores >= vms.LARGE_REQUEST
    features = [
        request.cores / 16 - 1,
        large,
        request.cores >= vms.CORES,
        *[2 - 4 * math.exp(-room / 64) for room in rooms],  # the last few cores matter most
        math.sin(2 * math.pi * day),
        math.cos(2 * math.pi * day),
        2 * day - 1,  # tells the critic a day's start from its end
    ]
    legal = [True, large and rooms[0] - request.cores < CROWDED]
    return Menu([features], legal, lambda option: None if option else vms.best_fit(request))


MENUS: dict[str, MenuMaker] = {  # by the name of the bundled weights that use it
    "bikes": bike_menu,
    "containers": container_menu,
    "citibike": station_menu,
    "vms": machine_menu,
    "vms-admission": admission_menu,
}


def menu_for(scenario: Scenario, menu: MenuMaker | None = None) -> MenuMaker:
    """The user's `menu`, or else the scenario's own."""
    require_scenario(scenario)
    name = name_of(scenario)
    menu = menu or MENUS.get(name)
    if not callable(menu):
        raise InputError(f"{name} has no menu. Give menu=, a function from a decision to a Menu.")
    return menu
