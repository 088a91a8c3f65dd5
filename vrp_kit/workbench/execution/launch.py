"""Starting an execution as a process that outlives the kernel or terminal that asked for it."""

import os
import shutil
import sys
from contextlib import ExitStack
from subprocess import PIPE, Popen

from vrp_kit.workbench.records import Record, identity_of
from vrp_kit.workbench.store import Home

# A kernel that shuts down kills its descendants, so the process is started through a go-between
# that exits at once. The flags are Windows' "no window" and "new process group".
GO_BETWEEN = """
import os, subprocess, sys
alone = {"creationflags": 0x08000200} if os.name == "nt" else {"start_new_session": True}
streams = {"stdin": sys.stdin, "stdout": sys.stderr, "stderr": sys.stderr}
print(subprocess.Popen(sys.argv[1:], **streams, **alone).pid)
"""
EXECUTION = (
    "import sys; adapters = sys.stdin.buffer.read(); "
    "from vrp_kit.workbench.execution.modes import main; main(*sys.argv[1:], adapters)"
)
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


def launch(home: Home, record: Record, adapters: bytes) -> str:
    """Start the execution's process, and return its id. If that fails, nothing is left behind.

    The process waits for `adapters`, so its record is written before it may write its own.
    """
    outputs = home.outputs(record["id"])
    outputs.mkdir(parents=True)
    path = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    execution = [sys.executable, "-P", "-u", "-c", EXECUTION, str(home.path), record["id"]]
    command = [sys.executable, "-P", "-S", "-c", GO_BETWEEN, *execution]
    environment = os.environ | ONE_THREAD | path
    with ExitStack() as undo:
        undo.callback(shutil.rmtree, outputs, ignore_errors=True)
        with (
            (outputs / "process.log").open("ab") as log,
            Popen(command, stdin=PIPE, stdout=PIPE, stderr=log, env=environment) as go_between,
        ):
            assert go_between.stdout
            if not (pid := go_between.stdout.readline().strip()).isdigit():
                raise OSError("The run's process could not be started. Is the memory full?")
            home.write_record(record | {"process": identity_of(int(pid))})
            undo.pop_all()
            go_between.communicate(adapters)  # if the process has died, its record says so
    return record["id"]
