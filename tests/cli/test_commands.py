import pytest

import vrp_kit as vk
from vrp_kit.cvrp import generators


def test_validate(command):
    rows = command("validate", "--sizes", 20, "--count", 3)
    assert {row["method"] for row in rows} == {"random", "nearest", "savings", "policy", "pyvrp"}
    assert all(row["feasible"] == 1 and row["size"] == 20 and row["mean"] > 3 for row in rows)


def test_train_gives_weights_and_resumes_with_its_own_settings(command, refusal, tmp_path):
    out = tmp_path / "训练 一"
    first = command(
        "train", "--size", 5, "--steps", 2, "--seed", 3, "--preset", "nazari", "--out", out
    )
    assert vk.solve(generators.paper(5)[0], "nazari", weights=first["weights"]).routes
    assert command("train", "--out", out, "--resume", "--steps", 4)["steps"] == 4
    assert command("train", "--out", out, "--resume")["steps"] == 4
    assert "already holds a run" in refusal("train", "--out", out)
    assert "sizes=[5]" in refusal("train", "--out", out, "--resume", "--size", 6)


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--resume"], "nothing to resume"), (["--size", 0], "size"), (["--seconds", -1], "seconds")],
)
def test_train_refuses_mistakes(refusal, tmp_path, flags, message):
    assert message in refusal("train", "--out", tmp_path, *flags)


def test_copying_the_notebooks_keeps_a_students_work(command, tmp_path):
    (mine := tmp_path / "00_quickstart.ipynb").write_text("my answers")
    assert str(tmp_path / "04_ppo.ipynb") in command("notebooks", tmp_path)["files"]
    assert mine.read_text() == "my answers"


def test_train_prints_a_full_path_and_solve_takes_the_folder(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = command("train", "--size", 5, "--steps", 1, "--out", "run")["weights"]
    assert printed == str(tmp_path.resolve() / "run" / "weights.pt")
    assert "(run, augment)" in vk.solve(generators.paper(5)[0], weights="run").method


def test_train_for_a_capacity(command, refusal, tmp_path):
    def train(name, *flags):
        return command("train", "--size", 12, "--steps", 1, "--out", tmp_path / name, *flags)

    small, usual = train("small", "--capacity", 9), train("usual")
    assert small["validation_length"] > 1.3 * usual["validation_length"]
    resumed = command("train", "--out", tmp_path / "small", "--resume", "--steps", 2)
    assert resumed["validation_length"] > 1.3 * usual["validation_length"]
    for name in "small", "usual":
        flags = "--out", tmp_path / name, "--resume", "--capacity", 15
        assert "not 15.0" in refusal("train", *flags)
    flags = "--out", tmp_path / "new", "--capacity"
    assert "own capacities" in refusal("train", *flags, 15, "--generator", "varied")
    assert "above the capacity" in refusal("train", *flags, 5)
