"""The Compare and Replay tabs."""

import json
import re
import shutil
from statistics import fmean

import ipywidgets as widgets
import pytest

from vrp_kit.ui.workbench.markup import figure, percent


def listed(user):
    return [id for _, id in user.panel.replay.list.options]


def test_w35_results_by_data_set_with_unfinished_runs_apart_and_warnings(done, user):
    user.open("Compare")
    names = [name for name, _ in user.control("Data set").options]
    assert names == ["bikes-benchmark", "factory-benchmark", "routing-benchmark"]
    user.set("Data set", "routing-benchmark")
    whole, cut = user.table("Mean length")
    mean = fmean(run["objective"] for run in user.bench.runs(execution=done["search"]))
    columns = "Instances covered", "Runs", "Completion rate", "Mean length"
    assert [whole[x] for x in columns] == ["4 of 100", "4 successful", "100%", figure(mean)]
    share = percent(fmean(run["completed"] for run in user.bench.runs(execution=done["cut"])))
    assert [cut[x] for x in columns[1:]] == [f"0 successful\n4 unfinished ({share} done)", "0%", ""]
    assert "differ in seeds" in user.page and "differ in step limit" in user.page
    assert user.markup.count("<circle") == 1  # what never finished has no mean to draw

    user.panel.compare.chosen.value = [done["search"]]
    assert len(user.table("Mean length")) == 1 and "differ" not in user.page
    user.click("Compare all")
    assert len(user.table("Mean length")) == 2
    user.set("Data set", "factory-benchmark")
    assert [row["Algorithm"] for row in user.table("Mean makespan")] == ["dispatch\nrule = best"]


def chart(user):
    return re.findall(r'<g class="name"><text[^>]*>(.*?)<', user.markup)


def test_two_settings_of_one_algorithm_are_told_apart(done, user):
    bench = user.bench
    models = [x["path"] for x in bench.files(done["train"]) if x["kind"] == "model"]
    best = bench.execution(done["search"])["result"]["best"]["parameters"]["width"]
    tests = [*map(bench.use_for_test, models), bench.template("routing", "test", algorithm="ppo")]
    tests.append(bench.template("routing", "test") | {"parameters": {"width": 1}})
    for test in tests:
        test["data"]["test"]["instances"] = ["0"]
    for id in [bench.submit(bench.with_free_id(test), workers=1) for test in tests]:
        bench.wait(id, 600)
    user.open("Compare")
    user.set("Data set", "routing-benchmark")

    settings = [x["Algorithm"].removesuffix("\nstep_limit = 0") for x in user.table("Algorithm")]
    assert {"savings\nwidth = 1", f"savings\nwidth = {best}", "nearest\nstep_limit = 5"} < set(
        settings
    )
    assert f"ppo\ndecode = greedy\nmodel = {tests[2]['model']}" in settings
    assert len(set(settings)) == 6 and sum("quick at episode" in x for x in settings) == 2
    assert {"savings: width = 1", f"ppo: model = {tests[2]['model']}"} < set(chart(user))
    assert len(set(chart(user))) == 5

    user.open("Replay")
    for test, shown in (tests[0], tests[0]["model"]), (tests[2], tests[2]["model"]):
        (run,) = (x for x in bench.runs(algorithm="ppo") if x["experiment"] == test["id"])
        user.panel.replay.list.value = run["id"]
        assert (user.control("algorithm").value, user.control("model").value) == ("ppo", shown)


def test_a_cancelled_test_shows_its_share_of_the_planned_runs(done, user, home):
    path = home / "execution_state" / f"{done['bikes']}.json"
    cancelled = {"status": "cancelled", "run_units": 100, "result": None}
    path.write_text(json.dumps(json.loads(path.read_text()) | cancelled))
    user.open("Compare")
    user.set("Data set", "bikes-benchmark")
    (row,) = user.table("Mean shortage")
    assert (row["Completion rate"], row["Of planned runs"]) == ("100%", "4.0% of 100")
    assert "(cancelled), 4.0% of 100 runs</text>" in user.markup


def test_compare_follows_the_newest_test_until_a_data_set_is_chosen(done, user, home):
    def arrives(name, id):
        shutil.copytree(home / "outputs" / done[name], home / "outputs" / id)
        records = home / "execution_state"
        shutil.copy(records / f"{done[name]}.json", records / f"{id}.json")
        user.beat(3)
        return user.control("Data set").value

    user.open("Compare")
    assert arrives("bikes", "9-first") == "bikes-benchmark"
    assert arrives("cut", "9-second") == "routing-benchmark"
    assert f"({done['cut']})" in user.page and "(9-second)" in user.page  # one experiment, twice
    user.set("Data set", "factory-benchmark")
    assert arrives("bikes", "9-third") == "factory-benchmark"


def test_a_rate_is_never_rounded_to_all_or_nothing():
    assert list(map(percent, [0, 1e-5, 0.99999, 1])) == ["0%", "0.1%", "99.9%", "100%"]


def test_names_stay_text_in_the_table_the_chart_and_the_warnings(done, user, home):
    path, name = home / "execution_state" / f"{done['search']}.json", "<img src=x> 实验"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"name": name, "experiment": name}))
    user.open("Compare")
    user.set("Data set", "routing-benchmark")
    assert "<img" not in user.markup and user.page.count(name) >= 4


def test_w36_a_run_is_found_by_data_set_instance_and_algorithm(done, user):
    user.open("Replay")
    assert len(listed(user)) == 13
    user.set("Data set", "routing-benchmark")
    user.set("Instance", "2")
    assert len(listed(user)) == 2
    user.set("Algorithm", "nearest")
    assert listed(user) == [f"{done['cut']}/test-i2-s1"] == [user.panel.replay.run["id"]]
    user.set("Algorithm", "rule")
    assert "No run fits" in user.page and not user.can_click("Reproduce")


@pytest.mark.parametrize("name", ["search", "bikes", "factory"])
def test_w36_from_its_execution_with_events_and_scene(done, user, name):
    user.watch(done[name])
    user.click("Replay its runs")
    assert user.tab == "Replay" and {id.split("/")[0] for id in listed(user)} == {done[name]}
    replay, (picture,) = user.bench.replay(listed(user)[0]), user.all(widgets.Image)
    at_the_end, middle = picture.value, replay.frames // 2
    user.set("frame", middle)
    assert picture.value != at_the_end and bytes(picture.value).startswith(b"\x89PNG")
    past = [event["message"] for event in replay.events if event["frame"] <= middle]
    assert [row["Event"] for row in user.table("Frame")] == past[::-1][:10]

    (play,) = user.all(widgets.Play)
    play.playing = True
    user.open("Monitor")
    assert not play.playing


def test_a_failed_run_shows_why_until_another_is_chosen(done, user, home):
    path = home / "outputs" / done["cut"] / "results.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    failure = {"status": "failed", "error": "KeyError: <b>"}
    path.write_text("".join(json.dumps(row | failure) + "\n" for row in rows))
    for name in "cut", "search":
        user.watch(done[name])
        user.click("Replay its runs")
        assert ("KeyError: <b>" in user.page) == (name == "cut") != user.can_click("Reproduce")


def test_looking_through_runs_leaves_no_widgets_behind(done, user):
    user.watch(done["cut"])
    user.click("Replay its runs")
    before = len(widgets.widget._instances)
    for id in listed(user):
        user.panel.replay.list.value = id
    assert len(widgets.widget._instances) == before


@pytest.mark.parametrize("changed", [False, True])
def test_w37_reproduction_says_whether_it_matched(done, user, home, changed):
    if changed:
        path = home / "outputs" / done["search"] / "runs" / "test-i0-s0.json"
        stored = json.loads(path.read_text())
        stored["run"]["objective"] = 1.25
        path.write_text(json.dumps(stored))
    user.watch(done["search"])
    user.click("Replay its runs")
    user.double_click("Reproduce")
    if changed:
        user.pick(user.panel.replay.list, "instance 1")
    user.until(
        "not the run on show: It did not match. objective was 1.25" if changed else "It matched"
    )
    assert len(user.bench.executions()) == len(done) + 1


def test_w38_a_branch_goes_on_from_the_frame_with_another_algorithm(done, user):
    user.watch(done["search"])
    user.click("Replay its runs")
    original = user.bench.replay(listed(user)[0])
    user.set("frame", 4)
    user.set("algorithm", "sweep")
    user.set("width", "3")
    user.click("Branch from frame 4")
    user.until(f"The original: {figure(original.run['objective'])}")
    branch = user.bench.replay(user.panel.replay.list.value)
    assert (branch.run["stage"], branch.run["algorithm"]) == ("branch", "sweep")
    assert branch.events[:5] == original.events[:5]
    assert user.bench.execution(branch.run["execution"])["definition"]["parameters"] == {"width": 3}
    assert "sweep, with width = 3, from frame 4 of" in user.page
    assert listed(user) == [branch.run["id"], f"{done['cut']}/test-i0-s1", original.run["id"]]


def test_a_branch_starts_from_the_settings_of_the_run_on_show(done, user, home):
    path = home / "outputs" / done["search"] / "runs" / "test-i1-s0.json"
    stored = json.loads(path.read_text())
    best = stored["definition"]["parameters"]["width"]
    stored["definition"]["parameters"]["width"] = 7
    path.write_text(json.dumps(stored))

    def form():
        return user.control("algorithm").value, user.control("width").value

    user.watch(done["search"])
    user.click("Replay its runs")
    assert form() == ("savings", str(best))
    user.pick(user.panel.replay.list, "instance 1")
    assert form() == ("savings", "7") and "savings, with width = 7" in user.page
    user.set("algorithm", "sweep")
    user.panel.replay.refresh()
    assert form() == ("sweep", "0")
    user.set("algorithm", "savings")
    assert form() == ("savings", "7")


def test_w38_what_is_missing_is_named(done, user, home):
    path = home / "outputs" / done["search"] / "runs" / "test-i0-s0.json"
    path.write_text(path.read_text().replace("routing-benchmark", "gone").replace("savings", "own"))
    user.watch(done["search"])
    user.click("Replay its runs")
    user.click("Reproduce")
    assert "data set gone" in user.page and "'own' is missing" in user.page
    user.set("frame", 1)
    user.set("algorithm", "ppo")
    user.set("model", "models/lost.pt")
    user.click("Branch from frame 1")
    assert "models/lost.pt is missing" in user.page and len(user.bench.executions()) == len(done)


def test_w39_a_training_has_nothing_to_replay(done, user):
    user.watch(done["train"])
    assert not user.can_click("Replay its runs") and user.can_click("Use for test")
    user.open("Replay")
    assert done["train"] not in [id for _, id in user.control("Execution").options]
