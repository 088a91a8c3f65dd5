"""Marking a class's notebooks. This runs the students' code, with your rights."""

import ast
import os
import subprocess
import tempfile
import time
from pathlib import Path
from queue import Empty
from typing import Any

import nbformat
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from vrp_kit.errors import InputError
from vrp_kit.teach.exercises import EXERCISES
from vrp_kit.teach.kernel import own_kernel

MAX_NOTEBOOK_BYTES = 50_000_000
MARKS = "__import__('vrp_kit.teach.exercises', fromlist=['marks']).marks(globals())"


def grade(folder: str | Path, seconds: float = 300, workers: int = 1) -> pd.DataFrame:
    """A row for each notebook under `folder`, and a column of 1 or 0 for each exercise.

    Stored outputs count for nothing: the answers are run and checked again.
    """
    folder = Path(folder)
    if not seconds > 0 or workers < 1:
        raise InputError("The time limit and the number of workers must be above 0.")
    paths = [
        path
        for path in sorted(folder.rglob("*.[iI][pP][yY][nN][bB]"))
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not paths:
        raise InputError(f"There is no notebook in {folder}. Give a folder of .ipynb files.")
    parallel = Parallel(workers, backend="threading", return_as="generator")
    outcomes = parallel(delayed(run_submission)(path, seconds) for path in paths)

    rows = []
    for path, (status, marks) in zip(tqdm(paths, unit="notebook"), outcomes, strict=True):
        lessons = {EXERCISES[name].notebook for name in marks}  # a deleted exercise scores 0
        points = {
            name: marks.get(name, 0) for name, x in EXERCISES.items() if x.notebook in lessons
        }
        row = {"file": path.relative_to(folder).as_posix(), "status": status}
        rows.append(row | {"passed": sum(points.values()), "out_of": len(points)} | points)
    return pd.DataFrame(rows).convert_dtypes()


def run_submission(path: Path, seconds: float) -> tuple[str, dict[str, int]]:
    """How the run ended, and the marks that it had earned by then."""
    try:
        if path.stat().st_size > MAX_NOTEBOOK_BYTES:
            return f"larger than {MAX_NOTEBOOK_BYTES // 10**6} MB", {}
        notebook = nbformat.reads(path.read_text("utf-8-sig"), 4)
        cells = [str(cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    except Exception:  # however it is damaged, it costs only its own row
        return "not a readable notebook", {}

    kernel, deadline = own_kernel(), time.monotonic() + seconds
    status, marks = "ok", dict[str, int]()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        kernel.start_kernel(cwd=path.parent, env=os.environ | {"VRP_KIT_FIGURES": scratch}, **quiet)
        client = kernel.client()
        client.start_channels(
            iopub=False, stdin=False, hb=False, control=False
        )  # outputs are dropped
        try:
            for number, source in enumerate(cells, 1):
                reply = run_cell(kernel, client, source, deadline)
                if reply["status"] == "error" and status == "ok":
                    status = f"{reply['ename']} in code cell {number}"
                if "my_" in source or number == len(cells):
                    marks = marks_in(run_cell(kernel, client, "", deadline, marks=MARKS)) or marks
        except (TimeoutError, ChildProcessError) as error:
            status = str(error)
        finally:
            client.stop_channels()
            kernel.shutdown_kernel(now=True)
    return status, marks


def run_cell(kernel: Any, client: Any, source: str, deadline: float, **ask: str) -> dict[str, Any]:
    client.execute(source, user_expressions=ask, allow_stdin=False, stop_on_error=False)
    while time.monotonic() < deadline:
        try:
            return client.get_shell_msg(timeout=0.2)["content"]
        except Empty:
            if not kernel.is_alive():
                raise ChildProcessError("the kernel died") from None
    raise TimeoutError("out of time")


def marks_in(reply: dict[str, Any]) -> dict[str, int]:
    try:
        marks = ast.literal_eval(reply["user_expressions"]["marks"]["data"]["text/plain"])
        return {name: int(marks[name] is True) for name in EXERCISES if name in marks}
    except (KeyError, TypeError, ValueError, SyntaxError):
        return {}
