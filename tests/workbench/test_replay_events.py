"""The events of a replay say what its pictures show, in plain words."""

import re
from itertools import accumulate

import pytest
from matplotlib.figure import Figure

from vrp_kit import factory
from vrp_kit.workbench.problems.bikes import PROBLEM as BIKES
from vrp_kit.workbench.problems.factory import PROBLEM as FACTORY
from vrp_kit.workbench.problems.factory import in_words
from vrp_kit.workbench.settings import Conditions

INSTANT = factory.Instance.from_json(
    factory.generate("tiny", 1).to_json()
    | {"orders": [{"operations": [[[0, 3]], [[1, 0]], [[0, 0]]]}] * 3}
)


@pytest.mark.parametrize("instance", [factory.generate("tiny", 2), INSTANT])
def test_a_factory_frame_lists_exactly_what_has_happened_in_its_picture(instance):
    result = factory.run(instance)
    so_far = list(accumulate(FACTORY.events(instance, result.to_json())))
    for frame, messages in enumerate(so_far):
        shop = result.world_at(frame).shop
        happened = [in_words(kind, arguments) for _, kind, *arguments in shop.events]
        assert messages == [message for message in happened if message]

    first = next(k for k, messages in enumerate(so_far) if "delivered" in " ".join(messages))
    for frame, delivered in (first - 1, 0), (first, 1):
        FACTORY.draw(instance, result.to_json(), frame, ax := Figure().subplots())
        assert f": {delivered} of " in ax.get_title()


def test_the_factorys_events_use_the_words_of_the_picture():
    assert in_words("down", ["agv", 1]) == "Vehicle 1 breaks down."
    assert in_words("dispatch", [2, factory.SINK]) == "Order 2 is sent to the sink."
    refusal = in_words("refuse", ["dispatch", 2, 0, "the buffer is fully claimed"])
    assert refusal == "Order 2 may not go to machine 0: the buffer is fully claimed."


def test_bikes_and_riders_are_counted_in_good_english():
    trace = {"answers": [[0, 3, [1, 3, n]] for n in range(3)], "shortage": [1, 2]}
    assert BIKES.events(0, trace) == [
        [
            "Station 3 is empty: nothing moves.",
            "Station 3 is empty: 1 bike goes from station 1 to station 3.",
            "Station 3 is empty: 2 bikes go from station 1 to station 3.",
            "1 rider finds no bike.",
        ],
        ["2 riders find no bike."],
    ]


def test_a_bikes_frame_lists_the_moves_and_the_shortage_of_its_picture():
    trace = BIKES.play(0, lambda _: BIKES.algorithms[1].solve(), Conditions(), 0).trace
    frames = BIKES.events(0, trace)
    for frame in range(20, 100, 10):
        BIKES.draw(0, trace, frame, ax := Figure().subplots())
        drawn = " ".join(text.get_text() for text in ax.texts)
        said = " ".join(frames[frame])
        for in_picture, in_events in (r"move (\d+)", r"(\d+) bike"), (r"(\d+) ref", r"(\d+) rider"):
            total = sum(map(int, re.findall(in_picture, drawn)))
            assert total == sum(map(int, re.findall(in_events, said)))
