"""Pictures that follow a slider."""

import ipywidgets as widgets
from matplotlib.figure import Figure

from vrp_kit.cvrp.instance import Instance
from vrp_kit.cvrp.networks.base import Policy
from vrp_kit.cvrp.paper.figures import plot_moved_customer
from vrp_kit.cvrp.plots.decisions import plot_moment
from vrp_kit.cvrp.trace import trace
from vrp_kit.ui.picture import png


class DecodingSlider(widgets.VBox):
    """Step through a greedy tour, with the load, the mask and the probabilities."""

    def __init__(self, instance: Instance, policy: Policy) -> None:
        self.instance, self.moments = instance, list(trace(instance, policy))
        last = len(self.moments) - 1
        self.slider = widgets.IntSlider(max=last, description="step", continuous_update=False)
        self.picture = widgets.Image(layout={"max_width": "720px"})
        super().__init__([self.slider, self.picture])
        self.slider.observe(self.redraw, "value")
        self.redraw()

    def redraw(self, _: object = None) -> None:
        figure = Figure((8, 4.6), layout="constrained")
        self.picture.value = png(
            plot_moment(self.instance, self.moments[self.slider.value], figure)
        )


class MovingCustomer(widgets.VBox):
    """Figure 7 of the paper: move one customer, and watch the first step's probabilities."""

    def __init__(self) -> None:
        self.x, self.y = (
            widgets.FloatSlider(0.5, min=0.1, max=0.9, description=name, continuous_update=False)
            for name in "xy"
        )
        self.picture = widgets.Image(layout={"max_width": "405px"})
        super().__init__([self.x, self.y, self.picture])
        self.x.observe(self.redraw, "value")
        self.y.observe(self.redraw, "value")
        self.redraw()

    def redraw(self, _: object = None) -> None:
        figure = Figure((4.5, 4.5), layout="constrained")
        plot_moved_customer(self.x.value, self.y.value, figure.subplots())
        self.picture.value = png(figure)
