"""What an algorithm knows when it takes over, and which weights a stored run keeps."""

from collections import Counter

import pytest
import torch

from vrp_kit import factory, reposition
from vrp_kit.cvrp.bundled import default_weights
from vrp_kit.cvrp.generators import standard_test_set
from vrp_kit.rl.runtime import weights
from vrp_kit.workbench import Algorithm, register
from vrp_kit.workbench.comparison import read_recording
from vrp_kit.workbench.registry import algorithm_named

SIZES = {"routing": {"size": 12}, "bikes": {}, "factory": {"size": "tiny"}}


def one_run(lab, problem, algorithm):
    lab.generate(problem, "one", "benchmark", 1, **SIZES[problem])
    record = lab.run(lab.define("test", problem, algorithm, data={"test": lab.reference("one")}))
    return lab.runs(execution=record["id"])[0]["id"]


def branched(lab, *arguments):
    return lab.finish(lab.branch(*arguments))["result"]["run"]


def trace_of(lab, run):
    return read_recording(lab._store, run)["trace"]


@pytest.mark.parametrize(
    ("problem", "algorithm", "other"),
    [
        ("bikes", "statistics", "rule"),
        ("routing", "random", "savings"),
        ("routing", "ppo", "sweep"),
        ("factory", "memetic", "dispatch"),
    ],
)
def test_a_branch_to_the_same_algorithm_changes_nothing(quick_lab, problem, algorithm, other):
    lab = quick_lab
    run = one_run(lab, problem, algorithm)
    quarter = lab.replay(run).frames // 4
    same = branched(lab, run, 2 * quarter, algorithm)
    assert trace_of(lab, same) == trace_of(lab, run)
    assert trace_of(lab, branched(lab, same, quarter, algorithm)) == trace_of(lab, run)

    changed = branched(lab, run, quarter, other)
    assert trace_of(lab, changed) != trace_of(lab, run)
    assert trace_of(lab, branched(lab, changed, 2 * quarter, other)) == trace_of(lab, changed)
    assert lab.finish(lab.reproduce(same))["result"]["matched"]


def test_a_bike_policy_that_takes_over_has_seen_every_decision(quick_lab):
    lab, seen = quick_lab, []
    register(Algorithm("bikes", "watcher", lambda *_: lambda decision: seen.append(decision.tick)))
    run = one_run(lab, "bikes", "rule")
    before, after = (trace_of(lab, x)["answers"] for x in (run, branched(lab, run, 50, "watcher")))
    assert seen == [tick for tick, _, _ in after]
    assert [x for x in after if x[2]] == [x for x in before if x[0] <= 50]


def test_an_algorithm_that_does_not_repeat_still_shares_the_past(quick_lab):
    lab, calls = quick_lab, iter(range(10**6))  # Python 3.14 cannot pickle itertools.count

    def fickle(instance, *_):
        trips = [[customer] for customer in range(1, instance.size + 1)]
        return trips[::-1] if next(calls) else trips

    register(Algorithm("routing", "fickle", fickle))
    run = branched(lab, one_run(lab, "routing", "fickle"), 4, "fickle")
    assert trace_of(lab, run)["tour"][:6] == [1, 0, 2, 0, 12, 0]


def test_a_new_test_starts_with_the_weights_that_the_library_would_take(lab):
    model = {problem: lab.template(problem, "test", algorithm="ppo")["model"] for problem in SIZES}
    assert model["factory"] == factory.Ppo().weights
    chosen = Counter(map(default_weights, standard_test_set(20, 100)))
    assert model["routing"] == chosen.most_common(1)[0][0]
    own = reposition.learned_policy(reposition.Bikes()).network.state_dict()
    assert all(
        torch.equal(x, own[name]) for name, x in weights.read(model["bikes"])["state"].items()
    )


@pytest.mark.parametrize(
    ("problem", "released"), [("routing", "cvrp20"), ("bikes", "bikes"), ("factory", "factory")]
)
def test_what_is_stored_keeps_its_weights_when_the_default_changes(
    quick_lab, monkeypatch, tmp_path, problem, released
):
    lab, learner = quick_lab, algorithm_named(problem, "ppo").learner
    monkeypatch.setattr(learner, "bundled", released)
    run = one_run(lab, problem, "ppo")
    (old,) = lab.executions()
    lab._store.write_record(old | {"status": "cancelled"})
    (lab.home / "outputs" / old["id"] / "results.jsonl").unlink()  # so that all is to do again

    untrained = learner.network(algorithm_named(problem, "ppo").settings())
    weights.save(untrained, tmp_path / "new.pt")
    monkeypatch.setattr(learner, "bundled", str(tmp_path / "new.pt"))
    assert trace_of(lab, one_run(lab, problem, "ppo")) != trace_of(lab, run)

    saved = lab.load(old["experiment"]).definition
    assert saved["model"] == released
    again = lab.submit(saved), lab.resume(old["id"]), lab.reproduce(run), lab.branch(run, 3, "ppo")
    for id in again:
        kept = lab.home / lab.finish(id)["model"]
        assert kept.read_bytes() == weights.locate(released).read_bytes()
        assert trace_of(lab, lab.runs(execution=id)[0]["id"]) == trace_of(lab, run)
