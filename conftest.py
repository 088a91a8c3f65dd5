"""Settings for the tests and for the notebooks under nbval."""

import os

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def no_window_opens():
    import matplotlib

    matplotlib.use("Agg")
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    """Notebooks write figures and records to a temporary folder, so the checkout stays clean."""
    import tempfile

    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ["VRP_KIT_FIGURES"] = folder.name
    os.environ["VRP_KIT_HOME"] = os.path.join(folder.name, "workbench")
