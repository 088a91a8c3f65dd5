from itertools import permutations

from matplotlib.figure import Figure

from vrp_kit.reposition.plots import Replay


def test_no_label_of_a_replay_covers_another_whichever_moves_are_made():
    replay = Replay("none")
    replay.moves[20] = dict.fromkeys(permutations(range(4), 2), 88)
    ax = replay.draw(20, Figure(figsize=(5, 4.2)).add_axes((0.02, 0.02, 0.96, 0.9)))
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts]
    assert len(boxes) > 20 and all(box.count_overlaps(boxes) == 1 for box in boxes)
