"""The stochastic VRP (Nazari et al., appendix C.6): customers come and go while the vehicle drives.

Read in this order: world, baselines, learning, a3c.
"""

from vrp_kit.cvrp.stochastic.a3c import train_a3c
from vrp_kit.cvrp.stochastic.baselines import BASELINES
from vrp_kit.cvrp.stochastic.learning import learned, train_ppo
from vrp_kit.cvrp.stochastic.world import Day, World, random_days, serve

__all__ = ["BASELINES", "Day", "World", "learned", "random_days", "serve", "train_a3c", "train_ppo"]
