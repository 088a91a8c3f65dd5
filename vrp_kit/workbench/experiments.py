"""Making, checking and saving definitions: the half of `Workbench` that runs nothing."""

import json
import os
import re
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from vrp_kit.errors import InputError, require_choice, require_type, require_whole
from vrp_kit.files.records import read_record, write_record
from vrp_kit.workbench import checking, definitions, hardware, planning, registry
from vrp_kit.workbench.adapters import Problem
from vrp_kit.workbench.checking import LONGEST_ID, checked, naming, require_portable, twin_of
from vrp_kit.workbench.datasets import FIRST_SEEDS, VALIDATION_INSTANCES, DataSetRow, Library
from vrp_kit.workbench.definitions import FORMAT, MODES, Definition, Draft, Reference, complete
from vrp_kit.workbench.settings import GOAL, LARGEST_SEED, Field, Search, Training, fields_of
from vrp_kit.workbench.store import Home, files_in

DEFAULT_HOME = "runs/workbench"
ROLE_OF = {"training": "train", "validation": "validation", "tuning": "tuning", "test": "benchmark"}
QUICK_INSTANCES = 4


class Loaded(NamedTuple):
    definition: Definition
    stale: list[str]  # a message for each reference that `update_data` would have to mend
    notes: list[str]


class ExperimentRow(TypedDict):
    id: str
    name: str
    problem: str
    mode: str
    algorithm: str
    error: str | None  # if its file cannot be read


class Experiments:
    def __init__(self, home: str | Path | None = None) -> None:
        self._store = Home(home or os.environ.get("VRP_KIT_HOME") or DEFAULT_HOME)
        self._library = Library(self._store)
        self.home = self._store.path

    def problems(self) -> list[str]:
        return registry.problem_names()

    def algorithms(self, problem: str, mode: str | None = None) -> list[str]:
        """The names of a problem's algorithms, or of those that a mode can use."""
        found = registry.algorithms_of(problem).values()
        if mode == "search":
            return [each.name for each in found if fields_of(each.settings)]
        return [each.name for each in found if each.learner or mode != "train"]

    # Data sets

    def datasets(self, problem: str | None = None) -> list[DataSetRow]:
        return self._library.rows(problem)

    def instances(self, name: str) -> list[str]:
        """The ids in the current version of a data set."""
        return list(self._library.current(name).instances)

    def reference(self, name: str, slot: str = "test", instances: Any = None) -> Reference:
        """A reference to a set's current version. For validation, to its first ten instances."""
        require_choice("slot", slot, ROLE_OF)
        if instances is None and slot == "validation":
            instances = self.instances(name)[:VALIDATION_INSTANCES]
        if isinstance(instances, str):
            instances = [instances]
        if instances is not None:
            require_type("instances", instances, Iterable, "a list of ids")
            instances = [str(id) for id in instances]
        return self._library.current(name).reference(instances)

    def generate_options(self, problem: str) -> list[str]:
        return list(registry.problem_named(problem).options)

    def generate(
        self, problem: str, name: str, role: str, count: int, seed: int = 0, **options: Any
    ) -> DataSetRow:
        """Make `count` fresh instances, and store them as `add_dataset` does."""
        require_whole("count", count, 1, definitions.MOST_INSTANCES)
        require_whole("seed", seed, 0, LARGEST_SEED)
        adapter = registry.problem_named(problem)
        for option in options:
            require_choice(f"option for {problem}:", option, adapter.options or ["none"])
        return self.add_dataset(problem, name, role, adapter.generate(count, seed, **options))

    def add_dataset(self, problem: str, name: str, role: str, instances: Any) -> DataSetRow:
        """Store instances as a data set. Under a name that exists, they become its next version."""
        adapter = registry.problem_named(problem)
        require_type("instances", instances, Iterable, "a list of instances")
        instances = list(instances)
        data = [adapter.to_data(each) for each in instances]
        for_tests = chain(map(adapter.is_benchmark, instances), map(adapter.in_a_test_set, data))
        if role != "benchmark" and any(for_tests):
            raise InputError(
                f"role: some of these are benchmark instances ({adapter.benchmarks}), which only "
                "a test may use. Give other instances, or the role benchmark."
            )
        return self._library.add(problem, name, role, data).row()

    def _generate_first_data(self, adapter: Problem) -> None:
        """The sets that a problem of the user's own starts with, for each role that has none."""
        for role, size in adapter.first_data.items():
            if not any(row["role"] == role for row in self.datasets(adapter.name)):
                self.generate(adapter.name, f"{adapter.name}-{role}", role, size, FIRST_SEEDS[role])

    def _standard(self, problem: str, slot: str) -> Reference | None:
        """The problem's standard set for a slot, or else its first set of that role."""
        names = [row["name"] for row in self.datasets(problem) if row["role"] == ROLE_OF[slot]]
        if not names:
            return None
        standard = f"{problem}-{ROLE_OF[slot]}"
        return self.reference(standard if standard in names else names[0], slot)

    # Definitions

    def template(
        self, problem: str, mode: str, quick: bool = False, algorithm: str | None = None
    ) -> Definition:
        """A definition to start from. A `quick` one runs in under a minute."""
        adapter = registry.problem_named(problem)
        require_choice("mode", mode, MODES)
        self._generate_first_data(adapter)
        first = next(iter(self.algorithms(problem, mode)), "")
        name = algorithm or adapter.defaults.get(mode) or first
        id = f"{problem}-{mode}-{name}" if algorithm else f"{problem}-{mode}"
        if quick:
            id += "-quick"
        start = {"id": id[:LONGEST_ID], "problem": problem, "mode": mode}
        draft: dict[str, Any] = dict(self.with_algorithm(start, name))
        if quick:
            learner = registry.algorithm_named(problem, name).learner
            for part, changes in adapter.quick.get(name, learner.quick if learner else {}).items():
                if part in draft:
                    draft[part] |= changes
            for slot, reference in draft["data"].items():
                if reference and slot != "training":
                    reference["instances"] = self.instances(reference["name"])[:QUICK_INSTANCES]
        return self.with_free_id(complete(draft))

    def with_algorithm(self, definition: Draft, name: str) -> Definition:
        """A copy whose parameters, ranges, model and training settings are another algorithm's."""
        definitions.require_fields(definition, "problem", "mode")
        problem = definition["problem"]
        mode = definition["mode"]
        learner = registry.algorithm_named(problem, name).learner
        kept = "id", "name", "problem", "mode", "conditions", "seeds"
        new: Any = {part: definition[part] for part in kept if part in definition}
        new["algorithm"] = name
        data = checked(dict, definition.get("data") or {}, "data")
        new["data"] = {
            slot: data[slot] if slot in data else self._standard(problem, slot)
            for slot in definitions.slots_of(new)
        }
        if learner and mode == "test":
            new["model"] = learner.bundled
        elif learner:
            pays = hardware.core_count() >= learner.cores_for_pipeline
            new["training"] = {"loop": "pipeline" if pays else "plain", **learner.training}
        if mode == "search":
            new["search"] = checked(dict, definition.get("search") or {}, "search")
            new["search"].pop("ranges", None)
        return complete(new)

    def form(self, definition: Draft) -> dict[str, list[Field]]:
        """The settings of each part of a definition, with their defaults, bounds and help."""
        training = definitions.trains(definition)
        algorithm = registry.algorithm_named(definition["problem"], definition["algorithm"])
        parameters = fields_of(algorithm.settings)
        form = {
            "parameters": [field for field in parameters if training or not field.training_only],
            "conditions": fields_of(registry.problem_named(definition["problem"]).conditions),
        }
        if training:
            form["training"] = fields_of(Training)
        if definition["mode"] == "search":
            form["search"] = fields_of(Search)
        return form

    def slots(self, definition: Draft) -> list[str]:
        """The data sets that a definition needs."""
        return definitions.slots_of(definition)

    def parse(self, text: str | bytes) -> Definition:
        """The complete definition in a text, or in the content of a file."""
        return complete(checking.parse(text))

    def text(self, definition: Draft) -> str:
        try:
            return json.dumps(definition, indent=2, ensure_ascii=False)
        except TypeError as error:
            raise InputError(f"definition: it must hold plain values only. {error}.") from error

    def validate(self, definition: Draft) -> Definition:
        """The complete definition. Raises InputError unless it can run."""
        self.plan(definition)
        return complete(definition)

    def plan(self, definition: Draft) -> planning.Plan:
        """The numbers of candidates and run units. Raises InputError unless it can run."""
        whole = complete(definition)
        plan = planning.compile_plan(whole, self._store)
        require_portable("id", whole["id"], self._saved_ids())
        if self._is_taken(whole):
            raise InputError(
                f"id: {whole['id']} is saved with other content, and a saved experiment never "
                f"changes. Give a new id, such as {self.with_free_id(whole)['id']}."
            )
        return plan

    def save(self, definition: Draft) -> Definition:
        """Validate a definition, and keep it as an experiment."""
        whole = self.validate(definition)
        path = self._store.experiment_file(whole["id"])
        if not path.exists():
            write_record(path, whole, FORMAT, indent=1)
        return whole

    def _saved_ids(self) -> list[str]:
        return [path.stem for path in files_in(self.home / "experiments")]

    def _is_taken(self, definition: Draft) -> bool:
        path = self._store.experiment_file(definition["id"])
        if twin_of(definition["id"], self._saved_ids()):
            return True
        try:
            return path.exists() and complete(read_record(path, FORMAT)) != complete(definition)
        except InputError:
            return True

    def with_free_id(self, definition: Definition) -> Definition:
        """The definition, under id-2, id-3 and so on if its own id is saved with other content."""
        definitions.require_fields(definition, "id")
        stem = re.sub(r"-\d{1,4}$", "", definition["id"])[: LONGEST_ID - 6]
        numbers = count(2)
        while self._is_taken(definition):
            definition = definition | {"id": f"{stem}-{next(numbers)}"}
        return definition

    def experiments(self) -> list[ExperimentRow]:
        """A row for each saved experiment."""
        rows: list[Any] = []
        for path in files_in(self.home / "experiments"):
            row = dict.fromkeys(ExperimentRow.__annotations__, "")
            try:
                row |= {name: x for name, x in read_record(path, FORMAT).items() if name in row}
                rows.append(row | {"id": path.stem, "error": None})
            except (InputError, OSError) as error:
                rows.append(row | {"id": path.stem, "error": str(error)})
        return rows

    def load(self, id: str) -> Loaded:
        """A saved experiment, with a message for each data reference that is stale."""
        path = self._store.experiment_file(id)
        if not path.is_file():
            raise InputError(f"id: there is no experiment called {id} in {self.home}.")
        stored = read_record(path, FORMAT)
        current = definitions.with_current_goal(stored)
        definition = complete(current)
        notes = []
        if current != stored:
            definition = self.with_free_id(definition)
            notes = [f"{id} had an older selection goal. This is a new experiment, with {GOAL}."]
        stale = []
        for slot, reference in definition["data"].items():
            try:
                if reference:
                    self._library.fresh(reference)
            except InputError as error:
                stale.append(f"data.{slot}: {error}")
        return Loaded(definition, stale, notes)

    def update_data(self, definition: Draft) -> Definition:
        """The same parameters and instances on the current data, as a new experiment."""
        new = complete(definition)
        for slot, old in new["data"].items():
            with naming(f"data.{slot}"):
                if old:
                    current = self._library.current(old["name"])
                    new["data"][slot] = current.reference(old["instances"])
        return self.with_free_id(new)
