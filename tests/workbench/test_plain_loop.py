"""The plain loop, the choice between it and the pipeline, and real trainings in both."""

import json

import pytest
import torch

from vrp_kit.rl.runtime import weights
from vrp_kit.workbench import METRICS, Learner, hardware

UNIT = "train-0"
PLAIN = {"loop": "plain", "checkpoint_every": 1}


def entry_of(lab, file):
    return weights.read(lab.home / file["path"])["workbench"]


def test_it_samples_with_the_current_model_and_never_waits_for_validation(lab):
    lab.hold("validate")
    id = lab.submit(lab.define("train", training=PLAIN | {"episodes": 10, "validate_every": 8}))
    lab.until(lambda: len(lab.watch(id).updates.get(UNIT, [])) == 3)
    lab.release("validate")
    result, monitor = lab.finish(id)["result"]["units"][UNIT], lab.watch(id)
    (sampled,), (learned,) = lab.visits("sample-2"), lab.visits("learn-2")
    assert learned["sampled_by"] == [2, 2] and sampled["pid"] == learned["pid"]

    ranges = [[1, 4], [5, 8], [9, 10]]
    rounds = [(x["policy_version"], x["sampled"], x["trained"]) for x in monitor.rounds[UNIT]]
    assert rounds == [(version, x, x) for version, x in enumerate(ranges)]
    assert all(isinstance(row[name], float) for row in monitor.updates[UNIT] for name in METRICS)
    assert [x["episodes"] for x in monitor.validations[UNIT]] == [4, 8, 10]
    assert (result["steps"], result["best"]["return"]) == (50, 0)
    progress = monitor.progress[UNIT]
    assert progress["state"].items() >= {"loop": "plain", "samplers": 0}.items()
    assert progress["sampling"] == {"round": 3, "done": 2, "total": 2, "steps": 10}
    last = entry_of(lab, lab.checkpoints(id)[-1])
    assert last["trained"]["tasks"] == list(range(10))
    assert last["definition"]["training"]["loop"] == "plain"


def test_cancelled_in_an_episode_it_resumes_to_the_very_same_model(lab):
    definition = lab.define("train", training=PLAIN | {"episodes": 16})
    lab.hold("sample-2")
    id = lab.submit(definition)
    lab.visits("sample-2", 1)
    lab.cancel(id)
    lab.finish(id, "cancelled")
    assert [x["message"] for x in lab.watch(id).log().events if x["kind"] == "unit"] == [
        "Cancelled."
    ]
    lab.release("sample-2")

    ids = lab.resume(id), lab.submit(definition)
    resumed, whole = (lab.watch(lab.finish(each)["id"]).updates[UNIT] for each in ids)
    assert resumed == whole[2:] and len(whole) == 4


def test_both_ways_have_the_same_tasks_rounds_and_errors(quick_lab):
    lab, seen = quick_lab, {}
    for loop in "plain", "pipeline":
        training = {"loop": loop, "episodes": 8, "samplers": 2, "instances_per_task": 2}
        id = lab.run(lab.define("train", training=training))["id"]
        played = [x for place in lab.gates.glob("at-sample-*") for x in lab.visits(place.name[3:])]
        instances = sorted(number for visit in played for number in visit["instances"])
        for place in lab.gates.iterdir():
            place.unlink()
        broken = lab.submit(lab.define("train", parameters={"breaks_with": 1}, training=training))
        assert "ZeroDivisionError: no sample" in lab.finish(broken, "failed")["error"]
        for place in lab.gates.iterdir():
            place.unlink()
        monitor = lab.watch(id)
        seen[loop] = instances, list(monitor.rounds[UNIT][0]), set(monitor.progress[UNIT])
    assert seen["plain"] == seen["pipeline"] and len(set(seen["plain"][0])) == 8


@pytest.mark.parametrize(
    ("cores", "loops"),
    [(1, "plain plain plain"), (2, "plain plain pipeline"), (3, "pipeline pipeline pipeline")],
)
def test_a_template_takes_the_pipeline_where_it_pays(lab, monkeypatch, cores, loops):
    monkeypatch.setattr(hardware, "core_count", lambda: cores)
    for problem, loop in zip(["routing", "bikes", "factory"], loops.split(), strict=True):
        for mode in "train", "search":
            definition = lab.template(problem, mode, True, "ppo")
            assert definition["training"]["loop"] == loop
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(hardware, "core_count", lambda: 64)
        assert lab.validate(definition) == definition
    definition["training"]["dynamic_sampling"] = True
    assert lab.validate(definition)["training"]["loop"] == "pipeline"


def test_what_was_stored_without_a_loop_goes_on_in_the_pipeline(quick_lab, monkeypatch):
    lab = quick_lab
    record = lab.run(lab.define("train", training={"episodes": 4}))
    del record["definition"]["training"]["loop"]
    lab._store.write_record(record)
    lab._store.experiment_file(record["experiment"]).write_text(json.dumps(record["definition"]))
    (file,) = lab.checkpoints(record["id"])
    checkpoint = weights.read(lab.home / file["path"])
    del checkpoint["workbench"]["definition"]["training"]["loop"]
    torch.save(checkpoint, lab.home / file["path"])

    monkeypatch.setattr(Learner, "cores_for_pipeline", 9999)
    assert lab.define("train")["training"]["loop"] == "plain"
    for definition in lab.load(record["experiment"]).definition, lab.continue_from(file["path"]):
        assert definition["training"]["loop"] == "pipeline"
    further = lab.finish(lab.resume(record["id"], episodes=12))
    assert [x["policy_version"] for x in lab.watch(further["id"]).rounds[UNIT]] == [1, 1, None]


def tiny(lab, problem, mode, loop):
    """Two updates of a narrow network, on data of its own."""
    size = {"size": "tiny"} if problem == "factory" else {}
    definition = lab.define(mode, problem, "ppo")
    roles = {"training": "train", "test": "benchmark"}
    for seed, slot in enumerate(definition["data"]):
        count = 4 if slot == "training" else 1
        lab.generate(problem, slot, roles.get(slot, slot), count, seed, **size)
        definition["data"][slot] = lab.reference(slot)
    definition["parameters"] |= {"width": 8, "epochs": 1, "schedule": "constant"}
    definition["training"] |= {"loop": loop, "episodes": 4, "samplers": 2, "instances_per_task": 1}
    definition["training"] |= {"checkpoint_every": 1, "validators": 1, "device": "cpu"}
    return definition


@pytest.mark.parametrize("problem", ["bikes", "factory"])
def test_a_real_training_in_the_pipeline_gives_a_model_to_test(quick_lab, problem):
    lab = quick_lab
    definition = tiny(lab, problem, "train", "pipeline")
    record = lab.run(definition)
    result = record["result"]["units"][UNIT]
    files = [x for x in lab.checkpoints(record["id"]) if x["kind"] == "checkpoint"]
    first, last = (weights.read(lab.home / x["path"])["state"] for x in files)
    assert [x["episodes"] for x in files] == [2, 4] and result["steps"] == files[-1]["steps"]
    assert any(not torch.equal(first[name], last[name]) for name in first)

    test = lab.use_for_test(result["model"])
    test |= {"data": {"test": definition["data"]["validation"]}, "seeds": [1_000_000]}
    assert lab.run(test)["result"]["objective"] == result["best"]["objective"] is not None


@pytest.mark.parametrize("problem", ["bikes", "factory"])
def test_a_real_search_trains_in_the_plain_loop_and_tests_its_choice(quick_lab, problem):
    lab = quick_lab
    definition = tiny(lab, problem, "search", "plain")
    definition["search"]["ranges"] = {"learning_rate": [0.001, 0.1]}
    record = lab.run(definition)
    candidates, best = record["result"]["candidates"], record["result"]["best"]
    assert len({x["model"] for x in candidates}) == 2
    assert best["objective"] == min(x["objective"] for x in candidates)
    (run,) = lab.runs()
    assert (run["dataset"], run["objective"]) == ("test", record["result"]["test"]["objective"])
    assert [x["status"] for x in lab.watch(record["id"]).units.values()] == ["completed"] * 5


@pytest.mark.parametrize("problem", ["bikes", "factory"])
def test_a_real_search_of_a_rule_scores_its_choice_as_a_test_does(quick_lab, problem):
    lab = quick_lab
    definition = lab.define("search", problem, "dispatch" if problem == "factory" else None)
    for reference in definition["data"].values():
        reference["instances"] = ["0"]
    result = lab.run(definition)["result"]
    assert result["best"]["objective"] < max(x["objective"] for x in result["candidates"])
    test = lab.define(
        "test", problem, definition["algorithm"], parameters=result["best"]["parameters"]
    )
    test["data"]["test"] = definition["data"]["test"]
    assert lab.run(test)["result"] == result["test"]
