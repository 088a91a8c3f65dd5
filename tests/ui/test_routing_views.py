import vrp_kit as vk
from vrp_kit.cvrp import generators
from vrp_kit.cvrp.networks import load_policy
from vrp_kit.ui.game import RouteGame
from vrp_kit.ui.live import LiveCurve
from vrp_kit.ui.sliders import DecodingSlider, MovingCustomer


def test_the_game_is_played_by_clicking():
    view = RouteGame(vk.Instance([(0, 0), (0, 3), (4, 3), (4, 0)], [0, 2, 2, 2], 4))
    for node in 1, 1, 2:  # a double click counts once
        view.nodes[node].click()
    assert [button.disabled for button in view.nodes] == [False, True, True, True]
    view.undo.click()
    assert "<b>2</b> of 4" in view.status.value
    for node in 2, 0, 3, 0:
        view.nodes[node].click()
    assert "you: 20.000" in view.status.value and "pyvrp: 18.000" in view.status.value
    view.restart.click()
    assert view.game.tour == [] and "<b>4</b> of 4" in view.status.value


def test_every_step_of_the_decoding_slider_has_its_own_picture():
    view = DecodingSlider(generators.paper(3)[0], load_policy("cvrp20"))
    pictures = set()
    for step in range(view.slider.max + 1):
        view.slider.value = step
        pictures.add(bytes(view.picture.value))
    assert len(pictures) == view.slider.max + 1 >= 4


def test_both_sliders_move_the_customer():
    view = MovingCustomer()
    pictures = {bytes(view.picture.value)}
    for slider in view.x, view.y:
        slider.value = 0.9
        pictures.add(bytes(view.picture.value))
    assert len(pictures) == 3


def test_the_live_curve_grows_at_each_validation():
    curve, pictures = LiveCurve({"nearest": 4.0}), set()

    def on_step(run):
        curve(run)
        pictures.add(bytes(curve.value))

    vk.train(5, steps=4, validate_every=2, on_step=on_step, progress=False)
    assert len(pictures) == 3
