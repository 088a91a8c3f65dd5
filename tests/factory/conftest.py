import pytest

from vrp_kit import factory


@pytest.fixture
def example():
    """The JSON of a small factory, fresh for each test to spoil."""
    return {
        "format": "vrp_kit.factory/1",
        "name": "example",
        "map": [".....", ".#...", ".....", "...#.", "....."],
        "source": [0, 0],
        "sink": [4, 4],
        "machines": [{"cell": [0, 3], "buffer": 2}, {"cell": [3, 1], "buffer": 1}],
        "agvs": [{"cell": [2, 0]}, {"cell": [2, 4]}],
        "orders": [
            {"due": 70, "operations": [[[0, 5], [1, 7]], [[1, 6]]]},
            {"release": 12, "due": 20, "priority": 200, "operations": [[[0, 4]]]},
        ],
    }


@pytest.fixture
def shop(example):
    """`shop(orders=...)` is the example as an instance, with those fields replaced."""
    return lambda **fields: factory.Instance.from_json(example | fields)
