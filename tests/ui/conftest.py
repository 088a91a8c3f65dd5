import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest

from vrp_kit.files import bundled


@pytest.fixture
def lab(tmp_path):
    """A JupyterLab of our own on loopback, with its token. Yields a notebook's address."""
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"]
    token, runtime = secrets.token_hex(), tmp_path / "jupyter"
    server = subprocess.Popen(
        [
            *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
            *("--ip=127.0.0.1", "--port=0", "--expose-app-in-browser", "--LabApp.news_url=None"),
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
        ],
        cwd=tmp_path,
        env=os.environ | dict.fromkeys(folders, str(runtime)) | {"JUPYTER_TOKEN": token},
    )

    def address(name):
        shutil.copy(bundled("notebooks") / name, tmp_path)
        for _ in range(600):
            if list(runtime.glob("jpserver-*-open.html")):  # written after the JSON
                url = json.loads(next(runtime.glob("jpserver-*.json")).read_text())["url"]
                return f"{url}lab/tree/{name}?token={token}"
            time.sleep(0.1)
        pytest.fail("JupyterLab did not start.")

    yield address
    server.terminate()
    server.wait(60)
