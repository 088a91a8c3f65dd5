import json
import os
import shutil

import pytest

from vrp_kit.cli import main


@pytest.fixture
def command(capsys):
    """Run `vrp-kit ... --json` in this process, and return what it printed."""

    def run(*arguments):
        status = main([*map(str, arguments), "--json"])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return json.loads(printed.out)

    return run


@pytest.fixture
def refusal(capsys):
    """Run a command that must be refused, and return its message."""

    def run(*arguments):
        status = main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert (status, printed.out) == (2, "")
        return printed.err

    return run


@pytest.fixture
def browser():
    """Headless Chromium under Playwright. Without one the test skips, except in CI."""
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if path is None:
        if os.environ.get("VRP_KIT_REQUIRE_BROWSER"):
            pytest.fail("Chromium is required here, and is not on PATH.")
        pytest.skip("Chromium is not on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield chromium
        chromium.close()
