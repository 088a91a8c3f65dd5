"""Random factories, and the standard sets of them."""

import hashlib
import math
from dataclasses import replace
from random import Random
from typing import NamedTuple

import networkx as nx

from vrp_kit.errors import InputError, require_choice, require_whole
from vrp_kit.factory.floor import FREE, WALL, Cell
from vrp_kit.factory.instance import (
    URGENT,
    Breakdowns,
    Instance,
    Machine,
    Operation,
    Order,
    require_instance,
)
from vrp_kit.factory.validation import MOST_STEPS

DATA_VERSION = 1  # goes up whenever a change here gives other instances
SPLITS = {"train": 200, "tune": 20, "validation": 20, "benchmark": 30}
MACHINE_BREAKDOWNS = Breakdowns(mtbf=180, repair=(8, 25))
AGV_BREAKDOWNS = Breakdowns(mtbf=260, repair=(5, 18))
WALL_SHARE = 0.12


class Size(NamedTuple):
    """Pairs are inclusive ranges."""

    orders: tuple[int, int]
    operations: tuple[int, int]  # in an order
    machines: tuple[int, int]
    agvs: tuple[int, int]
    side: tuple[int, int]
    buffer: int
    max_steps: int


SIZES = {
    "tiny": Size((3, 5), (2, 3), (3, 3), (2, 2), (7, 8), 2, 1000),
    "classroom": Size((8, 12), (3, 5), (4, 6), (3, 4), (10, 12), 2, 2000),
    "large": Size((20, 40), (4, 8), (8, 16), (4, 8), (20, 28), 4, 5000),
}
VALIDATION_SHAPES = [  # orders, operations, machines, vehicles, side, buffer
    (3, 2, 3, 2, 7, 2), (5, 3, 3, 2, 8, 1), (6, 4, 4, 2, 9, 2), (8, 3, 4, 3, 10, 2),
    (8, 5, 6, 3, 10, 1), (10, 4, 5, 4, 12, 2), (12, 3, 6, 2, 14, 2), (12, 5, 4, 4, 12, 4),
    (16, 4, 8, 5, 16, 2), (20, 6, 10, 6, 20, 4),
]  # fmt: skip


def generate(
    size: str, seed: int = 0, *, disturbances: bool = True, buffer: int | None = None
) -> Instance:
    """A random instance that is in no split. The two options are those of `varied`."""
    require_choice("size", size, SIZES)
    require_whole("seed", seed, least=0)
    instance = replace(draw(SIZES[size], f"{size}-{seed}"), seed=int(seed))
    return varied(instance, disturbances=disturbances, buffer=buffer)


def dataset(size: str, split: str, count: int | None = None) -> list[Instance]:
    """The first `count` instances of a split. Never train, tune or select on "benchmark"."""
    require_choice("size", size, SIZES)
    require_choice("split", split, SPLITS)
    count = SPLITS[split] if count is None else count
    require_whole("count", count, least=1, most=100_000)
    return [draw(SIZES[size], f"{size}-{split}-{index}", split) for index in range(count)]


def job_shops(split: str, count: int) -> list[Instance]:
    """The first `count` plain job shops of a split."""
    return [draw_job_shop(f"job-shop-{split}-{index}", split) for index in range(count)]


def standard_validation() -> list[Instance]:
    """Ten fixed instances, from very small to large."""
    sizes = [
        Size((n, n), (k, k), (m, m), (v, v), (side, side), buffer, 2000)
        for n, k, m, v, side, buffer in VALIDATION_SHAPES
    ]
    return [draw(size, f"standard-{i}", "validation") for i, size in enumerate(sizes)]


def varied(instance: Instance, *, disturbances: bool = True, buffer: int | None = None) -> Instance:
    """The same instance with other buffers, or with no breakdowns, late releases and urgency."""
    require_instance(instance)
    if buffer is not None:
        require_whole("buffer", buffer, least=1)
        if instance.map is None:
            raise InputError("A plain job shop has no buffers. Place it on a map first (--on-map).")
        machines = tuple(Machine(machine.cell, buffer) for machine in instance.machines)
        instance = replace(instance, machines=machines)
    if disturbances:
        return instance
    calm = tuple(replace(order, release=0, priority=0) for order in instance.orders)
    return replace(instance, orders=calm, machine_breakdowns=None, agv_breakdowns=None, scripted=())


def without_map(instance: Instance) -> Instance:
    """The orders and machines alone, as a plain job shop."""
    orders = varied(instance, disturbances=False).orders
    machines = (Machine(),) * len(instance.machines)
    return Instance(orders, machines, name=instance.name, split=instance.split)


def on_map(job_shop: Instance, seed: int = 0) -> Instance:
    """A plain job shop on a generated floor, with a vehicle for every two machines."""
    require_instance(job_shop)
    require_whole("seed", seed, least=0)
    if job_shop.map is not None:
        raise InputError("This instance has a map already.")
    machines = len(job_shop.machines)
    side = math.ceil(4 * math.sqrt(machines + 2))
    placed = with_floor(job_shop, Random(seed), side, max(2, machines // 2), buffer=4)
    return replace(placed, max_steps=MOST_STEPS)


def draw(size: Size, name: str, split: str = "") -> Instance:
    """The instance of this name. The name and the data version are its seed."""
    seed = int.from_bytes(hashlib.sha256(f"{DATA_VERSION}/{name}".encode()).digest()[:6])
    rng = Random(seed)
    order_count = rng.randint(*size.orders)
    machines = rng.randint(*size.machines)
    agvs = rng.randint(*size.agvs)
    side = rng.randint(*size.side)
    orders = tuple(draw_order(rng, size, order_count, machines, side) for _ in range(order_count))
    job_shop = Instance(orders, (Machine(),) * machines, name=name, split=split, seed=seed)
    return replace(
        with_floor(job_shop, rng, side, agvs, size.buffer),
        machine_breakdowns=MACHINE_BREAKDOWNS,
        agv_breakdowns=AGV_BREAKDOWNS,
        max_steps=size.max_steps,
    )


def draw_order(rng: Random, size: Size, orders: int, machines: int, side: int) -> Order:
    operations = []
    for _ in range(rng.randint(*size.operations)):
        base = rng.randint(5, 20)
        eligible = rng.sample(range(machines), max(1, round(machines * rng.uniform(0.25, 0.65))))
        operations.append({m: round(base * rng.uniform(0.8, 1.25)) for m in sorted(eligible)})
    release = rng.randint(1, 5 * orders) if rng.random() < 0.25 else 0
    work = sum(min(options.values()) for options in operations)
    travel = (len(operations) + 1) * (4 + 2 * side / 3)
    due = math.ceil(release + rng.uniform(1.5, 3) * (work + travel))
    return Order(tuple(operations), release, due, URGENT if rng.random() < 0.1 else 0)


def draw_job_shop(name: str, split: str) -> Instance:
    """A plain job shop in which machines differ in speed, and some are in greater demand."""
    rng = Random(f"{DATA_VERSION}/{name}")
    machines = rng.randint(4, 15)
    popularity = [rng.uniform(0.3, 1) for _ in range(machines)]
    most_eligible = rng.randint(2, min(6, machines))
    most_operations = rng.randint(4, 14)
    least_operations = rng.randint(most_operations // 2, most_operations)
    longest = rng.choice([5, 10, 20, 30])
    shortest = rng.randint(1, max(1, longest // 3))
    alike = rng.random() < 0.25  # whether an operation takes about as long on all its machines

    def operation() -> Operation:
        eligible = rng.choices(range(machines), popularity, k=rng.randint(1, most_eligible))
        if alike:
            base = rng.randint(shortest, longest)
            return {m: round(base * rng.uniform(0.8, 1.25)) for m in sorted(set(eligible))}
        return {m: rng.randint(shortest, longest) for m in sorted(set(eligible))}

    lengths = [rng.randint(least_operations, most_operations) for _ in range(rng.randint(6, 22))]
    orders = tuple(Order(tuple(operation() for _ in range(length))) for length in lengths)
    return Instance(orders, (Machine(),) * machines, name=name, split=split, max_steps=10_000)


def with_floor(job_shop: Instance, rng: Random, side: int, agvs: int, buffer: int) -> Instance:
    """A job shop on a random square map. No two stations are neighbours."""
    roads = draw_roads(rng, side)
    cells = rng.sample(sorted(roads), len(roads))
    stations: list[Cell] = []
    for cell in cells:
        if len(stations) < len(job_shop.machines) + 2 and set(roads[cell]).isdisjoint(stations):
            stations.append(cell)
    rows = ("".join(FREE if (r, c) in roads else WALL for c in range(side)) for r in range(side))
    return replace(
        job_shop,
        map=tuple(rows),
        source=stations[0],
        sink=stations[1],
        machines=tuple(Machine(cell, buffer) for cell in stations[2:]),
        agvs=tuple(cell for cell in cells if cell not in stations)[:agvs],
    )


def draw_roads(rng: Random, side: int) -> nx.Graph:
    """The free cells. A wall stays only if two separate ways still join any two of them."""
    graph = nx.grid_2d_graph(side, side)
    for row, column in rng.sample(sorted(graph), len(graph)):
        if side * side - len(graph) >= int(WALL_SHARE * side * side):
            break
        roads = list(graph.edges((row, column)))
        ringed = all((row + r, column + c) in graph for r in (-1, 0, 1) for c in (-1, 0, 1))
        graph.remove_node((row, column))
        if not ringed and not nx.is_biconnected(graph):  # a free ring is two ways round
            graph.add_edges_from(roads)
    return graph
