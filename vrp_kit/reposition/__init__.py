"""Resource repositioning: decisions that arrive as events. docs/repositioning.md is the manual.

Read in this order: history, simulator, scenarios/bikes; then learning/. Imports point one way:
plots, gym, foresight > evaluation > catalogue > learning, readers, relaxation > scenarios >
simulator > history
"""

from vrp_kit.forwards import forwarded_attributes
from vrp_kit.reposition.catalogue import learned_policy
from vrp_kit.reposition.evaluation import compare, run, summary
from vrp_kit.reposition.history import Nodes
from vrp_kit.reposition.learning.menus import Menu
from vrp_kit.reposition.learning.training import train
from vrp_kit.reposition.readers.tripfile import read_trips
from vrp_kit.reposition.readers.vmfile import read_requests
from vrp_kit.reposition.scenarios import Bikes, CitiBike, Containers, VirtualMachines
from vrp_kit.reposition.scenarios.citibike import split_days
from vrp_kit.reposition.scenarios.trips import generated_city
from vrp_kit.reposition.simulator import IllegalAction, Scenario, Simulator

__all__ = [
    "Bikes",
    "CitiBike",
    "Containers",
    "IllegalAction",
    "Menu",
    "Nodes",
    "Scenario",
    "Simulator",
    "VirtualMachines",
    "compare",
    "generated_city",
    "learned_policy",
    "read_requests",
    "read_trips",
    "run",
    "split_days",
    "summary",
    "train",
]
__getattr__ = forwarded_attributes(__name__)
