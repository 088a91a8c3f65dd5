"""Run units on a Dask cluster. All that they need and all that they make travels as messages."""

import pickle
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
import distributed

from vrp_kit.errors import InputError
from vrp_kit.workbench.children import Message, Pool
from vrp_kit.workbench.runner import SECONDS_TO_STOP, Work

SECONDS_TO_CONNECT = 15
SECONDS_WITHOUT_WORKERS = 60  # time for a dead one to be restarted
SECONDS_WITHOUT_PULSE = 60  # after which a worker takes the execution for dead
SECONDS_BETWEEN_PARCELS = 0.2
STOP = -1

kept = threading.local()


def relay(key: str, call: bytes, name: str) -> None:
    """The Dask task. The unit runs in a process of its own, just as it does on a laptop.

    Threads would share torch's random generator. The process is kept for this thread's next unit.
    """
    mail, pulse = distributed.Queue(name), distributed.Variable(name)
    pool, kept.pool = getattr(kept, "pool", None) or Pool(1), None
    parcel: list[Message] = []
    beat, heard, sent, deadline, ended = 0, time.monotonic(), time.monotonic(), None, False
    try:
        pool.submit(key, call)
        while not ended and (deadline is None or time.monotonic() < deadline):
            parcel += pool.poll(0.05)
            ended, now = any(message.kind != "note" for message in parcel), time.monotonic()
            if not ended and now - sent < SECONDS_BETWEEN_PARCELS:
                continue
            if parcel:
                mail.put(pickle.dumps(parcel))
            parcel, sent, last = [], now, beat
            if not ended and deadline is None:
                beat = pulse.get(timeout=SECONDS_WITHOUT_PULSE)
                heard = heard if beat == last else now
                if beat == STOP or now - heard > SECONDS_WITHOUT_PULSE:
                    parcel, deadline = pool.stop(), now + SECONDS_TO_STOP
    finally:
        if ended:
            kept.pool = pool
        else:
            pool.close()


class Cluster:
    """Dask gives a dead worker's unit to another, where it starts again."""

    def __init__(self, address: str, most: int | None) -> None:
        try:
            self.client = distributed.Client(address, timeout=SECONDS_TO_CONNECT)
        except OSError as error:
            raise InputError(
                f"scheduler: nothing answers at {address}. Start `dask scheduler` there."
            ) from error
        self.name, self.most = f"vrp-kit-{uuid.uuid4().hex}", most
        self.mail, self.pulse = distributed.Queue(self.name), distributed.Variable(self.name)
        self.futures: dict[Any, distributed.Future] = {}
        self.size, self.beat, self.beaten, self.staffed = 1, 0, 0.0, time.monotonic()
        self.look()

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            if self.client.status != "running":
                raise ConnectionError
            yield
        except OSError as error:
            raise InputError(
                "scheduler: the connection was lost. Start it again, and resume."
            ) from error

    def look(self) -> None:
        """Show the workers that we are alive, and see whether they are."""
        self.beaten = time.monotonic()
        if self.beat != STOP:
            self.beat += 1
        self.pulse.set(self.beat)
        if threads := sum(self.client.nthreads().values()):
            self.size, self.staffed = min(threads, self.most or threads), self.beaten
        elif self.beaten - self.staffed > SECONDS_WITHOUT_WORKERS:
            raise InputError(
                f"scheduler: it has had no worker for {SECONDS_WITHOUT_WORKERS} s. "
                "Start `dask worker`, and resume."
            )

    def submit(self, key: Any, work: Work) -> None:
        call = cloudpickle.dumps(work)
        with self.connected():
            self.futures[key] = self.client.submit(relay, key, call, self.name, pure=False)

    def poll(self, timeout: float) -> list[Message]:
        over = [key for key, future in self.futures.items() if future.done()]  # before their mail
        with self.connected():
            if time.monotonic() - self.beaten > 1:
                self.look()
            parcels = self.mail.get(batch=True)
        messages = [each for parcel in parcels for each in pickle.loads(parcel)]
        for key in over:
            future = self.futures.pop(key)
            why = "It was stopped, as its worker or its scheduler lost touch with this execution."
            if future.status == "error":  # `result` would wait for a worker that may be dead
                why = f"Its Dask worker failed: {future.exception()!r}"
            messages.append(Message(key, "failed", {"error": why}))  # unless it has ended already
        if not messages:
            time.sleep(timeout)
        return messages

    def stop(self) -> list[Message]:
        self.beat = STOP
        self.pulse.set(STOP)
        if sum(self.client.nthreads().values()):
            return []
        return [Message(key, "stopped", 0) for key in self.futures]

    def close(self) -> None:
        with suppress(Exception):  # the scheduler may be gone
            if self.client.status == "running":
                self.pulse.set(STOP)
                self.mail.close()
            self.client.close(timeout=2)
