"""Resource repositioning: decisions that arrive as events. docs/repositioning.md is the manual.

Read in this order: events, history, simulator, bikes; then menus, network, task for learning.
"""

from vrp_kit.reposition.bikes import Bikes
from vrp_kit.reposition.catalogue import learned_policy
from vrp_kit.reposition.citibike import CitiBike, split_days
from vrp_kit.reposition.containers import Containers
from vrp_kit.reposition.evaluation import compare, run, summary
from vrp_kit.reposition.history import Nodes
from vrp_kit.reposition.menus import Menu
from vrp_kit.reposition.simulator import IllegalAction, Scenario, Simulator
from vrp_kit.reposition.training import train
from vrp_kit.reposition.tripfile import read_trips
from vrp_kit.reposition.trips import generated_city
from vrp_kit.reposition.vmfile import read_requests
from vrp_kit.reposition.vms import VirtualMachines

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
