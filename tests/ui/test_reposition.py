from vrp_kit import reposition as rp
from vrp_kit.reposition.plots import Replay, plot_shortage_map
from vrp_kit.ui.reposition import bike_player, shortage_player


def test_the_bike_replay_follows_the_play_button_and_the_policy():
    player = bike_player({"none": "none", "rule": "rule"}, seed=1234)
    pictures = [bytes(player.picture.value)]
    player.play.value = 6
    pictures.append(bytes(player.picture.value))
    player.policy.value = "rule"
    pictures.append(bytes(player.picture.value))
    assert player.frame.value == 6
    assert len(set(pictures)) == 3


def test_a_frame_shows_the_moves_and_the_shortage():
    ax = Replay("rule", 1234).draw(6)
    assert {"move 48", "move 31"} <= {text.get_text() for text in ax.texts}
    assert ax.get_title() == "tick 6: shortage so far 21"


def test_the_map_plays_every_hour():
    episode = rp.run(rp.CitiBike(rp.generated_city(stations=6, days=1), docks=4), "none")
    player = shortage_player({"none": episode})
    night = bytes(player.picture.value)
    player.frame.value = player.frame.max
    assert bytes(player.picture.value) != night
    assert f"{episode.metrics['shortage']:,} refused" in plot_shortage_map(episode).get_title()
