"""An instance as JSON, and back. Shapes are checked here, and values in `validation`."""

import json
from collections.abc import Sequence
from typing import Any

from vrp_kit.errors import InputError
from vrp_kit.factory.instance import Breakdowns, Instance, Machine, Order, Outage
from vrp_kit.factory.validation import MOST_STEPS

FORMAT = "vrp_kit.factory/1"
PLAIN = ["name", "split", "seed", "max_steps", "load_steps", "unload_steps", "allow_bridges"]
DEFAULT_BUFFER = 4


def as_json(instance: Instance) -> dict[str, Any]:
    laws = {"machine": instance.machine_breakdowns, "agv": instance.agv_breakdowns}
    data = {
        "format": FORMAT,
        **{key: getattr(instance, key) for key in [*PLAIN, "map", "source", "sink"]},
        "machines": [machine._asdict() if instance.map else {} for machine in instance.machines],
        "agvs": [{"cell": cell} for cell in instance.agvs],
        "orders": [
            {
                "release": order.release,
                "due": order.due,
                "priority": order.priority,
                "operations": [list(options.items()) for options in order.operations],
            }
            for order in instance.orders
        ],
        "disturbances": {
            **{kind: law._asdict() for kind, law in laws.items() if law},
            "scripted": [outage._asdict() for outage in instance.scripted],
        },
    }
    return json.loads(json.dumps(data, default=int))  # tuples become lists


def parse(data: Any) -> Instance:
    if isinstance(data, dict) and data.get("format", FORMAT) != FORMAT:
        raise InputError(f"format is {data['format']!r}, but an instance must be {FORMAT!r}.")
    optional = ["format", *PLAIN, "map", "source", "sink", "agvs", "disturbances"]
    data = record("The instance", data, ["machines", "orders"], optional)
    for key, kind in {"name": str, "split": str, "allow_bridges": bool}.items():
        if not isinstance(data.get(key, kind()), kind):
            raise InputError(f"{key} must be {'text' if kind is str else 'true or false'}.")
    has_map = "map" in data
    machines = records("machines", data["machines"], ["cell"] * has_map, ["cell", "buffer"])
    orders = records("orders", data["orders"], ["operations"], ["release", "due", "priority"])
    troubles = record(
        "disturbances", data.get("disturbances", {}), [], ["machine", "agv", "scripted"]
    )
    scripted = records("disturbances.scripted", troubles.get("scripted", []), Outage._fields)
    plain = {key: data[key] for key in PLAIN if key in data}
    if not has_map:
        plain.setdefault("max_steps", MOST_STEPS)
    return Instance(
        orders=tuple(order_of(f"orders[{j}]", order) for j, order in enumerate(orders)),
        machines=tuple(
            Machine(pair(x.get("cell")), x.get("buffer", DEFAULT_BUFFER if has_map else None))
            for x in machines
        ),
        map=tuple(listed("map", data["map"])) if has_map else None,
        source=pair(data.get("source")),
        sink=pair(data.get("sink")),
        agvs=tuple(pair(x["cell"]) for x in records("agvs", data.get("agvs", []), ["cell"])),
        machine_breakdowns=law_of(troubles, "machine"),
        agv_breakdowns=law_of(troubles, "agv"),
        scripted=tuple(Outage(**outage) for outage in scripted),
        **plain,
    )


def order_of(field: str, data: dict[str, Any]) -> Order:
    operations = []
    for k, pairs in enumerate(listed(f"{field}.operations", data["operations"])):
        where, options = f"{field}.operations[{k}]", {}
        for option in listed(where, pairs):
            if not isinstance(option, list) or len(option) != 2 or type(option[0]) is not int:
                raise InputError(
                    f"{where} must be a list of [machine, time] pairs, such as [[0, 5], [1, 7]], "
                    f"with no quotes around the numbers; it holds {option!r:.60}."
                )
            if option[0] in options:
                raise InputError(f"{where} names machine {option[0]} twice. Keep one of them.")
            options[option[0]] = option[1]
        operations.append(options)
    return Order(tuple(operations), **{key: data[key] for key in data if key != "operations"})


def law_of(troubles: dict[str, Any], kind: str) -> Breakdowns | None:
    if kind not in troubles:
        return None
    law = record(f"disturbances.{kind}", troubles[kind], Breakdowns._fields)
    return Breakdowns(law["mtbf"], pair(law["repair"]))


def pair(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def listed(field: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{field} must be a list, in [...]; got {value!r:.60}.")
    return value


def record(
    field: str, value: Any, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Any]:
    """An object with known keys. A null counts as left out."""
    if not isinstance(value, dict):
        raise InputError(f"{field} must be an object, in {{...}}; got {value!r:.60}.")
    known = dict.fromkeys([*required, *optional])
    for key in value:
        if key not in known:
            raise InputError(f"{field} has an unknown field {key!r}. Known: {', '.join(known)}.")
    for key in required:
        if value.get(key) is None:
            raise InputError(f"{field} lacks {key!r}. Add it.")
    return {key: entry for key, entry in value.items() if entry is not None}


def records(
    field: str, value: Any, required: Sequence[str], optional: Sequence[str] = ()
) -> list[dict[str, Any]]:
    entries = enumerate(listed(field, value))
    return [record(f"{field}[{i}]", entry, required, optional) for i, entry in entries]
