"""Searching, comparing, replaying, reproducing and branching."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vrp_kit import InputError
from vrp_kit.workbench import comparison


def test_a_search_chooses_on_the_tuning_set_and_only_then_meets_the_test_set(lab):
    ranges = {"x": [0, 19, 50], "gives_up_above": [20, 1000]}
    id = lab.submit(lab.define("search", search={"ranges": ranges}))
    result = lab.finish(id)["result"]
    assert result["best"]["parameters"] == {"x": 19, "gives_up_above": 1000}
    assert min(x["objective"] for x in result["candidates"]) == 0  # by giving up, which never wins
    assert (result["best"]["objective"], result["test"]["objective"]) == (1, 51 - 19)
    assert [len(lab.visits(f"instance-{number}")) for number in (19, 50)] == [6, 1]
    assert len(lab.watch(id).units) == lab.execution(id)["run_units"]
    (row,) = lab.compare()[0]["rows"]
    assert (row["planned"], row["planned_share"]) == (3, 1)  # tuning runs do not count


def test_a_search_trains_each_candidate_that_learns(lab):
    definition = lab.define("search", algorithm="learn", training={"episodes": 8})
    result = lab.run(definition)["result"]
    tuned = {x["parameters"]["minibatches"]: x["objective"] for x in result["candidates"]}
    assert tuned == {1: 20 - 2, 2: 20 - 2} and result["test"]["objective"] == 51 - 2
    assert len({x["model"] for x in result["candidates"]}) == 2


@pytest.mark.parametrize("method", ["grid", "random", "genetic"])
def test_a_search_accounts_for_every_planned_unit_also_when_resumed(quick_lab, method):
    lab, search = quick_lab, {"method": method, "trials": 6, "ranges": {"x": [0, 19]}}
    definition = lab.define("search", search=search)
    first = lab.run(definition)
    assert len(lab.visits("instance-19")) == 2  # however often each candidate came up

    lab._store.write_record(first | {"status": "cancelled"})
    results = lab.home / "outputs" / first["id"] / "results.jsonl"
    results.write_text(results.read_text().splitlines(keepends=True)[0])
    for record in first, lab.finish(lab.resume(first["id"])):
        statuses = [unit["status"] for unit in lab.watch(record["id"]).units.values()]
        assert statuses == ["completed"] * record["run_units"]
        assert record["run_units"] == lab.plan(definition)["run_units"]
        assert record["result"] == first["result"]


def test_the_tuning_units_of_a_failed_training_are_skipped(quick_lab):
    lab, search = quick_lab, {"method": "random", "trials": 5}
    changes = {"parameters": {"breaks_with": 2}, "training": {"episodes": 4, "loop": "plain"}}
    record = lab.run(lab.define("search", algorithm="learn", search=search, **changes))
    broken = sum(x["parameters"]["minibatches"] == 2 for x in record["result"]["candidates"])
    counts = Counter(unit["status"] for unit in lab.watch(record["id"]).units.values())
    assert (counts["failed"], counts["skipped"]) == (broken, 2 * broken) and broken > 1
    assert counts.total() == record["run_units"]


def test_comparison_keeps_unfinished_runs_apart(lab):
    whole = lab.submit(lab.define("test", parameters={"x": 10}))
    partly = {"x": 50, "gives_up_above": 50, "breaks_on": 52}
    part = lab.submit(lab.define("test", parameters=partly, seeds=[0, 1]))
    lab.finish(whole), lab.finish(part)
    (group,) = lab.compare()
    about = {"dataset": "numbers-benchmark", "objective": "distance", "instances": 3, "common": 1}
    assert group.items() >= about.items() and "seeds" in group["warnings"][0]
    names = "execution covered runs successful unfinished failed objective common_objective"
    assert [[row[name] for name in names.split()] for row in group["rows"]] == [
        [whole, 3, 3, 3, 0, 0, 41, 40],
        [part, 3, 6, 2, 2, 2, 0, 0],
    ]
    assert group["rows"][0]["ci95"] == pytest.approx(4.3027 / 3**0.5, rel=1e-4)
    assert (group["rows"][1]["completion_rate"], group["rows"][1]["ci95"]) == (2 / 6, None)
    assert [row["planned_share"] for row in group["rows"]] == [1, 2 / 6]
    assert lab.compare("numbers-tuning") == [] == lab.compare(None, [whole])[0]["warnings"]

    found = lab.runs("numbers-benchmark", "1", "guess")
    assert [(x["execution"], x["seed"]) for x in found] == [(part, 0), (part, 1), (whole, 0)]
    assert len(lab.runs(execution=whole)) == 3 and not lab.runs(algorithm="learn")


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"data": "other"}, "scenario"),
        ({"instance": "9"}, "scenario"),
        ({"seed": 1}, "seeds"),
        ({"conditions": {"disturbances": False, "step_limit": 0}}, "disturbances"),
        ({"conditions": {"disturbances": True, "step_limit": 50}}, "step limit"),
    ],
)
def test_comparison_warns_of_each_difference(change, warning):
    run = {"data": "d", "instance": "0", "seed": 0}
    run["conditions"] = {"disturbances": True, "step_limit": 0}
    entries = [({"experiment": "a"}, [run]), ({"experiment": "b"}, [run | change])]
    (found,) = comparison.warnings_of(entries)
    assert warning in found


@pytest.fixture(scope="module")
def tested(shared_lab):
    """The file of a test's results, which is then out of the other tests' way."""
    id = shared_lab.run(shared_lab.define("test"), workers=1)["id"]
    record = shared_lab.execution(id)
    shared_lab.delete(id)
    path = shared_lab.home / "outputs" / id / "results.jsonl"
    return record, path, [json.loads(line) for line in path.read_text().splitlines()]


def compared(lab, tested, last):
    record, path, rows = tested
    path.write_text("".join(json.dumps(row) + "\n" for row in [*rows[:2], last]))
    return comparison.compare(lab._store, [record], None)[0]["rows"][0]


@pytest.mark.parametrize(
    "damage",
    [{"objective": "x"}, {"objective": float("nan")}, {"seed": None}, {"instance": 2}]
    + [{"dataset": []}, {"conditions": {"step_limit": []}}, {"status": "odd"}, {"finished": "no"}],
)
def test_a_result_with_a_damaged_value_is_named_and_left_out(shared_lab, tested, damage):
    assert compared(shared_lab, tested, tested[2][2])["objective"] == 51
    with pytest.warns(UserWarning, match="Line 3 of .*results.jsonl is damaged"):
        row = compared(shared_lab, tested, tested[2][2] | damage)
    assert (row["runs"], row["objective"]) == (2, 50.5)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=200)
@given(
    st.data(),
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=2)
    | st.lists(st.none(), max_size=1) | st.dictionaries(st.text(max_size=1), st.lists(st.none())),
    st.booleans(),
)  # fmt: skip
def test_no_value_in_a_result_breaks_the_comparison(shared_lab, tested, data, value, removed):
    last = dict(tested[2][2])
    name = data.draw(st.sampled_from(list(last)))
    last[name] = value
    if removed:
        del last[name]
    assert compared(shared_lab, tested, last)["runs"] in (2, 3)


@pytest.fixture(scope="module")
def recorded(shared_lab):
    shared_lab.generate("routing", "own", "benchmark", 1, size=12)
    data = {"test": shared_lab.reference("own")}
    shared_lab.run(shared_lab.define("test", "routing", "ppo", data=data))
    return shared_lab.runs()[0]


def test_a_reproduction_says_whether_it_matched(shared_lab, recorded):
    lab = shared_lab
    assert lab.finish(lab.reproduce(recorded["id"]))["result"]["matched"]
    path = lab.home / "outputs" / f"{recorded['id'].replace('/', '/runs/')}.json"
    original = path.read_text()
    stored = json.loads(original)
    stored["run"]["objective"] += 1
    path.write_text(json.dumps(stored))
    result = lab.finish(lab.reproduce(recorded["id"]))["result"]
    path.write_text(original)
    assert not result["matched"] and result["differences"][0].startswith("objective was")
    assert len(lab.compare()[0]["rows"]) == 1  # reproductions are not counted as tests


def test_a_branch_shares_the_past_and_goes_on_with_another_algorithm(shared_lab, recorded):
    lab = shared_lab
    result = lab.finish(lab.branch(recorded["id"], 3, "random"))["result"]
    before, after = lab.replay(recorded["id"]), lab.replay(result["run"])
    assert after.events[:4] == before.events[:4] and after.events != before.events
    assert after.run["algorithm"] == "random" and result["objective"] > recorded["objective"]
    assert after.draw(3).get_title() == before.draw(3).get_title()
    with pytest.raises(InputError, match="frame"):
        lab.branch(recorded["id"], before.frames, "random")
    with pytest.raises(InputError, match="^parameters.depth"):
        lab.branch(recorded["id"], 3, "savings", {"depth": 1})


def test_missing_data_models_and_algorithms_are_named(shared_lab, recorded):
    lab, count = shared_lab, len(shared_lab.executions())
    with pytest.raises(InputError, match="'genius' is missing"):
        lab.branch(recorded["id"], 1, "genius")
    for folder in "datasets", "models":
        (lab.home / folder).rename(lab.home / f"{folder}-away")
    try:
        for action in lab.reproduce, lambda run: lab.branch(run, 1, "ppo"):
            with pytest.raises(InputError, match="own, version 1, is missing.* models/.* missing"):
                action(recorded["id"])
        assert lab.replay(recorded["id"]).frames > 12 and len(lab.executions()) == count
    finally:
        for folder in "datasets", "models":
            (lab.home / f"{folder}-away").rename(lab.home / folder)
