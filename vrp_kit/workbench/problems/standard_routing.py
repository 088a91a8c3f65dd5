"""Recognising an instance of a standard routing test set, of any size, by its points.

Both `standard_test_set` functions cut their points from one stream of random numbers. So the depot
says which instance it might be, and the customers say whether it is.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vrp_kit.cvrp import generators
from vrp_kit.cvrp.instance import DEPOT, Array
from vrp_kit.cvrp.rules import generators as with_rules

SEED = 1234
LARGEST_SIZE = 1000
TOLERANCE = 0.000_51  # a file may keep only three decimals


class Places(NamedTuple):
    """The test instances of one size, in the order of their depots' x."""

    x: Array
    y: Array
    first_customer: np.ndarray  # its place in the stream; the others follow it


@lru_cache(maxsize=2)
def stream_up_to(size: int) -> Array:
    """All the points of the test sets up to this size. Shape: (points, 2)."""
    points = generators.TEST_SET_SIZE * (size + 1)
    return np.random.RandomState(SEED).uniform(size=(points, 2)).astype(np.float32)


def stream_for(size: int) -> Array:
    return stream_up_to(100 if size <= 100 else LARGEST_SIZE)


@lru_cache(maxsize=128)
def places_of(size: int) -> Places:
    kool = np.arange(generators.TEST_SET_SIZE)  # all depots, and then all customers
    berto = np.arange(with_rules.TEST_SET_SIZE) * (size + 1)  # each depot before its customers
    depots = stream_for(size)[np.append(kool, berto)].astype(float)
    first_customer = np.append(len(kool) + kool * size, berto + 1)
    order = depots[:, 0].argsort()
    return Places(depots[order, 0], depots[order, 1], first_customer[order])


def are_test_points(coords: Array) -> bool:
    """Whether these are the depot of a test instance and, in any order, its customers."""
    size = len(coords) - 1
    if not 1 <= size <= LARGEST_SIZE:
        return False
    x, y = coords[DEPOT]
    places = places_of(size)
    near = slice(*places.x.searchsorted([x - TOLERANCE, x + TOLERANCE]))
    for first in places.first_customer[near][abs(places.y[near] - y) <= TOLERANCE]:
        customers = np.sort(stream_for(size)[first : first + size], axis=0)  # each axis by itself
        if abs(customers - np.sort(coords[1:], axis=0)).max() <= TOLERANCE:
            return True
    return False
