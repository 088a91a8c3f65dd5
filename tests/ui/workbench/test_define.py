"""The Define tab. A test's name begins with the row of the workbench's behaviour that it shows."""

import json
from dataclasses import dataclass, fields
from typing import Literal

import ipywidgets as widgets
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vrp_kit.cvrp.networks import AttentionPolicy
from vrp_kit.ui.workbench.forms import FormRow
from vrp_kit.ui.workbench.typed import as_runs, numbers_of, value_of, values_of
from vrp_kit.workbench import MODES, Algorithm, register, register_routing, registry, setting
from vrp_kit.workbench.registry import algorithm_named


def configuration(user):
    return json.loads(user.panel.define.text.value)


def labels(user, form):
    return [x.description for x in user.all(widgets.ValueWidget, form) if x.description]


def instances(user, slot):
    return user.panel.define.slots.rows[slot].children[1]


def generate(user, name, role, count, seed):
    for label, value in {"new set": name, "role": role, "count": count, "seed": seed}.items():
        user.set(label, str(value), user.panel.define.datasets)
    user.click("Generate")


@pytest.mark.parametrize("problem", ["routing", "bikes", "factory"])
def test_w1_each_mode_has_its_own_form_and_is_valid_as_it_comes(user, problem):
    slots = {"train": ["training", "validation"], "search": ["tuning", "test"], "test": ["test"]}
    user.set("Problem", problem)
    for mode in MODES:
        user.set("Mode", mode)
        assert labels(user, user.panel.define.slots) == slots[mode]
        assert ("Ranges" in user.page, "Episodes between" in user.page) == (
            mode == "search",
            mode == "train",
        )
        user.click("Validate")
        assert f"{problem}-{mode}-quick is valid" in user.page


def test_w2_the_plan_counts_candidates_and_run_units_and_creates_nothing(user, home):
    user.set("Mode", "search")
    user.set("seeds", "0-1")
    instances(user, "tuning").value = "0-4"
    user.click("Plan")
    assert "3 candidates and 38 run units: 30 in tuning, 8 in test" in user.page
    assert not home.exists()


@pytest.mark.parametrize(
    "label, typed, field",
    [
        ("episodes", "many", "training.episodes"),
        ("episodes", "2.5", "training.episodes"),
        ("learning_rate", "0,01", "parameters.learning_rate"),
        ("gamma", "nan", "parameters.gamma"),
        ("seeds", "0-99999999999", "seeds"),
        ("id", "../outside", "id"),
    ],
)
def test_w2_a_wrong_field_is_named_and_marked_and_nothing_is_created(
    user, home, label, typed, field
):
    user.set(label, typed)
    assert f"{field}: " in user.page
    user.click("Run")
    marked = [x for x in user.all(widgets.HBox) if "vrp-wrong" in x._dom_classes]
    assert [row.children[0] for row in marked] == [user.control(label)]
    assert f"{field}: " in user.page and user.control(label).value == typed
    assert user.tab == "Define" and not list(home.parent.iterdir())


def said_at(user, label):
    (row,) = (x for x in user.all(FormRow) if x.children[0] is user.control(label))
    return row.remark.value if "vrp-wrong" in row._dom_classes else ""


def test_each_mistake_is_said_at_its_own_field_until_it_is_mended(user):
    wrong = {"id": "a b", "seeds": "x", "clip": "wide", "gamma": "7", "checkpoint_every": "-1"}
    help = user.panel.define.forms["parameters"].rows["clip"].remark.value
    for label, typed in wrong.items():
        user.set(label, typed)
    said = ["cannot be an id", "whole number", "finite number", "at most 1", "at least 0"]
    for label, words in zip(wrong, said, strict=True):
        assert words in said_at(user, label) and said_at(user, label).count(": ") == 1
    user.set("clip", "0.1")
    assert [label for label in wrong if not said_at(user, label)] == ["clip"]
    assert help in user.markup


@pytest.mark.parametrize(
    "label, typed, words",
    [
        ("width", "33", "must be a multiple of heads"),
        ("episodes", "1001", "must be a multiple of 8"),
        ("training", "routing-benchmark", "never used to train"),
        ("workers", "0", "at least 1"),
    ],
)
def test_a_refusal_to_run_is_said_at_the_field_too(user, label, typed, words):
    user.set(label, typed)
    user.click("Run")
    assert words in said_at(user, label) and user.bench.executions() == []


def test_a_wrong_range_is_said_at_the_range(user):
    user.set("Mode", "search")
    row = user.panel.define.ranges.rows["width"]
    row.children[1].value = "1, many"
    assert "whole number" in row.remark.value


def without(definition, *parts):
    return {name: x for name, x in definition.items() if name not in parts}


def test_quick_and_a_look_at_another_algorithm_keep_the_model_under_test(done, user):
    user.watch(done["train"])
    user.click("Use for test")
    user.set("decode", "sample")
    before = configuration(user)
    user.set("quick", True)
    assert before["model"].startswith("models/") and user.control("quick").value
    assert "routing-train-quick at episode" in user.page
    assert without(configuration(user), "data") == without(before, "data")
    assert instances(user, "test").value == "0-3"
    user.set("quick", False)
    assert configuration(user) == before
    for name in "savings", "ppo":
        user.set("algorithm", name)
    assert user.control("model").value == before["model"]


def test_quick_cannot_shrink_a_training_that_continues(done, user):
    user.watch(done["train"])
    user.pick(user.panel.monitor.files.list, "checkpoint")
    user.click("Continue training")
    assert user.panel.define.quick.disabled
    user.click("Load template")
    assert not user.control("quick").value


@pytest.mark.parametrize("problem", ["routing", "bikes", "factory"])
@pytest.mark.parametrize("mode", MODES)
def test_quick_turns_one_template_into_the_other_and_keeps_the_users_edits(user, problem, mode):
    user.set("Problem", problem)
    user.set("Mode", mode)
    user.set("seeds", "3")
    user.set("name", "mine")
    for quick in False, True:
        user.set("quick", quick)
        template = user.bench.template(problem, mode, quick)
        assert configuration(user) == template | {"seeds": [3], "name": "mine"}


def test_quick_waits_until_a_mistake_is_mended(user):
    user.set("episodes", "many")
    user.set("quick", False)
    assert user.control("quick").value and "whole number" in said_at(user, "episodes")


def test_w3_ranges_are_edited_and_another_algorithm_resets_them(user):
    define = user.panel.define
    user.set("Problem", "bikes")
    user.set("Mode", "search")
    assert [x for _, x in user.control("method").options] == ["grid", "random", "genetic"]
    how, _, low, high, points, _ = define.ranges.rows["decay"].children
    how.value, low.value, high.value, points.value = "from, to (log)", "0.1", "0.4", "5"
    how, values, *_ = define.ranges.rows["weight"].children
    how.value, values.value = "these values", "0，1"
    assert configuration(user)["search"]["ranges"] == {
        "decay": {"low": 0.1, "high": 0.4, "log": True, "points": 5},
        "weight": {"values": [0, 1]},
    }
    user.click("Plan")
    assert "10 candidates" in user.page
    how.value = "fixed"
    user.click("Plan")
    assert "5 candidates" in user.page

    user.set("method", "genetic")
    user.set("algorithm", "ppo")
    search = configuration(user)["search"]
    assert (list(search["ranges"]), search["method"]) == (["learning_rate"], "genetic")
    assert user.control("learning_rate", define.ranges).value == "from, to (log)"
    assert "decay" not in labels(user, define.ranges)


def test_another_algorithm_stays_quick_and_a_saved_experiment_is_not_called_quick(user):
    user.set("Mode", "search")
    user.set("algorithm", "ppo")
    quick, full = (user.bench.template("routing", "train", x)["training"] for x in (True, False))
    assert configuration(user)["training"] == quick != full
    assert instances(user, "validation").value == "0-3"
    user.click("Save")
    user.click("Open")
    assert not user.control("quick").value
    for name in "savings", "ppo":
        user.set("algorithm", name)
    assert configuration(user)["training"] == full


def test_w4_w21_the_factorys_defaults(user):
    user.set("Problem", "factory")
    shown = [user.control(x).value for x in ("algorithm", "graph_batch_size", "input_cache_mb")]
    assert shown == ["ppo", "16", "256"]
    user.set("Mode", "test")
    assert user.control("algorithm").value == "memetic" and "model" not in labels(user, None)
    user.set("algorithm", "ppo")
    assert user.control("model").value == "factory-mixed"


def test_w5_an_older_experiment_shows_in_the_algorithms_order_with_defaults(user, home):
    order = [field.name for field in fields(algorithm_named("routing", "ppo").settings)]
    assert labels(user, user.panel.define.forms["parameters"]) == order
    user.set("clip", "0.1")
    user.set("dynamic_sampling", True)
    user.click("Save")
    path = home / "experiments" / "routing-train-quick.json"
    old = json.loads(path.read_text())
    old["parameters"] = dict(reversed(old["parameters"].items()))
    del old["training"]["dynamic_sampling"]
    path.write_text(json.dumps(old))

    user.set("Problem", "bikes")
    user.click("Open")
    assert labels(user, user.panel.define.forms["parameters"]) == order
    shown = [user.control(x).value for x in ("Problem", "clip", "dynamic_sampling")]
    assert shown == ["routing", "0.1", False]


def test_w6_the_text_and_the_form_follow_each_other(user):
    user.set("episodes", "6,400")
    edited = configuration(user)
    assert edited["training"]["episodes"] == 6400
    edited["parameters"]["epochs"] = 3
    user.panel.define.text.value = json.dumps(edited)
    assert user.control("epochs").value == "3"
    user.panel.define.text.value = json.dumps(user.bench.template("bikes", "test"))
    assert [user.control(x).value for x in ("Problem", "Mode")] == ["bikes", "test"]


def test_w6_broken_text_is_kept_and_never_runs_as_the_form(user, home):
    text = user.panel.define.text
    good = text.value
    text.value = broken = good.replace('"mode": "train",', '"mode": "train"')
    user.click("Run")
    user.beat(6)
    assert "is not JSON" in user.page and text.value == broken and not home.exists()
    user.click("Undo my edit of the text")
    assert text.value == good and not user.can_click("Undo my edit of the text")


def test_w6_saving_runs_nothing_and_changed_content_needs_a_new_id(user):
    user.click("Save")
    user.set("epochs", "2")
    user.click("Save")
    assert "Give a new id" in user.page
    user.click("New id")
    user.click("Save")
    saved = {id: user.bench.load(id).definition for _, id in user.panel.define.saved.options}
    assert {id: x["parameters"]["epochs"] for id, x in saved.items()} == {
        "routing-train-quick": 1,
        "routing-train-quick-2": 2,
    }
    assert user.bench.executions() == []


def test_an_experiment_saved_from_python_can_be_opened(user):
    user.bench.save(user.bench.template("bikes", "test") | {"id": "elsewhere"})
    user.beat(3)
    user.click("Open")
    user.panel.browser.receive(user.sent[-1][0] | {"typing": False})
    assert user.control("id").value == "elsewhere"


def test_w7_nothing_is_sent_to_a_field_that_may_be_being_typed_in(user, stage):
    boxes, sent = user.all(widgets.Text), []
    assert not any(box.continuous_update for box in boxes)
    edited = user.control("clip")
    for box in set(boxes) - {edited}:
        box.send_state = lambda key=None, box=box: sent.extend([box] * bool(key))
    edited.value = "1e-1"
    stage()
    user.beat(6)
    assert sent == [] and user.all(widgets.Text) == boxes
    assert edited.value == "1e-1" and configuration(user)["parameters"]["clip"] == 0.1


@pytest.mark.parametrize("meanwhile", ["nothing", "an edit", "an edit of the text", "typing"])
@pytest.mark.parametrize("load", ["template", "experiment", "data"])
def test_w7_an_edit_during_a_load_wins(user, load, meanwhile):
    generate(user, "mine", "train", 4, 1)
    user.set("training", "mine")
    user.click("Save")
    user.set("epochs", "2")
    generate(user, "mine", "train", 4, 2)
    before, browser = configuration(user), user.panel.browser
    browser.receive({"kind": "hello"})

    if load == "template":
        user.set("Mode", "test")
    else:
        user.click("Open" if load == "experiment" else "Update data references")
    if meanwhile == "an edit":
        user.set("name", "later")
    elif meanwhile == "an edit of the text":
        user.panel.define.text.value = json.dumps(before | {"name": "later"})
    browser.receive(user.sent[-1][0] | {"typing": meanwhile == "typing"})

    if meanwhile == "nothing":
        assert configuration(user) != before
    else:
        assert configuration(user) == before | {"name": "later" * (meanwhile != "typing")}
        assert "nothing was loaded" in user.page and user.control("Mode").value == "train"


def test_w8_a_benchmark_is_refused_for_training(user):
    user.set("training", "routing-benchmark")
    user.click("Run")
    assert "data.training: holds instances of the benchmark" in user.page
    assert user.bench.executions() == []


def test_w9_data_are_generated_apart_and_get_versions(user):
    user.set("options", "size = 7")
    for seed in 1, 2:
        generate(user, "mine", "train", 5, seed)
    (row,) = (x for x in user.table("role") if x["name"] == "mine")
    assert (row["version"], row["count"], row["standard"]) == ("2", "5", "no")
    user.set("training", "mine")
    assert configuration(user)["data"]["training"]["version"] == 2
    stored = json.loads((user.bench.home / "datasets/mine/2.json").read_text())
    assert len(stored["instances"]["0"]["demands"]) == 8
    user.set("options", "seed=3")
    user.click("Generate")
    assert "options: seed=3" in user.page


def test_w10_w19_validation_is_chosen_apart_and_starts_with_ten(user):
    user.set("quick", False)
    assert (instances(user, "validation").value, user.control("validation_repeats").value) == (
        "0-9",
        "3",
    )
    for name, count, shown in ("large", 15, "0-9"), ("small", 3, "0-2"):
        generate(user, name, "validation", count, count)
        user.set("validation", name)
        assert instances(user, "validation").value == shown
    assert user.control("training").value == "routing-train"
    user.set("validation", "(none)")
    user.click("Plan")
    assert "With no validation set" in user.page


def test_w11_w12_w13_stale_data_are_refused_until_updated(user):
    generate(user, "mine", "validation", 6, 1)
    user.set("validation", "mine")
    instances(user, "validation").value = "1, 4-5"
    user.set("epochs", "2")
    user.click("Save")
    old = configuration(user)
    user.click("Update data references")
    assert "current already" in user.page

    generate(user, "mine", "validation", 5, 2)
    for button in "Open", "Validate", "Plan", "Run":
        user.click(button)
        assert "is stale" in user.page
    assert user.bench.executions() == [] and instances(user, "validation").value == "1, 4-5"
    user.click("Update data references")
    assert "Choose the instances again" in user.page

    instances(user, "validation").value = "1, 4"
    user.click("Update data references")
    user.click("Save")
    new = user.bench.load("routing-train-quick-2").definition
    assert (new["data"]["validation"]["version"], new["parameters"]) == (2, old["parameters"])
    assert new["data"]["validation"]["instances"] == ["1", "4"]
    assert user.bench.load("routing-train-quick").definition == old


def test_w14_to_w18_and_w23_the_pipelines_settings_reach_the_definition(user):
    assert [user.control(x).value for x in ("samplers", "validators", "device")] == [
        "4", "2", "auto",
    ]  # fmt: skip
    assert user.control("dynamic_sampling").value is False
    user.set("dynamic_sampling", True)
    wanted = {"samplers": 1, "validators": 3, "device": "cpu", "checkpoint_every": 0}
    for label, value in wanted.items():
        user.set(label, str(value))
    user.click("Save")
    saved = user.bench.load("routing-train-quick").definition["training"]
    assert saved.items() >= (wanted | {"dynamic_sampling": True}).items()


def test_the_form_offers_both_loops_and_shows_the_one_that_will_run(user):
    assert [x for _, x in user.control("loop").options] == ["plain", "pipeline"]
    user.set("loop", "plain")
    user.set("dynamic_sampling", True)
    assert user.control("loop").value == configuration(user)["training"]["loop"] == "pipeline"
    user.set("loop", "plain")
    assert user.control("loop").value == "pipeline" and "While dynamic_sampling is on" in user.page
    user.set("dynamic_sampling", False)
    user.set("loop", "plain")
    user.set("quick", False)
    assert user.bench.validate(configuration(user))["training"]["loop"] == "plain"


def test_where_to_run_is_checked(user):
    for label, typed in ("workers", "0"), ("scheduler", "no address"):
        user.set(label, typed)
        user.click("Run")
        assert user.panel.define.notice.error.startswith(label)
    assert user.bench.executions() == []


def test_own_routing_classes_appear_among_the_choices(user, monkeypatch):
    monkeypatch.setattr(registry, "PROBLEMS", {})
    register_routing("towns", generator="clustered", size=5, networks={"mine": AttentionPolicy})
    user.open("Compare")
    user.open("Define")
    user.set("Problem", "towns")
    user.set("algorithm", "mine")
    user.set("layers", "2")
    definition = user.bench.validate(configuration(user))
    assert definition["data"]["training"]["name"] == "towns-train"
    assert (definition["algorithm"], definition["parameters"]["layers"]) == ("mine", 2)


def test_an_algorithm_registered_later_appears_with_a_form_from_its_dataclass(user):
    @dataclass
    class Knobs:
        pull: float = setting(0.5, "Towards <b>the depot</b>", most=2)
        order: Literal["near", "far"] = "far"
        polish: bool = False

    user.set("Mode", "test")
    register(Algorithm("routing", "mine", lambda *_: [], Knobs))
    user.beat(3)
    user.set("algorithm", "mine")
    assert "Towards <b>the depot</b>" in user.page
    user.set("order", "near")
    user.set("polish", True)
    user.set("pull", "１.５")
    assert configuration(user)["parameters"] == {"pull": 1.5, "order": "near", "polish": True}

    @dataclass
    class Fewer:
        push: int = 1

    register(Algorithm("routing", "mine", lambda *_: [], Fewer))
    user.beat(3)
    assert labels(user, user.panel.define.forms["parameters"]) == ["push"]


@pytest.mark.parametrize(
    "typed, numbers",
    [("0-2, 7", [0, 1, 2, 7]), ("0 - 1 5", [0, 1, 5]), ("１，２、3;", [1, 2, 3]), ("3-1", ["3-1"])],
)
def test_lists_as_people_type_them(typed, numbers):
    assert numbers_of(typed) == numbers
    assert values_of("100,200", "int") == [100, 200] and value_of("100,200", "int") == 100_200


@given(st.lists(st.integers(0, 20)))
def test_a_list_of_numbers_survives_being_shown(numbers):
    assert numbers_of(as_runs(numbers)) == numbers
