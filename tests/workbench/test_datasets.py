from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from vrp_kit import InputError, Instance, factory
from vrp_kit.cvrp.generators import paper, standard_test_set
from vrp_kit.cvrp.rules import generators as with_rules
from vrp_kit.workbench.registry import problem_named
from vrp_kit.workbench.store import plain

ROLES = ["train", "validation", "tuning", "benchmark"]


def stored(lab, name):
    return list(lab._library.current(name).instances.values())


@pytest.mark.parametrize("problem", ["routing", "bikes", "factory"])
def test_the_standard_sets_come_with_the_kit_and_are_disjoint(lab, problem):
    assert {(x["role"], x["standard"]) for x in lab.datasets(problem)} == {(x, True) for x in ROLES}
    sets = [set(map(str, stored(lab, f"{problem}-{role}"))) for role in ROLES]
    assert all(one.isdisjoint(other) for one, other in combinations(sets, 2))
    definition = lab.template(problem, "train")
    assert len(definition["data"]["validation"]["instances"]) == len(sets[1]) == 10
    assert definition["training"]["validation_repeats"] == 3


def test_the_benchmarks_are_those_of_the_rest_of_the_kit_and_validation_is_varied(lab):
    own = {
        "routing": standard_test_set(20, 100),
        "factory": factory.dataset("classroom", "benchmark"),
    }
    for name, instances in own.items():
        expected = plain(list(map(problem_named(name).to_data, instances)))
        assert stored(lab, f"{name}-benchmark") == expected
    assert len({len(x["demands"]) for x in stored(lab, "routing-validation")}) == 10
    assert len({len(x["orders"]) for x in stored(lab, "factory-validation")}) > 5


@pytest.mark.parametrize(
    ("mode", "slot"), [("train", "training"), ("train", "validation"), ("search", "tuning")]
)
def test_a_benchmark_is_never_used_to_train_select_or_tune(lab, mode, slot):
    definition = lab.define(mode, data={slot: lab.reference("numbers-benchmark", slot)})
    with pytest.raises(InputError, match=f"^data.{slot}: .* benchmark"):
        lab.submit(definition)


def test_sets_are_kept_apart_by_content_and_not_by_name(lab):
    with pytest.raises(InputError, match="benchmark set numbers-benchmark"):
        lab.add_dataset("numbers", "innocent", "train", [7, 51])
    with pytest.raises(InputError, match="^data.test: shares instances with data.tuning"):
        lab.validate(lab.define("search", data={"test": lab.reference("numbers-tuning")}))
    with pytest.raises(InputError, match="^data.test: .* a set for bikes"):
        lab.validate(lab.define("test", data={"test": lab.reference("bikes-benchmark")}))


def reordered(instance):
    return instance.subset(list(range(instance.size, 0, -1)))


def rounded(instance):
    return Instance(instance.coords.round(3), instance.demands, 2 * instance.capacity)


def unlabelled(shop):
    return replace(shop, name="", split="", orders=shop.orders[::-1])


TEST_INSTANCES = {
    "another size": ("routing", lambda: standard_test_set(50, 5)),
    "one customer": ("routing", lambda: standard_test_set(1, 1)),
    "a large size": ("routing", lambda: standard_test_set(101, 2)[1:]),
    "past those stored": ("routing", lambda: standard_test_set(20, 102)[-1:]),
    "the very last": ("routing", lambda: standard_test_set(3)[-1:]),
    "reordered": ("routing", lambda: [reordered(standard_test_set(20, 1)[0])]),
    "rounded": ("routing", lambda: [rounded(standard_test_set(10, 1)[0])]),
    "among others": ("routing", lambda: paper(7, 3) + standard_test_set(7, 1)),
    "of the variants": ("routing", lambda: with_rules.standard_test_set("cvrp", 5)[-1:]),
    "a seed": ("bikes", lambda: [499]),
    "the article's seed": ("bikes", lambda: [1234]),
    "a split": ("factory", lambda: factory.dataset("tiny", "benchmark", 1)),
    "unlabelled": ("factory", lambda: [unlabelled(factory.dataset("tiny", "benchmark", 1)[0])]),
    "large": ("factory", lambda: [unlabelled(factory.dataset("large", "benchmark", 1)[0])]),
}


@pytest.mark.parametrize(("problem", "make"), TEST_INSTANCES.values(), ids=TEST_INSTANCES)
def test_what_the_kit_tests_on_is_refused_in_every_other_role(lab, problem, make):
    instances = make()
    for role in ROLES[:-1]:
        with pytest.raises(InputError, match="^role: .* benchmark instances"):
            lab.add_dataset(problem, "innocent", role, instances)
    assert lab.add_dataset(problem, "innocent", "benchmark", instances)["count"] == len(instances)


def test_other_instances_are_not_taken_for_a_benchmark(lab):
    first, second = standard_test_set(20, 2)
    same_depot = Instance([first.coords[0], *second.coords[1:]], first.demands, first.capacity)
    others = [same_depot, *paper(1, 300), *paper(20, 300), *paper(1001)]
    assert lab.add_dataset("routing", "others", "train", others)["count"] == len(others)
    assert lab.add_dataset("bikes", "seeds", "train", range(500, 600))["count"] == 100
    for problem in "routing", "bikes", "factory":
        for role in ROLES[:-1]:
            assert not lab._library.current(f"{problem}-{role}").for_tests_only


def test_a_stored_set_with_test_instances_still_opens_but_is_not_learned_from(lab):
    data = map(problem_named("routing").to_data, [*paper(50, 2), *standard_test_set(50, 1)])
    lab._library.add("routing", "older", "train", list(data))  # as an earlier release allowed
    with pytest.raises(InputError, match="^data.training: holds benchmark instances"):
        lab.plan(lab.define("train", "routing", data={"training": lab.reference("older")}))
    sound = lab.reference("older", instances=[0, 1])
    assert lab.plan(lab.define("train", "routing", data={"training": sound}))["run_units"] == 1


def test_a_set_gets_versions_and_templates_take_the_current_one(lab):
    assert lab.generate("numbers", "numbers-train", "train", 20, 100)["version"] == 1  # the same
    assert lab.generate("numbers", "numbers-train", "train", 30, 100)["version"] == 2
    assert lab.template("numbers", "train")["data"]["training"]["version"] == 2
    with pytest.raises(InputError, match="is a numbers train set"):
        lab.generate("numbers", "numbers-train", "tuning", 3, 500)


@pytest.mark.parametrize(
    ("problem", "options"), [("routing", {"size": 7}), ("bikes", {}), ("factory", {"size": "tiny"})]
)
def test_generated_sets_depend_on_the_seed_alone(lab, problem, options):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        lab.generate(problem, name, "train", 3, seed, **options)
    assert stored(lab, "a") == stored(lab, "b") != stored(lab, "c")
    adapter = problem_named(problem)
    assert plain(adapter.to_data(adapter.from_data(stored(lab, "a")[0]))) == stored(lab, "a")[0]
    with pytest.raises(InputError, match="colour"):
        lab.generate(problem, "d", "train", 3, colour="red")
    with pytest.raises(InputError, match="instance"):
        lab.add_dataset(problem, "d", "train", [np.zeros(3)])


def test_another_validation_set_starts_with_its_first_ten_or_all(lab):
    lab.generate("numbers", "many", "validation", 25, 200)
    assert lab.reference("many", "validation")["instances"] == list("0123456789")
    assert lab.reference("numbers-validation", "validation")["instances"] == ["0"]


def test_stale_references_are_refused_and_updated_under_a_new_id(lab):
    lab.generate("numbers", "many", "validation", 25, 200)
    chosen = lab.reference("many", "validation", [4, 17])
    old = lab.save(lab.define("train", id="a", data={"validation": chosen}))
    with pytest.raises(InputError, match="^id"):  # other instances are another experiment
        lab.save(lab.define("train", id="a", data={"validation": chosen | {"instances": ["4"]}}))

    lab.generate("numbers", "many", "validation", 20, 300)
    assert "stale" in lab.load("a").stale[0]
    for action in lab.validate, lab.plan, lab.submit:
        with pytest.raises(InputError, match="^data.validation: .* stale"):
            action(old)
    assert not lab.executions()

    new = lab.save(lab.update_data(old))
    assert new["id"] == "a-2" and new["parameters"] == old["parameters"]
    assert new["data"]["validation"].items() >= {"version": 2, "instances": ["4", "17"]}.items()
    assert lab.load("a").definition == old

    lab.generate("numbers", "many", "validation", 10, 300)
    with pytest.raises(InputError, match="no instance '17'. Choose the instances again"):
        lab.update_data(old)


def test_data_edited_in_place_are_stale_and_a_damaged_set_hides_no_other(lab):
    definition, path = lab.define("test"), lab.home / "datasets/numbers-benchmark/1.json"
    path.write_text(path.read_text().replace("52", "530"))
    with pytest.raises(InputError, match="stale"):
        lab.validate(definition)
    path.write_text("{")
    errors = {x["name"]: x["error"] for x in lab.datasets("numbers")}
    assert "damaged" in errors.pop("numbers-benchmark") and list(errors.values()) == [None] * 3
