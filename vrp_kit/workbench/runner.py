"""Handing run units to workers: local processes, a Dask cluster, or this very process."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, Protocol

import torch

from vrp_kit.workbench.children import Channel, Message, Stopped, attempt

SECONDS_TO_STOP = 10  # after which a solver that never calls `tick` is killed

Work = Callable[[Channel], Any]


class Workers(Protocol):
    """`children.Pool`, or `cluster.Cluster`."""

    size: int

    def submit(self, key: Any, work: Work) -> None: ...
    def poll(self, timeout: float) -> list[Message]: ...
    def stop(self) -> list[Message]: ...
    def close(self) -> None: ...


def run_all(
    workers: Workers | None,
    jobs: Iterable[tuple[str, Work]],
    receive: Callable[[Message], None],
    cancelled: Callable[[], bool],
) -> None:
    """Run every job, passing on its messages. Raises Stopped once cancelled."""
    jobs, running, deadline = iter(jobs), set[str](), None
    if workers is None:
        return run_here(jobs, receive, cancelled)
    while deadline is None or (running and time.monotonic() < deadline):
        messages = []
        if deadline is None and cancelled():
            messages, deadline = workers.stop(), time.monotonic() + SECONDS_TO_STOP
        elif deadline is None:
            for key, work in islice(jobs, max(workers.size - len(running), 0)):
                workers.submit(key, work)
                running.add(key)
            if not running:
                return
        for message in messages + workers.poll(0.05):
            if message.key in running:
                receive(message)
                if message.kind not in ("note", "retried"):
                    running.remove(message.key)
    raise Stopped


def run_here(
    jobs: Iterable[tuple[str, Work]],
    receive: Callable[[Message], None],
    cancelled: Callable[[], bool],
) -> None:
    for key, work in jobs:
        channel = Channel(lambda note, key=key: receive(Message(key, "note", note)), cancelled)  # type: ignore[misc]
        with one_thread():
            receive(Message(key, *attempt(work, channel)))
        if cancelled():
            raise Stopped


@contextmanager
def one_thread() -> Iterator[None]:
    """The number of threads changes how sums are rounded, and training magnifies that."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
