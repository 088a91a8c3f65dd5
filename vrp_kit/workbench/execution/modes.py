"""What each mode does, as lists of run units, and the start of an execution's process."""

import os
import pickle
from functools import cached_property, partial
from itertools import starmap
from typing import Any

from vrp_kit.errors import InputError
from vrp_kit.files.records import write_record
from vrp_kit.workbench import comparison, datasets, definitions, search, store
from vrp_kit.workbench.adapters import Algorithm, Branch, Problem
from vrp_kit.workbench.comparison import Recording, Summary, read_recording
from vrp_kit.workbench.definitions import Definition
from vrp_kit.workbench.execution.ablation_runs import Own, train_and_score
from vrp_kit.workbench.execution.executor import Executor, Unit
from vrp_kit.workbench.execution.pipeline.plain import PlainLoop
from vrp_kit.workbench.execution.pipeline.rounds import Pipeline
from vrp_kit.workbench.execution.processes import Work
from vrp_kit.workbench.execution.units import BranchAndStart, Setup, run_once
from vrp_kit.workbench.records import Branching, Figures, Result
from vrp_kit.workbench.settings import Training, Values
from vrp_kit.workbench.store import digest


class Candidate(Summary):
    """Some parameters, and their runs on the tuning set."""

    number: int
    parameters: Values
    model: str | None
    error: str | None


def main(home: str, id: str, adapters: bytes) -> None:
    """The execution's process. `adapters` are empty if whoever submitted it has failed."""
    if adapters:
        executor = Executor(store.Home(home), id)
        executor.carry_out(lambda: run_mode(executor, *pickle.loads(adapters)))
    os._exit(0)  # all is written, and tearing down torch would take another second


def run_mode(executor: Executor, *adapters: Any) -> Figures:
    return getattr(Modes(executor, *adapters), executor.record["mode"])()


class Modes:
    """A method for each mode, of the same name, which returns the execution's result."""

    def __init__(
        self, executor: Executor, problem: Problem, algorithm: Algorithm, own: Own | None = None
    ) -> None:
        self.executor = executor
        self.own = own or {}  # of an ablation
        self.home = executor.home
        self.definition = executor.record["definition"]
        self.model = executor.record["model"]
        self.setup = partial(Setup, problem, algorithm)
        self.data = {  # read once, so that new data never reach a running execution
            slot: datasets.Library(self.home).exact(reference).chosen(reference)
            for slot, reference in self.definition["data"].items()
            if reference
        }

    def train(self) -> Figures:
        seeds = self.definition["seeds"]
        units = [self.training_unit(f"train-{seed}", self.definition, seed) for seed in seeds]
        trained = {}
        for result in self.executor.run(units):
            require_success([result])
            figures = {x: result.get(x) for x in ("episodes", "steps", "dropped_steps", "best")}
            trained[result["unit"]] = figures | {"model": self.model_of(result)}
        return {"units": trained}

    def ablation(self) -> Figures:
        """The key of each result is its spec's digest, by which any study finds it."""

        def unit(number: int, spec: Any) -> Unit:
            work = partial(train_and_score, spec=spec, own=self.own)
            return Unit(f"run-{number}", "ablation", digest(spec), {}, lambda: work)

        results = self.executor.run(starmap(unit, enumerate(self.definition["specs"])))
        for result in results:
            require_success([result])
        return {"runs": len(results)}

    def test(self) -> Summary:
        return self.summarise(self.run_units("test", self.definition, self.model))

    def search(self) -> Figures:
        candidates: list[Candidate] = []
        known: dict[str, Candidate] = {}  # by digest: only a grid never comes back to one

        def evaluate(generation: list[Values]) -> list[Candidate]:
            numbered = list(enumerate(generation, len(candidates)))
            new = {digest(x): (number, x) for number, x in numbered if digest(x) not in known}
            known.update(zip(new, self.tune(dict(new.values())), strict=True))
            for number, parameters in numbered:
                candidate = known[digest(parameters)] | {"number": number}
                if (first := known[digest(parameters)]["number"]) != number:
                    self.repeat(first, number)
                candidates.append(candidate)
                message = f"Candidate {number}, {parameters}: {candidate['objective']}."
                self.executor.log("candidate", message, candidate)
            return candidates[-len(generation) :]

        search.explore(self.definition["search"], evaluate)
        best = min(candidates, key=comparison.rank)
        if best["objective"] is None:
            raise InputError(f"No candidate finished any tuning run. {best['error'] or ''}")
        units = self.run_units("test", self.varied(best["parameters"]), best["model"])
        return {"candidates": candidates, "best": best, "test": self.summarise(units)}

    @cached_property
    def candidate_units(self) -> list[str]:
        """The ids of any candidate's units, without their beginning `cNUMBER-`."""
        training = ["train"] if "training" in self.definition else []
        return training + [unit.id for unit in self.run_units("tuning", self.definition, None)]

    def repeat(self, first: int, number: int) -> None:
        """A candidate with the parameters of another ends as that did, without being run."""
        for unit in self.candidate_units:
            ending = self.executor.endings[f"c{first}-{unit}"]
            self.executor.pass_over(f"c{number}-{unit}", ending, f"Kept from candidate {first}.")

    def tune(self, parameters: dict[int, Values]) -> list[Candidate]:
        """Train each numbered candidate, if it learns, and run it on the tuning set."""
        varied = {number: self.varied(values) for number, values in parameters.items()}
        models: dict[int, str] = {}
        results: dict[int, list[Result]] = {number: [] for number in varied}
        if "training" in self.definition:
            seed = self.definition["seeds"][0]
            units = [self.training_unit(f"c{n}-train", each, seed) for n, each in varied.items()]
            for number, result in zip(varied, self.executor.run(units), strict=True):
                if result["status"] == "completed":
                    models[number] = self.home.keep_model(self.home.path / self.model_of(result))
                else:
                    results[number].append(result)
                    for unit in self.candidate_units[1:]:
                        skipped = {"status": "skipped", "stage": "tuning"}
                        self.executor.pass_over(f"c{number}-{unit}", skipped, "It has no model.")
        tuning = [
            (number, unit._replace(id=f"c{number}-{unit.id}"))
            for number, definition in varied.items()
            if not results[number]
            for unit in self.run_units("tuning", definition, models.get(number))
        ]
        ended = self.executor.run(unit for _, unit in tuning)
        for (number, _), result in zip(tuning, ended, strict=True):
            results[number].append(result)
        candidates: list[Any] = []
        for number, own in results.items():
            error = max(result["error"] or "" for result in own) or None
            about = {"number": number, "parameters": parameters[number], **comparison.summary(own)}
            candidates.append(about | {"model": models.get(number), "error": error})
        return candidates

    def reproduction(self) -> Figures:
        run = self.branch("reproduction")["run"]
        before = read_recording(self.home, self.definition["source"])
        found = comparison.differences(before, read_recording(self.home, run))
        return {"matched": not found, "differences": found, "run": run}

    def branch(self, stage: str = "branch") -> Figures:
        """One run: from the start, unless the definition says where it branches off."""
        branch = None
        if origin := self.definition.get("branch"):
            trace = read_recording(self.home, origin["run"])["trace"]
            branch = Branch(trace, origin["frame"]), self.start_of(origin)
        units = self.run_units(stage, self.definition, self.model, branch)
        return {"run": f"{self.executor.id}/{units[0].id}", **self.summarise(units)}

    def start_of(self, origin: Branching) -> Branch | None:
        """Where the algorithm, as it is set here, took over from another, if it ever did."""
        source = read_recording(self.home, origin["run"])
        before = source["definition"]
        same = (before["algorithm"], before["model"]) == (self.definition["algorithm"], self.model)
        if not (same and before["parameters"].items() <= self.definition["parameters"].items()):
            return Branch(source["trace"], origin["frame"])
        if earlier := source.get("branch"):
            return self.start_of(earlier | {"frame": min(earlier["frame"], origin["frame"])})
        return None

    def summarise(self, units: list[Unit]) -> Summary:
        results = self.executor.run(units)
        require_success(results)
        return comparison.summary(results)

    def varied(self, parameters: Values) -> Definition:
        return self.definition | {"parameters": self.definition["parameters"] | parameters}

    def model_of(self, result: Result) -> str:
        return f"outputs/{self.executor.id}/{result['unit']}/model.pt"

    def read(self, model: str | None) -> bytes | None:
        return self.home.locate(model).read_bytes() if model else None

    def training_unit(self, id: str, definition: Definition, seed: int) -> Unit:
        alone = definitions.as_training(definition, seed)
        data = list(self.data["training"].values())
        validation = list(self.data.get("validation", {}).values())
        validation = validation or data[: datasets.VALIDATION_INSTANCES]

        def prepare() -> Work:
            last = self.last_whole(id, alone["parameters"], "checkpoint", "best")
            if last:
                self.executor.log("message", f"Resuming from {last}.", unit=id)
            checkpoint = self.read(last or self.model)
            best = self.read(self.last_whole(id, alone["parameters"], "best"))
            trainer = PlainLoop if Training(**alone["training"]).loop == "plain" else Pipeline
            return trainer(self.setup(alone), data, validation, checkpoint, best).train

        return Unit(id, "train", digest({**alone, "id": None}), {"seed": seed}, prepare)

    def last_whole(self, unit: str, parameters: Values, *kinds: str) -> str | None:
        """The newest undamaged file that this unit left in the executions being resumed."""
        files = [file for id in self.executor.record["lineage"] for file in self.home.files(id)]
        files = [file for file in files if file["unit"] == unit and file["kind"] in kinds]
        for file in sorted(files, key=lambda file: -(file["episodes"] or 0)):
            try:
                entry = store.read_model(self.home.path / file["path"])["workbench"]
            except InputError as error:
                self.executor.log("message", f"Passed over: {error}", level="warning", unit=unit)
                continue
            stored = entry["definition"]["parameters"]
            if all(stored.get(name, value) == value for name, value in parameters.items()):
                return file["path"]
        return None

    def run_units(
        self,
        stage: str,
        definition: Definition,
        model: str | None,
        branch: BranchAndStart | None = None,
    ) -> list[Unit]:
        """A unit for each instance and seed. All but those of tuning are recorded for replay."""
        slot = "tuning" if stage == "tuning" else "test"
        reference = definition["data"][slot]
        assert reference
        alone = definitions.as_test(definition, reference | {"instances": None}, model)
        common: Result = {"dataset": reference["name"], "data": reference["digest"]}
        common |= {"algorithm": definition["algorithm"], "conditions": definition["conditions"]}

        def prepare(instance: str, seed: int) -> Work:
            work = partial(run_once, setup=self.setup(alone), model=self.read(model), branch=branch)
            return partial(work, data=self.data[slot][instance], seed=seed)

        def record(result: Result, trace: Any) -> None:
            recording: Recording = {
                "run": result,
                "definition": {**alone},
                "trace": trace,
                "instance": self.data[slot][result["instance"]],
                "branch": self.definition.get("branch"),
            }
            path = comparison.recording_file(self.home, f"{self.executor.id}/{result['unit']}")
            write_record(path, recording, definitions.FORMAT)

        key = digest([definition["parameters"], common, model])
        return [
            Unit(
                id=f"{stage}-i{place}-s{seed}",
                stage=stage,
                key=digest([key, instance]),
                about=common | {"instance": instance, "seed": seed},
                prepare=partial(prepare, instance, seed),
                record=None if stage == "tuning" else record,
            )
            for place, instance in enumerate(self.data[slot])
            for seed in definition["seeds"]
        ]


def require_success(results: list[Result]) -> None:
    """A few failed runs are a finding. If all fail, so does the execution."""
    if not any(result["status"] == "completed" for result in results):
        raise InputError(f"{results[0]['unit']}: {results[0]['error'] or 'It was stopped.'}")
