"""Starting an execution as a process that outlives the kernel or terminal that asked for it."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from vrp_kit.errors import InputError, require_whole
from vrp_kit.workbench.store import Home, Record, identity_of

MOST_WORKERS = 60  # Windows allows no more
ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):\d{1,5}")

# A kernel that shuts down kills its descendants, so the process is started through a go-between
# that exits at once.
GO_BETWEEN = """
import os, subprocess, sys
alone = {"creationflags": 0x08000200} if os.name == "nt" else {"start_new_session": True}
print(subprocess.Popen(sys.argv[1:], stdin=sys.stdin, stdout=sys.stderr, stderr=sys.stderr, **alone).pid)
"""  # noqa: E501 (the flags are Windows' "no window" and "new process group")
EXECUTION = (
    "import sys; adapters = sys.stdin.buffer.read(); "
    "from vrp_kit.workbench.execution import main; main(*sys.argv[1:], adapters)"
)


def new_record(
    home: Home,
    definition: dict[str, Any],
    run_units: int,
    scheduler: Any,
    workers: Any,
    **more: Any,
) -> Record:
    if scheduler is not None and not (isinstance(scheduler, str) and ADDRESS.fullmatch(scheduler)):
        raise InputError(f"scheduler: {scheduler!r:.80} is no address. Give tcp://HOST:PORT.")
    if workers is not None:
        require_whole("workers", workers, 1, 100_000 if scheduler else MOST_WORKERS)
    return {
        "id": home.new_id(),
        "experiment": definition["id"],
        **{name: definition[name] for name in ("name", "problem", "mode", "algorithm")},
        "status": "queued",
        "created": time.time(),
        "run_units": run_units,
        "definition": definition,
        "lineage": [],
        "scheduler": scheduler,
        "workers": workers and int(workers),
    } | more


def launch(home: Home, record: Record, adapters: bytes) -> str:
    """The record is written here once, before the process may begin. From then on it is its own."""
    outputs = home.outputs(record["id"])
    outputs.mkdir(parents=True)
    try:
        detach(
            home,
            record["id"],
            lambda pid: home.write_record(record | {"process": identity_of(pid)}),
            adapters,
        )
    finally:
        if not home.record_file(record["id"]).exists():
            shutil.rmtree(outputs, ignore_errors=True)
    return record["id"]


def detach(home: Home, id: str, started: Callable[[int], None], adapters: bytes) -> None:
    threads = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    execution = [sys.executable, "-P", "-u", "-c", EXECUTION, str(home.path), id]
    with (
        (home.outputs(id) / "process.log").open("ab") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-S", "-c", GO_BETWEEN, *execution],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=os.environ | threads | path,
        ) as go_between,
    ):
        assert go_between.stdin and go_between.stdout
        if not (pid := go_between.stdout.readline().strip()).isdigit():
            raise OSError("The run's process could not be started. Is the memory full?")
        started(int(pid))
        go_between.stdin.write(adapters)
