"""Making, checking and saving definitions: the half of `Workbench` that runs nothing."""

import json
import os
import re
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from vrp_kit.errors import InputError, require_choice, require_whole
from vrp_kit.workbench import definitions, planning, registry
from vrp_kit.workbench.datasets import MOST_INSTANCES, VALIDATION_INSTANCES, Library, Reference
from vrp_kit.workbench.definitions import MODES, Definition, complete
from vrp_kit.workbench.settings import GOAL, Field, Search, Training, fields_of, naming
from vrp_kit.workbench.store import LONGEST_ID, Home, files_in, read_json, write_json

DEFAULT_HOME = "runs/workbench"
SLOTS = {"training": "train", "validation": "validation", "tuning": "tuning", "test": "benchmark"}
QUICK_INSTANCES = 4


class Loaded(NamedTuple):
    definition: Definition
    stale: list[str]  # a message for each reference that `update_data` would have to mend
    notes: list[str]


class Experiments:
    def __init__(self, home: str | Path | None = None) -> None:
        self._store = Home(home or os.environ.get("VRP_KIT_HOME") or DEFAULT_HOME)
        self._library = Library(self._store)
        self.home = self._store.path

    def problems(self) -> list[str]:
        return registry.problem_names()

    def algorithms(self, problem: str, mode: str | None = None) -> list[str]:
        found = registry.algorithms_of(problem).values()
        if mode == "search":
            return [each.name for each in found if fields_of(each.settings)]
        return [each.name for each in found if each.learner or mode != "train"]

    # Data sets

    def datasets(self, problem: str | None = None) -> list[dict[str, Any]]:
        return self._library.rows(problem)

    def instances(self, name: str) -> list[str]:
        return list(self._library.current(name).instances)

    def reference(self, name: str, slot: str = "test", instances: Any = None) -> Reference:
        """To the current version. A validation set starts with its first ten instances."""
        require_choice("slot", slot, SLOTS)
        if instances is None and slot == "validation":
            instances = self.instances(name)[:VALIDATION_INSTANCES]
        chosen = None if instances is None else [str(id) for id in instances]
        return self._library.current(name).reference(chosen)

    def generate_options(self, problem: str) -> list[str]:
        return list(registry.problem_named(problem).options)

    def generate(
        self, problem: str, name: str, role: str, count: int, seed: int = 0, **options: Any
    ) -> dict[str, Any]:
        require_whole("count", count, 1, MOST_INSTANCES)
        require_whole("seed", seed, 0, 2**32 - 1)
        adapter = registry.problem_named(problem)
        for option in options:
            require_choice(f"option for {problem}:", option, adapter.options or ["none"])
        return self.add_dataset(problem, name, role, adapter.generate(count, seed, **options))

    def add_dataset(self, problem: str, name: str, role: str, instances: Any) -> dict[str, Any]:
        """Under a name that exists, these become its next version."""
        adapter, instances = registry.problem_named(problem), list(instances)
        data = [adapter.to_data(each) for each in instances]
        if role != "benchmark" and any(map(adapter.is_benchmark, instances)):
            raise InputError("role: these are a benchmark's instances, which only a test may use.")
        return self._library.add(problem, name, role, data).row()

    # Definitions

    def template(
        self, problem: str, mode: str, quick: bool = False, algorithm: str | None = None
    ) -> Definition:
        adapter = registry.problem_named(problem)
        require_choice("mode", mode, MODES)
        name = (
            algorithm
            or adapter.defaults.get(mode)
            or next(iter(self.algorithms(problem, mode)), "")
        )
        id = "-".join([problem, mode, *[name] * bool(algorithm), *["quick"] * quick])[:LONGEST_ID]
        start = {"id": id, "problem": problem, "mode": mode, "algorithm": name}
        definition = self.with_algorithm(start, name)
        if quick:
            for part, changes in adapter.quick.get(name, {}).items():
                if part in definition:
                    definition[part] |= changes
            for slot, reference in definition["data"].items():
                if reference and slot != "training":
                    reference["instances"] = self.instances(reference["name"])[:QUICK_INSTANCES]
        return self.with_free_id(complete(definition))

    def with_algorithm(self, definition: Definition, name: str) -> Definition:
        """Its parameters, ranges, model and training settings become that algorithm's own."""
        problem, mode = definition["problem"], definition["mode"]
        learner = registry.algorithm_named(problem, name).learner
        kept = "id", "name", "problem", "mode", "conditions", "seeds"
        new = {part: definition[part] for part in kept if part in definition} | {"algorithm": name}
        had = definition.get("data") or {}
        new["data"] = {
            slot: had[slot] if slot in had else self._standard(problem, slot)
            for slot in definitions.slots_of(new)
        }
        if learner:
            new |= (
                {"model": learner.bundled}
                if mode == "test"
                else {"training": dict(learner.training)}
            )
        if mode == "search":
            new["search"] = {n: x for n, x in definition.get("search", {}).items() if n != "ranges"}
        return complete(new)

    def _standard(self, problem: str, slot: str) -> Reference | None:
        names = [row["name"] for row in self.datasets(problem) if row["role"] == SLOTS[slot]]
        standard = f"{problem}-{SLOTS[slot]}"
        return self.reference(standard if standard in names else names[0], slot) if names else None

    def form(self, definition: Definition) -> dict[str, list[Field]]:
        algorithm = registry.algorithm_named(definition["problem"], definition["algorithm"])
        trains = definitions.trains(definition)
        form = {
            "parameters": [
                x for x in fields_of(algorithm.settings) if trains or not x.training_only
            ],
            "conditions": fields_of(registry.problem_named(definition["problem"]).conditions),
        }
        form |= {"training": fields_of(Training)} if trains else {}
        return form | ({"search": fields_of(Search)} if definition["mode"] == "search" else {})

    def slots(self, definition: Definition) -> list[str]:
        return definitions.slots_of(definition)

    def parse(self, text: str | bytes) -> Definition:
        return complete(definitions.parse(text))

    def text(self, definition: Definition) -> str:
        return json.dumps(definition, indent=2, ensure_ascii=False)

    def validate(self, definition: Definition) -> Definition:
        self.plan(definition)
        return complete(definition)

    def plan(self, definition: Definition) -> dict[str, Any]:
        definition = complete(definition)
        plan = planning.compile_plan(definition, self._store)
        if self._is_taken(definition):
            raise InputError(
                f"id: {definition['id']} is saved with other content, and a saved experiment never "
                f"changes. Give a new id, such as {self.with_free_id(definition)['id']}."
            )
        return plan

    def save(self, definition: Definition) -> Definition:
        definition = self.validate(definition)
        if not (path := self._store.experiment_file(definition["id"])).exists():
            write_json(path, definition)
        return definition

    def _is_taken(self, definition: Definition) -> bool:
        path = self._store.experiment_file(definition["id"])
        try:
            return path.exists() and complete(read_json(path)) != complete(definition)
        except InputError:
            return True

    def with_free_id(self, definition: Definition) -> Definition:
        """Its own id, unless that is saved with other content: then id-2, id-3 and so on."""
        stem = re.sub(r"-\d{1,4}$", "", definition["id"])[: LONGEST_ID - 6]
        renamed = (definition | {"id": f"{stem}-{number}"} for number in count(2))
        while self._is_taken(definition):
            definition = next(renamed)
        return definition

    def experiments(self) -> list[dict[str, Any]]:
        rows = []
        for path in files_in(self.home / "experiments"):
            try:
                stored, error = read_json(path), None
            except (InputError, OSError) as damage:
                stored, error = {}, str(damage)
            about = {
                name: stored.get(name, "") for name in ("name", "problem", "mode", "algorithm")
            }
            rows.append({"id": path.stem} | about | {"error": error})
        return rows

    def load(self, id: str) -> Loaded:
        if not (path := self._store.experiment_file(id)).is_file():
            raise InputError(f"id: there is no experiment called {id} in {self.home}.")
        stored, notes, stale = read_json(path), [], []
        definition = complete(with_current_goal(stored))
        if stored != with_current_goal(stored):
            definition = self.with_free_id(definition)
            notes.append(
                f"{id} had an older selection goal. This is a new experiment, with {GOAL}."
            )
        for slot, reference in definition["data"].items():
            try:
                if reference:
                    self._library.fresh(reference)
            except InputError as error:
                stale.append(f"data.{slot}: {error}")
        return Loaded(definition, stale, notes)

    def update_data(self, definition: Definition) -> Definition:
        """The same parameters and instances on the current data, as a new experiment."""
        definition, data = complete(definition), {}
        for slot, old in definition["data"].items():
            with naming(f"data.{slot}"):
                data[slot] = old and self._library.current(old["name"]).reference(old["instances"])
        return self.with_free_id(definition | {"data": data})


def with_current_goal(stored: Definition) -> Definition:
    training = stored.get("training")
    if isinstance(training, dict) and training.get("selection", GOAL) != GOAL:
        return stored | {"training": training | {"selection": GOAL}}
    return stored
