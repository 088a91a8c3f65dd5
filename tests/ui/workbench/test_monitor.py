"""The Monitor tab."""

import json
import re

import ipywidgets as widgets
import numpy as np
import pytest

from vrp_kit.ui.workbench.charts import MOST_POINTS, extremes, short
from vrp_kit.ui.workbench.markup import figure
from vrp_kit.workbench import METRICS, VALIDATION_METRICS, Algorithm, Workbench, register, tick

MARKUP = '<img src=x onerror="alert(1)"> $x$ &amp; 实验'


def points(user, title):
    (card,) = (x for x in user.markup.split('class="vrp-card"') if f"<b>{title}</b>" in x)
    line = re.search(r'points="([^"]*)"', card)
    return [tuple(map(float, x.split(","))) for x in line[1].split()] if line else []


def messages(user):
    return [row["Message"] for row in user.table("Message")]


def test_an_empty_home_says_where_to_begin(user):
    for tab, words in [
        ("Monitor", "Nothing has run yet"),
        ("Compare", "No test has a result yet"),
        ("Replay", "Only test runs are recorded"),
    ]:
        user.open(tab)
        user.beat(3)
        assert words in user.page and not user.all(widgets.Button)


def test_w2_w22_run_attach_from_a_new_panel_cancel_and_resume(user, new_user, tmp_path):
    go = tmp_path / "go"

    def patient(instance, settings, seed):
        import time

        while not go.exists():
            tick()
            time.sleep(0.02)
        return [[customer] for customer in range(1, instance.size + 1)]

    register(Algorithm("routing", "patient", patient))
    user.set("Mode", "test")
    user.set("algorithm", "patient")
    user.set("workers", "1")
    user.double_click("Run")
    assert user.tab == "Monitor" and not user.can_click("Delete record")

    later = new_user()
    assert later.tab == "Monitor"
    later.until("1 running")
    later.click("Cancel")
    later.until("The execution is cancelled")
    later.bench.wait(later.panel.monitor.list.value, 600)
    later.beat()
    go.touch()
    later.double_click("Resume")
    later.until("4 of 4 runs did all the work")
    assert [x.split()[0] for x, _ in later.panel.monitor.list.options] == ["completed", "cancelled"]


def test_w20_w27_w29_status_progress_and_files(done, user):
    user.watch(done["train"])
    result = user.bench.execution(done["train"])["result"]["units"]["train-0"]
    for words in [
        "2 of 2 run units completed",
        f"validation return of {figure(result['best']['return'])}",
        "Episodes 48 of 48",
        f"device cpu. {result['steps']:,} steps trained, 0 dropped",
        "Sampling 2 of 2",
        "Update 3, epoch 1 of 1, minibatch 1 of 1. Optimiser steps: 3. Seconds: advantages",
        "Validation 4 of 4",
    ]:
        assert words in user.page
    kinds = {label[:17].strip() for label, _ in user.panel.monitor.files.list.options}
    assert kinds == {"best model", "best checkpoint", "checkpoint", "report"}
    user.open("Run units")
    assert [(x["Run unit"], x["Status"]) for x in user.table("Stage")] == [
        ("train-0", "completed"),
        ("train-1", "completed"),
    ]


@pytest.mark.parametrize(
    "loop, words",
    [
        ({"loop": "plain"}, "The plain loop"),
        ({"loop": "pipeline"}, "The pipeline"),
        ({}, "The pipeline"),
    ],
)
def test_a_training_says_which_loop_it_runs_in(stage, user, loop, words):
    state = {"phase": "sampling", "device": "cpu", "target": 100, "episodes": 1, "steps": 1}
    stage().emit("state", "", state | {"dropped_steps": 0} | loop)
    user.open("Monitor")
    assert f"1 step trained, 0 dropped. {words}" in user.page


def test_w24_w27_the_phase_and_dropped_steps_of_a_running_training(stage, user):
    state = {"phase": "sampling and training", "device": "cuda:0", "target": 100}
    stage().emit("state", "", state | {"episodes": 8, "steps": 1500, "dropped_steps": 70})
    user.open("Monitor")
    assert "Sampling and training; device cuda:0. 1,500 steps trained, 70 dropped" in user.page


def test_w27_a_search_shows_its_candidates_and_its_choice(done, user):
    user.watch(done["search"])
    result = user.bench.execution(done["search"])["result"]
    assert f"best candidate has width = {result['best']['parameters']['width']}" in user.page
    user.open("Candidates")
    shown = [row["Objective on the tuning set"] for row in user.table("Candidate")]
    assert shown == [figure(each["objective"]) for each in result["candidates"]]


def test_w28_every_metric_of_the_chosen_unit_with_how_to_read_it(done, user):
    user.watch(done["train"])
    user.open("Updates")
    monitor = user.bench.monitor(done["train"])
    monitor.refresh()
    for title, about in (METRICS | VALIDATION_METRICS).values():
        assert title in user.page and about in user.page
    for unit in "train-0", "train-1":
        user.set("Run unit", unit)
        returns = [row["mean_return"] for row in monitor.updates[unit]]
        heights = [-y for _, y in points(user, "Mean return")]
        assert np.corrcoef(heights, returns)[0, 1] == pytest.approx(1, abs=1e-3)
        assert [row["Mean return"] for row in user.table("Entropy")] == [
            *map(figure, reversed(returns))
        ]
        assert len(points(user, "Validation return")) == len(monitor.validations[unit])


def test_w28_the_first_point_follows_the_first_update_and_the_unrecorded_is_blank(stage, user):
    run = stage()
    run.emit("sampling", "", {"round": 1, "done": 0, "total": 4, "steps": 0})
    user.open("Monitor")
    assert points(user, "Total loss") == []
    run.update(1, loss=0.5, kl=float("nan"))
    user.beat()
    user.open("Updates")
    assert (len(points(user, "Total loss")), points(user, "Approximate KL")) == (1, [])
    assert [(x["Total loss"], x["Entropy"]) for x in user.table("Entropy")] == [("0.5", "")]


def test_w28_a_long_curve_is_thinned_and_keeps_its_spikes():
    values = np.random.default_rng(0).random(100_000)
    values[[777, 54_321]] = 9, -9
    kept = extremes(values)
    assert len(kept) <= MOST_POINTS + 2 and {0, 777, 54_321, 99_999} <= set(kept)


def test_w28_an_axis_label_fits_with_its_sign():
    values = -7.138, -0.02454, -0.000609, 2.77e-9, -12_345.6, -1_234_567.0
    assert list(map(short, values)) == [
        "-7.138",
        "-0.0245",
        "-6.1e-4",
        "2.8e-9",
        "-12,346",
        "-1.2e6",
    ]


def test_w30_rounds(done, user):
    user.watch(done["train"])
    user.open("Rounds")
    last, third, _, first = user.table("Policy version")
    columns = "Episodes sampled", "Episodes trained", "Policy version", "Kept", "Steps dropped"
    assert [first[x] for x in columns] == ["1–16", "", "0", "16", "0"]
    assert [third[x] for x in columns] == ["33–48", "17–32", "1", "16", "0"]
    assert [last[x] for x in columns] == ["", "33–48", "", "0", "0"]
    ends = {x: float(third[f"{x.title()} done after (s)"]) for x in ("sampling", "training")}
    assert ends[third["Who waited"]] == min(ends.values()) and first["Who waited"] == ""
    assert float(third["Waited (s)"]) == pytest.approx(np.ptp([*ends.values()]), abs=0.02)


def test_w31_the_log_pages_back_stands_still_and_filters_only_itself(stage, user):
    run = stage()
    run.emit("message", "bad", level="error")
    run.emit("message", "odd", level="warning")
    for number in range(1, 251):
        run.update(number, loss=1 / number)
    run.emit("message", "step", level="debug")
    user.open("Monitor")
    assert messages(user) == [f"Update {n}." for n in range(250, 50, -1)]

    user.click("Earlier")
    earlier = messages(user)
    assert earlier == [*(f"Update {n}." for n in range(50, 0, -1)), "odd", "bad"]
    run.update(251, loss=0)
    user.beat()
    assert messages(user) == earlier and not user.can_click("Earlier")
    user.click("Back to latest")
    assert messages(user)[0] == "Update 251."

    for level, newest in ("debug", ["Update 251.", "step"]), ("warning", ["odd", "bad"]):
        user.set("Show", level)
        assert messages(user)[:2] == newest
    user.set("Show", "error")
    assert messages(user) == ["bad"] and len(points(user, "Total loss")) == 251
    user.open("Updates")
    while user.can_click("Next"):
        user.click("Next")
    assert user.table("Entropy")[-1]["Update"] == "1"


def test_w32_history_is_read_once_and_then_only_what_is_new(stage, user):
    runs = stage(), stage()
    for number in range(1, 30):
        for run in runs:
            run.update(number, loss=1)
            user.watch(run.id)
            user.beat(3)
            assert len(points(user, "Total loss")) == number
    for run in runs:
        user.watch(run.id)
        size = (run.outputs / "events.jsonl").stat().st_size
        assert user.panel.monitor.monitor.bytes_read == size
        assert user.panel.monitor.monitor is user.panel.monitor.monitor_of(run.id)
    assert user.panel.monitor.monitor_of.cache_info().misses == 2


def test_w32_polling_pauses_behind_another_tab_and_new_executions_appear(stage, user):
    run = stage()
    user.open("Monitor")
    user.open("Define")
    run.update(1, loss=1)
    user.beat(6)
    assert user.panel.monitor.monitor.count == 0
    user.open("Monitor")
    assert messages(user) == ["Update 1."]
    stage()
    user.beat(3)
    assert len(user.panel.monitor.list.options) == 2 and user.panel.monitor.list.value == run.id


def test_w32_the_checkpoint_list_never_blanks_and_keeps_the_choice(stage, user):
    run, menu, seen = stage(), user.panel.monitor.files.list, []
    (run.outputs / "train-0").mkdir()
    for episodes in 8, 16, 24:
        (run.outputs / "train-0" / f"checkpoint-e{episodes}-s100.pt").touch()
        user.open("Monitor")
        user.beat()
        if episodes == 16:
            assert "16 episodes" in menu.label
            user.pick(menu, "8 episodes")
            menu.observe(lambda change: seen.append(len(change.new)), "options")
    assert seen == [3] and "8 episodes" in menu.label


def test_w33_deleting_asks_first_waits_for_the_process_and_can_be_undone(stage, user, home):
    run = stage()
    run.update(1)
    user.open("Monitor")
    run.become("cancelled", alive=True)
    user.beat()
    assert not user.can_click("Delete record")
    run.become("cancelled")
    user.beat()
    user.click("Delete record")
    user.click("Keep it")
    assert len(user.bench.executions()) == 1 and not user.can_click("Yes, delete")

    user.click("Delete record")
    user.click("Yes, delete")
    assert "Nothing has run yet" in user.page and (run.outputs / "events.jsonl").exists()
    name = f"{run.id}.json"
    (home / "trash/execution_records" / name).rename(home / "execution_state" / name)
    user.beat(3)
    assert messages(user) == ["Update 1."]


def test_w33_the_question_does_not_carry_over_to_another_record(stage, user):
    first, second = stage("failed"), stage("failed")
    user.watch(first.id)
    user.click("Delete record")
    user.watch(second.id)
    assert not user.can_click("Yes, delete")
    user.click("Delete record")
    user.double_click("Yes, delete")
    assert [record["id"] for record in user.bench.executions()] == [first.id]


def test_w25_w26_download_and_continue_from_a_failed_run_after_a_restart(done, home, new_user):
    path = home / "execution_state" / f"{done['train']}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"status": "running"}))
    user = new_user()
    user.watch(done["train"])
    assert "Its process ended before the work did" in user.page and user.can_click("Resume")
    assert not user.can_click("Continue training")  # a model has no optimiser

    menu = user.panel.monitor.files.list
    user.pick(menu, "checkpoint       train-1     32 episodes")
    user.click("Download")
    message, (content,) = user.sent[-1]
    assert menu.value.endswith(message["name"]) and content == (home / menu.value).read_bytes()

    user.click("Continue training")
    assert user.tab == "Define" and "32 trained episodes" in user.page
    assert [user.control(x).value for x in ("seeds", "samplers")] == ["1", "2"]
    assert (home / user.control("checkpoint").value).read_bytes() == content
    user.set("episodes", "32")
    user.click("Validate")
    assert "32 are trained already" in user.page
    user.set("episodes", "64")
    user.click("Validate")
    assert "routing-train-quick-2 is valid" in user.page


def test_w26_an_older_selection_goal_gets_a_new_definition(user, home):
    user.click("Save")
    path = home / "experiments" / "routing-train-quick.json"
    path.write_text(path.read_text().replace("validation_return", "urgent_first"))
    user.click("Open")
    assert "older selection goal" in user.page
    assert user.control("id").value == "routing-train-quick-2"


@pytest.mark.parametrize("kind", ["best model", "best checkpoint"])
def test_w34_use_for_test_defines_a_test_of_a_copy(done, user, home, kind):
    user.watch(done["train"])
    user.pick(menu := user.panel.monitor.files.list, kind)
    user.click("Use for test")
    assert [user.control(x).value for x in ("Mode", "test")] == ["test", "routing-benchmark"]
    copy, original = home / user.control("model").value, home / menu.value
    assert copy != original and copy.read_bytes() == original.read_bytes()
    user.click("Validate")
    assert "is valid" in user.page


def test_a_damaged_record_hides_no_other_and_can_be_deleted(stage, user, home):
    sound = stage("completed")
    (home / "execution_state" / "broken.json").write_text("{")
    user.watch("broken")
    user.beat(3)
    assert "is damaged" in user.page and not user.can_click("Resume")
    user.click("Delete record")
    user.click("Yes, delete")
    assert [id for _, id in user.panel.monitor.list.options] == [sound.id]


def test_a_deleted_file_is_reported_not_raised(done, user, home):
    user.watch(done["train"])
    (home / user.panel.monitor.files.list.value).unlink()
    user.click("Download")
    assert "model.pt" in user.panel.monitor.files.notice.error


def test_names_and_log_lines_stay_text(stage, user):
    run = stage("failed", name=MARKUP, experiment=MARKUP, error=MARKUP)
    state = {"phase": MARKUP, "device": MARKUP, "episodes": 1, "steps": 1, "dropped_steps": 0}
    run.emit("state", MARKUP, state | {"target": 2}, unit=MARKUP)
    run.emit("unit", MARKUP, {"status": "failed", "error": MARKUP}, "error", MARKUP)
    user.open("Monitor")
    assert messages(user) == [MARKUP, MARKUP]
    for table in "Log", "Run units":
        user.open(table)
        assert "<img" not in user.markup and user.page.count(MARKUP) >= 5
    assert not user.all(widgets.Label | widgets.HTMLMath)  # these would typeset $x$


def test_a_panel_takes_a_workbench_and_leaves_no_values_in_a_notebook(user, home):
    panel = type(user.panel)(Workbench(home))
    assert panel.bench.home == home.resolve()
    assert "run the cells" in repr(panel) and "routing" not in repr(panel)
