"""Run whatever has no record yet, in parallel."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import joblib
import torch
from tqdm import tqdm

from vrp_kit.errors import require_whole
from vrp_kit.workbench import records
from vrp_kit.workbench.records import Result, Spec

MOST_WORKERS_BY_DEFAULT = 4  # each holds its own copy of torch, about half a gigabyte


@contextmanager
def one_thread() -> Iterator[None]:
    """The number of threads changes how sums are rounded, and training magnifies that."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def run_and_record(work: Callable[[Spec], Result], spec: Spec, folder: Path) -> None:
    with one_thread():
        records.save(spec, work(spec), folder)


def run_all(
    work: Callable[[Spec], Result],
    specs: Sequence[Spec],
    folder: str | Path,
    workers: int | None = None,
    progress: bool = True,
) -> tuple[list[Result], int]:
    """A result for each spec, and how many had to be run. An interruption keeps those finished."""
    if workers is None:
        workers = min(joblib.cpu_count(), MOST_WORKERS_BY_DEFAULT)
    require_whole("workers", workers, 1, 60)  # Windows allows no more
    folder = Path(folder).expanduser().resolve()
    folder.mkdir(parents=True, exist_ok=True)
    distinct = {records.path_of(spec, folder): spec for spec in specs}.values()
    to_run = [spec for spec in distinct if records.load(spec, folder) is None]
    if to_run:
        pool = joblib.Parallel(
            min(workers, len(to_run)), batch_size=1, return_as="generator_unordered"
        )
        finishing = pool(joblib.delayed(run_and_record)(work, spec, folder) for spec in to_run)
        for _ in tqdm(finishing, total=len(to_run), unit="run", disable=not progress):
            pass
    return [records.load(spec, folder) or {} for spec in specs], len(to_run)
