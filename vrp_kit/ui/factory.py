"""A playable view of the factory floor."""

from collections.abc import Mapping

import ipywidgets as widgets
from matplotlib.figure import Figure

from vrp_kit.errors import InputError
from vrp_kit.factory.plots import plot_floor
from vrp_kit.factory.result import Result
from vrp_kit.ui.picture import png


class FloorPlayer(widgets.VBox):
    """A choice of run, a play button and a slider. A run that has ended keeps its last frame."""

    def __init__(self, results: Mapping[str, Result]) -> None:
        self.results, last = results, max(result.steps for result in results.values())
        self.run = widgets.Dropdown(options=list(results), layout={"width": "9em"})
        self.play = widgets.Play(max=last, interval=250)
        self.step = widgets.IntSlider(max=last, continuous_update=False)
        self.picture = widgets.Image(format="png", layout={"width": "480px"})
        super().__init__([widgets.HBox([self.run, self.play, self.step]), self.picture])
        widgets.link((self.play, "value"), (self.step, "value"))
        for control in self.run, self.step:
            control.observe(self.redraw, "value")
        self.redraw()

    def redraw(self, change: object = None) -> None:
        result, figure = self.results[self.run.value], Figure(figsize=(5.4, 5.4))
        box = (0.01, 0.01, 0.98, 0.92) if result.instance.map else (0.1, 0.1, 0.86, 0.82)
        plot_floor(result, min(self.step.value, result.steps), figure.add_axes(box))
        self.picture.value = png(figure)


def floor_player(results: Mapping[str, Result]) -> FloorPlayer:
    """Runs by name, step by step."""
    if not results:
        raise InputError('There is nothing to play. Give runs by name: {"rule": result}.')
    return FloorPlayer(results)
