import re
from collections import Counter

import nbformat
import pandas as pd
import pytest
import torch

from vrp_kit.files import bundled
from vrp_kit.teach.exercises import EXERCISES, check
from vrp_kit.teach.exercises.judge import judge


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_passes_and_each_mistake_fails_with_its_own_hint(name):
    exercise = EXERCISES[name]
    assert judge(exercise, exercise.solution).passed
    for hint, mistake in exercise.mistakes.items():
        verdict = judge(exercise, mistake)
        assert not verdict.passed
        assert re.findall("Hint: (.*)", verdict.message) == [hint]


def test_answers_written_as_a_student_would(capsys):
    def my_gae(reward, value, gamma, lam):
        advantages, running, following = [], 0, 0
        for r, v in zip(reward.flip(0), value.flip(0), strict=True):
            running, following = r + gamma * following - v + gamma * lam * running, v
            advantages.insert(0, running)
        return advantages

    def my_mask(waiting, demand, load, position):
        waiting &= demand <= load[:, None]  # changes its argument
        waiting[:, 0] = (position != 0) | ~waiting.any(1)
        return waiting

    def my_shared_advantage(returns):
        return (returns - returns.mean(1, keepdim=True)) / returns.std(1, keepdim=True)

    def my_beam_step(score, log_probs):
        best, index = (score[:, None] + log_probs).flatten().topk(len(score))
        return best, *torch.unravel_index(index, log_probs.shape)

    def my_return(rewards, gamma): ...

    def my_routes(tour):
        return tour[99]

    for answer in my_gae, my_mask, my_shared_advantage, my_beam_step, my_return, my_routes:
        check(answer)
    *right, unsolved, broken = capsys.readouterr().out.splitlines()
    assert len(right) == 4 and all("correct" in line for line in right)
    assert "not solved yet" in unsolved and "IndexError" in broken


def test_notebooks_01_to_08_each_set_two_to_four():
    found = {
        name: int(path.name[:2])
        for path in bundled("notebooks").glob("0[1-8]*.ipynb")
        for name in re.findall(r"check\((my_\w+)\)", path.read_text("utf-8"))
    }
    assert found == {name: exercise.notebook for name, exercise in EXERCISES.items()}
    assert [2 <= count <= 4 for count in Counter(found.values()).values()] == [True] * 8


def test_a_broken_submission_costs_only_its_own_row(command, tmp_path):
    right = "def my_return(rewards, gamma): return sum(r * gamma**t for t, r in enumerate(rewards))"
    for name, cells in {
        "=李雷": ["input()", right, "def my_route_length(points, route): return 0"],
        "dies": ["import os; os._exit(1)"],
        "prints": ["print('my_return: correct on all 30 cases.')"],
    }.items():
        cells = list(map(nbformat.v4.new_code_cell, cells))
        nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / f"{name}.ipynb")
    (tmp_path / "torn.ipynb").write_text('{"cells": [')
    rows = command("grade", tmp_path, "--workers", 2, "--out", tmp_path / "marks.csv")
    assert [(row["status"], row["passed"], row["out_of"]) for row in rows] == [
        ("StdinNotImplementedError in code cell 1", 1, 2),
        ("the kernel died", 0, 0),
        ("ok", 0, 0),
        ("not a readable notebook", 0, 0),
    ]
    assert pd.read_csv(tmp_path / "marks.csv").file[0] == "'=李雷.ipynb"


def test_an_endless_submission_is_stopped(command, refusal, tmp_path):
    assert "no notebook" in refusal("grade", tmp_path)
    cells = [nbformat.v4.new_code_cell("while True: pass")]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "loops.ipynb")
    assert command("grade", tmp_path, "--seconds", 2)[0]["status"] == "out of time"
