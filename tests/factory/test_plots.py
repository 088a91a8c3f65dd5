import re

import pytest
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from vrp_kit import factory
from vrp_kit.factory.plots import colour, ink, plot_floor


def test_no_vehicle_covers_a_queue():
    result = factory.run(factory.generate("classroom", 7))
    shown = []
    for step in range(20, result.steps, 60):
        ax = plot_floor(result, step, Figure(figsize=(5, 5)).add_axes((0, 0, 1, 1)))
        ax.figure.draw_without_rendering()
        vehicles = [x.get_window_extent() for x in ax.patches if isinstance(x, Circle)]
        queues = [text for text in ax.texts if ": " in text.get_text()]
        assert vehicles and not any(x.get_window_extent().count_overlaps(vehicles) for x in queues)
        shown += [text.get_text() for text in queues]
    assert any(" out " in text for text in shown)


@pytest.mark.parametrize("size", ["tiny", "classroom", "large"])
def test_the_queues_and_the_stations_names_can_be_read(size):
    result = factory.run(factory.generate(size, 7), max_steps=120)
    ax = plot_floor(result, result.steps, Figure(figsize=(5, 5)).add_axes((0.02, 0.02, 0.96, 0.9)))
    ax.figure.draw_without_rendering()
    queues = [text for text in ax.texts if ": " in text.get_text()]
    boxes = [text.get_window_extent() for text in queues]
    assert all(text.get_size() >= 7 for text in queues)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    names = [text for text in ax.texts if re.fullmatch(r"M\d+|source|sink", text.get_text())]
    assert min(text.zorder for text in names) > max(patch.zorder for patch in ax.patches)


def test_an_order_is_written_in_white_on_a_dark_colour():
    assert [ink(colour(order)) for order in (1, 8)] == ["black", "white"]
