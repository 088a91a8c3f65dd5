import pytest

from vrp_kit.cli import main


def test_the_articles_run(command, capsys):
    arguments = ["reposition", "bikes", "--policy", "rule", "--seed", "1234"]
    result = command(*arguments)
    assert (result["demand"], result["shortage"]) == (2096, 107)
    assert main(arguments) == 0
    assert "5.1% of the demand" in capsys.readouterr().out


def test_the_bundled_placement_policy_keeps_room_for_large_requests(command):
    """A week's count of failures is noisy. Profit shows packing clearly."""
    ppo = command("reposition", "vms", "--weights", "vms")
    random = command("reposition", "vms", "--policy", "random")
    assert ppo["profit"] > 1.03 * random["profit"]


def test_all_policies_are_compared_with_the_best_heuristic(command):
    rows = command("reposition", "bikes", "--compare", 2)
    assert [row["policy"] for row in rows] == ["none", "rule", "statistics", "ppo"]
    assert {row["against"] for row in rows} == {"rule"}
    assert rows[3]["difference"] == rows[3]["shortage"] - rows[1]["shortage"]


def test_training_gives_weights_that_run(command, refusal, tmp_path):
    city = "reposition", "citibike", "--busiest", 2
    trained = command(*city, "--train", tmp_path, "--steps", 1, "--compare", 2)
    assert trained["steps"] == 1
    assert command(*city, "--days", 28, 28, "--weights", trained["weights"])["demand"] > 0
    assert "already holds a run" in refusal(*city, "--train", tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bikes --policy best", "none, rule, statistics, ppo"),
        ("bikes --trips x.csv", "belongs to citibike"),
        ("bikes --weights vms", "trained on vms"),
        ("bikes --policy rule --weights bikes", "do not go with"),
        ("vms --encoding gbk", "needs --trips FILE or --trace FILE"),
        ("bikes --steps 5", "need --train"),
        ("citibike --trips missing.csv", "no file"),
        ("citibike --days 3 40", "from 1 to 28"),
        ("vms --machines 0", "at least 1"),
    ],
)
def test_mistakes_are_refused(refusal, arguments, message):
    assert message in refusal("reposition", *arguments.split())
