import json

import pytest
import torch

from vrp_kit.errors import InputError
from vrp_kit.workbench import records
from vrp_kit.workbench.runner import run_all


def square(spec):
    if spec["x"] < 0:
        raise KeyboardInterrupt
    return {"y": spec["x"] ** 2, "threads": torch.get_num_threads()}


def squares(xs, folder):
    results, ran = run_all(square, [{"x": x} for x in xs], folder, workers=1, progress=False)
    assert {result["threads"] for result in results} == {1}
    return [result["y"] for result in results], ran


def test_only_new_runs_are_run_and_the_order_is_kept(tmp_path):
    assert squares([3, 2, 3], tmp_path) == ([9, 4, 9], 2)
    assert squares([4, 2, 3], tmp_path) == ([16, 4, 9], 1)


def test_an_interruption_keeps_the_finished_runs(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        squares([1, 2, -1, 3], tmp_path)
    assert squares([1, 2, 3], tmp_path) == ([1, 4, 9], 1)


@pytest.mark.parametrize(
    ("content", "message"), [('{"form', "damaged"), (json.dumps({"format": 2}), "version 2")]
)
def test_a_record_that_cannot_be_read_is_named_and_left_alone(tmp_path, content, message):
    path = records.path_of({"x": 1}, tmp_path)
    path.write_text(content)
    with pytest.raises(InputError, match=message):
        squares([1], tmp_path)
    assert path.read_text() == content
