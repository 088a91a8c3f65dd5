"""What makes an instance playable. Messages name the field as the JSON format does."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from vrp_kit.errors import InputError, require_choice, require_whole
from vrp_kit.factory.floor import FREE, WALL, floor_of
from vrp_kit.factory.instance import Instance

MOST = {"orders": 500, "operations": 5000, "machines": 200, "agvs": 100, "outages": 1000}
LONGEST_SIDE = 100
MOST_STEPS = 1_000_000  # also bounds the sum of all processing times: a trace records every unit


def validate(instance: Instance) -> None:
    require_whole("seed", instance.seed, least=0)
    require_count("machines", len(instance.machines))
    validate_orders(instance)
    require_whole("max_steps", instance.max_steps, least=1, most=MOST_STEPS)
    if instance.map is None:
        validate_job_shop(instance)
    else:
        validate_map(instance.map)
        validate_floor(instance, instance.map)
        validate_disturbances(instance)


def require_count(what: str, count: int, least: int = 1) -> None:
    if not least <= count <= MOST[what]:
        raise InputError(f"There are {count:,} {what}. Give between {least} and {MOST[what]:,}.")


def validate_orders(instance: Instance) -> None:
    require_count("orders", len(instance.orders))
    require_count("operations", sum(len(order.operations) or 1 for order in instance.orders))
    last, work = len(instance.machines) - 1, 0
    for j, order in enumerate(instance.orders):
        require_whole(f"orders[{j}].release", order.release, least=0)
        require_whole(f"orders[{j}].priority", order.priority, least=0)
        if order.due is not None:
            require_whole(f"orders[{j}].due", order.due, least=0)
        if not order.operations:
            raise InputError(f"orders[{j}] has no operations. Give it one, or remove the order.")
        for k, options in enumerate(order.operations):
            field = f"orders[{j}].operations[{k}]"
            if not isinstance(options, Mapping) or not options:
                raise InputError(f"{field} has no machine. Give it a machine and a time.")
            for machine, time in options.items():
                require_whole(f"A machine of {field}", machine, least=0)
                if machine > last:
                    raise InputError(
                        f"{field} names machine {machine}, which does not exist. "
                        f"The machines are 0 to {last}."
                    )
                require_whole(f"The time of {field} on machine {machine}", time, least=1)
            work += max(options.values())
    if work > MOST_STEPS:
        raise InputError(
            f"The operations take up to {work:,} steps in all, and the limit is {MOST_STEPS:,}. "
            "Give the times in a coarser unit."
        )


def validate_job_shop(instance: Instance) -> None:
    needs_a_map = {
        "source": instance.source,
        "sink": instance.sink,
        "agvs": instance.agvs,
        "machines with a cell or a buffer": any(x != (None, None) for x in instance.machines),
        "disturbances": instance.machine_breakdowns or instance.agv_breakdowns or instance.scripted,
    }
    for field, given in needs_a_map.items():
        if given:
            raise InputError(f"Without a map there can be no {field}. Add a map, or remove them.")


def validate_map(rows: tuple[str, ...]) -> None:
    if not rows or not all(isinstance(row, str) and row for row in rows):
        raise InputError('map must be a list of rows, such as ["...", ".#.", "..."], or null.')
    if max(len(rows), len(rows[0])) > LONGEST_SIDE:
        raise InputError(f"map is too large: the limit is {LONGEST_SIDE} by {LONGEST_SIDE} cells.")
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(
                f"map is ragged: row {number} has {len(row)} cells and row 0 has {len(rows[0])}. "
                "Make them equal."
            )
        if strange := set(row) - {FREE, WALL}:
            raise InputError(
                f"map row {number} holds {min(strange)!r}. Use '.' for floor and '#' for walls."
            )


def validate_floor(instance: Instance, rows: tuple[str, ...]) -> None:
    require_count("agvs", len(instance.agvs))
    require_whole("load_steps", instance.load_steps, least=1)
    require_whole("unload_steps", instance.unload_steps, least=1)
    stations: dict[str, Any] = {"source": instance.source, "sink": instance.sink}
    for m, machine in enumerate(instance.machines):
        require_whole(f"machines[{m}].buffer", machine.buffer, least=1)
        stations[f"machines[{m}].cell"] = machine.cell
    vehicles = {f"agvs[{v}].cell": cell for v, cell in enumerate(instance.agvs)}
    for group in stations, vehicles:
        taken: dict[Any, str] = {}
        for field, cell in group.items():
            validate_cell(field, cell, rows)
            if taken.setdefault(cell, field) != field:
                raise InputError(f"{taken[cell]} and {field} are both {list(cell)}. Move one.")

    floor = floor_of(rows)
    reachable = floor.steps_to(stations["source"])
    for field, cell in (stations | vehicles).items():
        if cell not in reachable:
            raise InputError(
                f"{field}, {list(cell)}, is unreachable: walls cut it off from the source. "
                "Open a way, or move it."
            )
    if len(vehicles) >= len(reachable):
        raise InputError("agvs fill every cell, so none can give way. Use fewer, or a larger map.")
    for one, other in [] if instance.allow_bridges else floor.bridges():
        if one in reachable:
            raise InputError(
                f"map has a dead end or a single passage between {list(one)} and {list(other)}, "
                'where vehicles can jam for ever. Open a second way, or set "allow_bridges": true.'
            )


def validate_cell(field: str, cell: Any, rows: tuple[str, ...]) -> None:
    if not isinstance(cell, tuple) or [type(x) for x in cell] != [int, int]:
        raise InputError(f"{field} must be [row, column], in whole numbers; got {cell!r}.")
    if not (0 <= cell[0] < len(rows) and 0 <= cell[1] < len(rows[0])):
        raise InputError(
            f"{field}, {list(cell)}, is off the map. "
            f"Rows run from 0 to {len(rows) - 1} and columns from 0 to {len(rows[0]) - 1}."
        )
    if rows[cell[0]][cell[1]] == WALL:
        raise InputError(f"{field}, {list(cell)}, is on a wall. Move it to a free cell.")


def validate_disturbances(instance: Instance) -> None:
    for kind, law in ("machine", instance.machine_breakdowns), ("agv", instance.agv_breakdowns):
        if law is None:
            continue
        field = f"disturbances.{kind}"
        if not isinstance(law.mtbf, Real) or not 1 < law.mtbf <= 1e12:
            raise InputError(f"{field}.mtbf must be a number above 1; got {law.mtbf!r}.")
        if not isinstance(law.repair, tuple) or len(law.repair) != 2:
            raise InputError(f"{field}.repair must be [shortest, longest]; got {law.repair!r}.")
        require_whole(f"{field}.repair[0]", law.repair[0], least=1)
        require_whole(f"{field}.repair[1]", law.repair[1], least=law.repair[0])
    require_count("outages", len(instance.scripted), least=0)
    counts = {"machine": len(instance.machines), "agv": len(instance.agvs)}
    for number, outage in enumerate(instance.scripted):
        field = f"disturbances.scripted[{number}]"
        require_choice(f"{field}.kind", outage.kind, counts)
        require_whole(f"{field}.step", outage.step, least=0)
        require_whole(f"{field}.id", outage.id, least=0, most=counts[outage.kind] - 1)
        require_whole(f"{field}.duration", outage.duration, least=1)
