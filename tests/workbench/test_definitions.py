import copy
import json
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vrp_kit import InputError
from vrp_kit.workbench import MODES, Algorithm, Workbench, ablate, register, setting
from vrp_kit.workbench.search import explore


def changed(definition, field, value):
    definition = part = copy.deepcopy(definition)
    *path, last = field.split(".")
    for name in path:
        part = part[name]
    part[last] = value
    return definition


def names(definition, prefix=""):
    for name, value in definition.items():
        yield prefix + name
        if isinstance(value, dict):
            yield from names(value, f"{prefix}{name}.")


@pytest.mark.parametrize("problem", ["routing", "bikes", "factory"])
def test_every_template_is_valid_and_survives_being_text(lab, problem):
    for mode in MODES:
        for algorithm in [None, *lab.algorithms(problem, mode)]:
            for quick in False, True:
                definition = lab.template(problem, mode, quick, algorithm)
                assert lab.validate(lab.parse(lab.text(definition))) == definition


def test_the_factory_trains_ppo_and_tests_the_memetic_planner(lab):
    train, test = lab.template("factory", "train"), lab.template("factory", "test")
    assert (train["algorithm"], test["algorithm"]) == ("ppo", "memetic")
    assert train["parameters"].items() >= {"graph_batch_size": 16, "input_cache_mb": 256}.items()
    usual = {"samplers": 4, "instances_per_task": 1, "dynamic_sampling": False, "validators": 2}
    assert train["training"].items() >= usual.items()


def test_the_plan_counts_candidates_and_run_units(lab):
    def counts(*arguments, **changes):
        plan = lab.plan(lab.define(*arguments, seeds=[0, 1], **changes))
        return plan["candidates"], plan["run_units"]

    assert counts("train") == (1, 2)
    assert counts("test") == (1, 3 * 2)
    assert counts("search") == (5, 5 * 2 * 2 + 3 * 2)
    assert counts("search", search={"method": "random", "trials": 7}) == (7, 7 * 2 * 2 + 3 * 2)
    assert counts("search", "numbers", "learn") == (2, 2 + 2 * 2 * 2 + 3 * 2)


def test_another_algorithm_brings_its_own_ranges(lab):
    before = lab.define("search", "routing", search={"method": "genetic"})
    after = lab.with_algorithm(before, "ppo")
    assert list(before["search"]["ranges"]) == ["width"]
    assert list(after["search"]["ranges"]) == ["learning_rate"]
    assert (after["search"]["method"], after["data"]["test"]) == ("genetic", before["data"]["test"])


def test_the_three_searches_pick_their_candidates(lab):
    def tried(method, **more):
        ranges = {"x": {"low": -80, "high": 80, "points": 5}, "breaks_on": [1, 2]}
        search = {"method": method, "ranges": ranges} | more
        generations = []

        def evaluate(generation):
            generations.append([(each["x"], each["breaks_on"]) for each in generation])
            return [{"completion_rate": 1, "objective": abs(x["x"] - 20)} for x in generation]

        explore(lab.validate(lab.define("search", search=search))["search"], evaluate)
        return generations

    assert sorted(*tried("grid")) == [(x, y) for x in (-80, -40, 0, 40, 80) for y in (1, 2)]
    assert tried("random") == tried("random") != tried("random", seed=1)
    assert len(set(*tried("random", trials=9))) == 9
    generations = tried("genetic", trials=120, population=10)
    first, last = (sorted(abs(x - 20) for x, _ in generations[i]) for i in (0, -1))
    assert len(generations) == 12 and last[2] < first[2] / 3


def test_parameters_keep_the_algorithms_order_and_a_missing_one_has_its_default(lab, toys):
    definition = lab.save(lab.define("train", parameters={"learning_rate": 0.5}))
    path = lab.home / "experiments" / f"{definition['id']}.json"
    older = json.loads(path.read_text())
    older["parameters"] = dict(reversed(older["parameters"].items()))
    del older["parameters"]["minibatches"], older["training"]["dynamic_sampling"]
    path.write_text(json.dumps(older))

    loaded, order = lab.load(definition["id"]).definition, [x.name for x in fields(toys.Learn)]
    assert loaded == definition == lab.validate(loaded)
    assert list(loaded["parameters"]) == [x.name for x in lab.form(loaded)["parameters"]] == order


def test_a_definition_is_saved_without_running_and_never_changes(lab):
    definition = lab.save(lab.define("test", id="mine", name="毕业设计 <b>"))
    assert lab.save(definition) == definition and not lab.executions()
    assert [(x["id"], x["name"]) for x in lab.experiments()] == [("mine", "毕业设计 <b>")]
    other = changed(definition, "parameters.x", 1)
    for action in lab.validate, lab.save, lab.submit:
        with pytest.raises(InputError, match="^id: .* such as mine-2"):
            action(other)
    lab.save(other | {"id": "mine-2"})
    assert lab.load("mine").definition == definition


def test_an_older_selection_goal_gives_a_new_definition(lab):
    definition = lab.save(lab.define("train", id="old"))
    path = lab.home / "experiments" / "old.json"
    path.write_text(older := json.dumps(changed(definition, "training.selection", "urgent_first")))
    loaded = lab.load("old")
    assert loaded.definition == definition | {"id": "old-2"} and "older" in loaded.notes[0]
    assert path.read_text() == older


@pytest.mark.parametrize(
    ("mode", "field", "value"),
    [
        ("test", "format", 2),
        ("test", "problem", "chess"),
        ("test", "mode", "tune"),
        ("test", "algorithm", "genius"),
        ("train", "algorithm", "savings"),
        ("test", "sedes", [0]),
        ("test", "seeds", []),
        ("test", "seeds", [1, 1]),
        ("test", "seeds", [-1]),
        ("test", "model", "cvrp20"),
        ("test", "training", {}),
        ("test", "parameters.widht", 1),
        ("test", "parameters.width", 1.5),
        ("test", "parameters.width", True),
        ("test", "conditions.step_limit", -1),
        ("test", "data.test", None),
        ("test", "data.test", "routing-benchmark"),
        ("test", "data.test", {"name": "routing-benchmark"}),
        ("test", "data.test.instances", []),
        ("train", "parameters.learning_rate", float("nan")),
        ("train", "parameters.learning_rate", "0.01"),
        ("train", "parameters.gamma", 1.5),
        ("train", "training.episodes", 0),
        ("train", "training.episodes", 1009),
        ("train", "training.device", "tpu"),
        ("train", "training.device", "cuda:999"),
        ("train", "checkpoint", "cvrp20"),
        ("search", "search.method", "bayes"),
        ("search", "search.ranges", {}),
        ("search", "search.ranges.width", {"low": 5, "high": 1}),
        ("search", "search.ranges.width", {"low": 0, "high": 5, "log": True}),
        ("search", "search.ranges.depth", [1]),
    ],
)
def test_an_invalid_definition_is_refused_by_field_before_anything_is_made(lab, mode, field, value):
    before = lab.contents()
    with pytest.raises(InputError, match=f"^{field}"):
        lab.submit(changed(lab.define(mode, "routing"), field, value))
    assert lab.contents() == before


@pytest.mark.parametrize("model", [None, "bikes", "nowhere.pt", "outputs/../../elsewhere.pt"])
def test_a_test_needs_a_model_of_its_own_problem(lab, model):
    with pytest.raises(InputError, match="^model"):
        lab.validate(lab.define("test", "routing", "ppo", id="x", model=model))


def test_too_much_work_is_refused(lab):
    wide = {"low": 0, "high": 1, "points": 1000}
    with pytest.raises(InputError, match="^search.ranges: .* limit"):
        lab.plan(lab.define("search", "bikes", search={"ranges": {"decay": wide, "weight": wide}}))
    with pytest.raises(InputError, match="run units, and the limit"):
        lab.plan(lab.define("search", seeds=list(range(1000)), search={"ranges": {"x": wide}}))


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
VALUES = st.recursive(
    LEAVES, lambda x: st.lists(x, max_size=2) | st.dictionaries(st.text(max_size=3), x, max_size=2)
)


@settings(max_examples=300)
@given(st.data(), VALUES)
def test_any_value_in_any_field_is_valid_or_refused(shared_lab, data, value):
    definition = shared_lab.define(data.draw(st.sampled_from(MODES)), algorithm="learn")
    definition = changed(definition, data.draw(st.sampled_from(list(names(definition)))), value)
    try:
        valid = shared_lab.validate(shared_lab.parse(json.dumps(definition)))
    except InputError as error:
        assert ": " in str(error)
    else:
        assert shared_lab.parse(shared_lab.text(valid)) == valid


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        (x, "车辆路径问题的第一次实验")
        for x in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gb18030")
    ]
    + [("gbk", "实验"), ("gbk", "作业二"), ("cp1252", "Größe"), ("utf-8", "é"), ("utf-32", "é")]
    + [("ascii", "plain"), ("utf-8-sig", "plain")],
)
def test_a_definition_is_read_however_it_was_saved(lab, encoding, name):
    definition = lab.define("test", name=name)
    text = lab.text(definition).replace("\n", "\r\n").replace("  ", "\t")
    assert lab.parse(text.encode(encoding)) == definition


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1.* empty"),
        ('{"id": "a" // mine\n}', "Remove the comment"),
        ("```json\n{}\n```", "Remove the lines of ```"),
        ('{"model": None}', "true, false and null"),
        ("{'id': 'a'}", 'Use " for quotes'),
        ('{"model": "C:\\Users"}', "In a path, write /"),
        ('{"id"："a"}', "Type '：' again"),
        ('{"format": "1"}', "^format: must be a whole number"),
        ('{\n"id": "a",\n}', "line [23]"),
        ('{"id": "a", "id": "b"}', "id: is given twice"),
        ("[]", "names and values"),
        ("{}", "problem: is missing"),
        ("[" * 100_000, "nested too deeply"),
        (" " * 6_000_000, "limit"),
        (b"\x89PNG\0\xff\xfe", "^definition: it cannot be read as text"),
    ],
    ids=range(15),
)
def test_text_that_is_no_definition_is_refused(lab, text, message):
    with pytest.raises(InputError, match=message):
        lab.parse(text)


@pytest.mark.parametrize(
    "id", ["../x", "..", "a/b", "a\\b", "/x", "C:x", "", "NUL", "x\n", "x" * 99]
)
def test_an_id_cannot_reach_outside_the_home_folder(lab, id):
    outside = lab.home.parent / "x.json"
    outside.write_text("mine")
    before, definition = lab.contents(), lab.define("test")
    for action in [
        lab.load, lab.execution, lab.cancel, lab.resume, lab.delete, lab.monitor, lab.files,
        lab.instances, lab.replay, lab.reproduce,
        lambda id: lab.replay(f"x/{id}"),
        lambda id: lab.delete(f"../{id}"),
        lambda id: lab.submit(definition | {"id": id}),
        lambda id: lab.generate("numbers", id, "train", 1, 500),
    ]:  # fmt: skip
        with pytest.raises(InputError, match="cannot be an id|has no recording"):
            action(id)
    assert lab.contents() == before and outside.read_text() == "mine"


@pytest.mark.parametrize(
    ("first", "second"),
    [("Mine", "mine"), ("ÄRGER", "ärger"), ("\u212b", "\u00c5"), ("\ud55c", "\u1112\u1161\u11ab")],
)
def test_names_that_are_one_file_on_another_system_are_kept_apart(lab, first, second):
    definition = lab.save(lab.define("test", id=first))
    lab.generate("numbers", first, "train", 1, 500)
    before = lab.contents()
    for action in [
        lambda: lab.submit(definition | {"id": second}),
        lambda: lab.generate("numbers", second, "train", 1, 600),
    ]:
        with pytest.raises(InputError, match=f"{second} and {first}, which exists, are one name"):
            action()
    assert lab.contents() == before
    assert lab.with_free_id(definition | {"id": second})["id"] == f"{second}-2"
    assert lab.generate("numbers", first, "train", 1, 600)["version"] == 2


@pytest.mark.parametrize("name", ["con", "Aux.1", "COM²", "mine.", "mine ", "Routing-Train"])
def test_a_name_that_windows_would_change_or_mistake_is_refused(lab, name):
    lab.save(lab.define("test", id="routing-train"))
    with pytest.raises(InputError, match="^id: "):
        lab.save(lab.define("test", id=name))
    with pytest.raises(InputError, match="^name: "):
        lab.generate("routing", name, "train", 1, 500)


def test_a_home_that_has_two_such_names_already_opens_whole(lab):
    lab.generate("numbers", "Mine", "benchmark", 1, 500)
    if (lab.home / "datasets/mine").exists():
        pytest.skip("This file system cannot hold both.")
    lab.generate("numbers", "other", "benchmark", 2, 600)
    (lab.home / "datasets/other").rename(lab.home / "datasets/mine")
    (lab.home / "experiments").mkdir()
    for name in "Mine", "mine":
        definition = lab.define("test", id=name, data={"test": lab.reference(name)})
        lab._store.experiment_file(name).write_text(json.dumps(definition))
    plans = [lab.plan(lab.load(row["id"]).definition) for row in lab.experiments()]
    assert [plan["run_units"] for plan in plans] == [1, 2]
    assert lab.generate("numbers", "mine", "benchmark", 3, 600)["version"] == 2
    assert lab.instances("Mine") == ["0"]


def test_an_argument_of_the_wrong_type_is_refused(lab):
    definition = lab.define("test")
    for call in [
        lambda: Workbench(3),
        lambda: ablate(folder=3),
        lambda: lab.parse(3),
        lambda: lab.text({"id": object()}),
        lambda: lab.validate(None),
        lambda: lab.form(None),
        lambda: lab.slots({}),
        lambda: lab.with_algorithm(3, "guess"),
        lambda: lab.with_algorithm(definition | {"data": 3}, "guess"),
        lambda: lab.with_free_id({"id": 3}),
        lambda: lab.template("numbers", "test", algorithm=3),
        lambda: lab.algorithms([]),
        lambda: lab.add_dataset("numbers", "more", "train", 3),
        lambda: lab.reference("numbers-train", instances=3),
        lambda: lab.compare(executions=3),
        lambda: lab.wait("any", timeout="x"),
        lambda: lab.continue_from(3),
        lambda: lab.replay(None),
    ]:
        with pytest.raises(InputError):
            call()
    assert lab.reference("numbers-train", instances="12")["instances"] == ["12"]


def test_numpys_numbers_and_any_name_of_a_setting_are_taken(lab):
    @dataclass
    class Knobs:
        copy: int = setting(1, least=0.5, most=float("inf"))
        model_config: float = 2
        _side: Literal[1, 2] = 1

    register(Algorithm("routing", "knobs", print, Knobs))
    given = {"copy": np.int64(3), "model_config": np.float32(0.5), "_side": 2.0}
    definition = lab.define("test", "routing", "knobs", parameters=given, seeds=range(2))
    whole = lab.validate(definition | {"name": "\udcff"})
    assert json.dumps(whole["parameters"]) == '{"copy": 3, "model_config": 0.5, "_side": 2}'
    assert (whole["seeds"], whole["name"]) == ([0, 1], "\udcff")
    with pytest.raises(InputError, match="^parameters.copy: must be at least 0.5; got 0"):
        lab.validate(changed(definition, "parameters.copy", 0))
    with pytest.raises(InputError, match="^parameters.cpoy: .* among: copy, model_config, _side"):
        lab.validate(changed(definition, "parameters.cpoy", 0))


def test_the_form_is_made_from_the_settings_dataclass(lab):
    @dataclass
    class Knobs:
        pull: float = setting(1, "How hard", least=0)
        side: Literal["left", "right"] = "left"
        twice: bool = False

    register(Algorithm("routing", "knobs", print, Knobs))
    pull, side, twice = lab.form(lab.template("routing", "test", algorithm="knobs"))["parameters"]
    assert (pull.kind, pull.default, pull.help, pull.least) == ("float", 1, "How hard", 0)
    assert (side.kind, side.choices, twice.kind) == ("str", ("left", "right"), "bool")

    @dataclass
    class Bare:
        depth: int

    for algorithm, message in [
        (Algorithm("routing", "savings", print), "the kit's own"),
        (Algorithm("routing", "bare", print, Bare), "Bare.depth needs a default"),
        (Algorithm("routing", "plain", print, dict), "@dataclass"),
        (Algorithm("routing", "wide", print, Knobs, {"pull": [-1]}), "ranges.pull"),
        (Algorithm("chess", "mine", print), "problem"),
    ]:
        with pytest.raises(InputError, match=message):
            register(algorithm)
