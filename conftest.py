"""Settings for the tests and for the notebooks under nbval."""

import os
import tempfile

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# An unknown magic only prints its error, and a shell command only leaves its exit code.
SUCCEEDED = """
assert get_ipython().last_execution_succeeded
assert not get_ipython().user_ns.pop("_exit_code", 0)
"""


@pytest.fixture(autouse=True)
def no_window_opens():
    import matplotlib

    matplotlib.use("Agg")
    yield
    import matplotlib.pyplot as plt

    plt.close("all")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Fail a notebook's cell for the errors that nbval misses, which raise nothing in the cell."""
    result = yield
    if item.path.suffix == ".ipynb":
        printed = "".join(x.text for x in item.test_outputs if x.get("name") == "stderr")
        kernel = item.parent.kernel.kc
        reply = kernel.execute(SUCCEEDED, silent=True, stop_on_error=False, reply=True, timeout=60)
        if reply["content"]["status"] != "ok" or "Traceback (most recent call last)" in printed:
            item.raise_cell_error("The cell failed without raising an exception", printed)
    return result


@pytest.hookimpl(trylast=True)
def pytest_configure(config):
    """Notebooks write figures and records to a temporary folder, so the checkout stays clean."""
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # Windows keeps open files
    config.add_cleanup(folder.cleanup)
    os.environ["VRP_KIT_FIGURES"] = folder.name
    os.environ["VRP_KIT_HOME"] = os.path.join(folder.name, "workbench")
