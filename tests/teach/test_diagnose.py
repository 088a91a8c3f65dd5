"""Each rule on a made-up history. Notebook 09 and test_pitfalls.py try them on real ones."""

import numpy as np
import pandas as pd
import pytest

from vrp_kit import rl
from vrp_kit.errors import InputError
from vrp_kit.teach.diagnose import CURES, diagnose

STEPS = 60
NOISE = np.random.default_rng(0).normal(0, 0.15, STEPS)


def line(start, end):
    return np.linspace(start, end, STEPS)


def run_with(settings=None, about=None, **changes):
    healthy = {
        "mean_return": line(-7.5, -6.7) + NOISE,
        "validation_length": line(7.2, 6.6),
        "customers_per_vehicle": 5.0,
        "episode_steps": 24.0,
        "entropy": line(0.8, 0.3),
        "loss": NOISE,
        "value_loss": 0.3,
        "explained_variance": 0.9,
        "kl": 0.0,
        "clip_fraction": 0.0,
    }
    history = pd.DataFrame(healthy | changes).to_dict("records")
    return rl.Run(None, rl.Settings(**settings or {}), about or {}, history=history)


SICK = {
    "divergence": dict(loss=np.append(NOISE[1:], np.nan)),
    "padding": dict(padding_probability=0.1, feasible=0.5),
    "wrong mask": dict(feasible=0.99),
    "unscaled numbers": dict(value_loss=1e7, mean_return=-7000 + 1000 * NOISE),
    "reward pays for steps": dict(mean_return=3 + NOISE, customers_per_vehicle=line(5, 1.5)),
    "repeated instances": dict(mean_return=line(-6, -5.5)),
    "reward is not the length": dict(mean_return=line(7.5, 9) + NOISE),  # the wrong sign
    "two different policies": dict(clip_fraction=0.3, kl=0.5),
    "steps too large": dict(kl=0.5, clip_fraction=0.6, settings={"epochs": 10}),
    "discount": dict(settings={"gamma": 0.99}),
    "critic learns nothing": dict(explained_variance=0.0),
    "tied to one size": dict(above_nearest=-8, above_nearest_at_other_size=30),
    "policy stays random": dict(entropy=2.0, mean_return=-12 + NOISE),
    "no exploration": dict(entropy=0.001, validation_length=6.6),
    "no learning": dict(validation_length=6.6),
}


@pytest.mark.parametrize("cause", CURES)
def test_each_cause_is_named_from_its_symptom(cause):
    diagnosis = diagnose(run_with(**SICK[cause]))
    assert diagnosis.cause == cause
    assert CURES[cause] in str(diagnosis)


def test_healthy_runs_have_no_finding():
    assert diagnose(run_with()).findings == []
    assert diagnose(run_with(about={"sizes": [10, 20]}, mean_return=-5 + 5 * NOISE)).findings == []


def test_any_history_is_read_and_what_it_lacks_is_named():
    flat = [{"mean_return": 10.0, "note": "text"}] * 20
    assert diagnose(flat).cause == diagnose(pd.DataFrame(flat)).cause == "no learning"
    rising = diagnose([{"mean_return": step} for step in range(20)])
    assert rising.cause is None and "entropy" in rising.missing
    assert "at least 15 steps" in str(diagnose(flat[:3]))


@pytest.mark.parametrize("wrong", [[], [1, 2, 3], [{"reward": 1}], 5, None, "no-such-run"])
def test_what_is_no_history_is_refused(wrong):
    with pytest.raises(InputError):
        diagnose(wrong)
