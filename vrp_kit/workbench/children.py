"""A pool of processes whose jobs can report, be stopped, or die without hanging anyone.

Run units, samplers and validators all run in one. Each process has a pipe of its own and shares
no lock, which is what makes its death harmless; the standard pools break as a whole.
"""

import multiprocessing
import os
import pickle
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any, NamedTuple

import cloudpickle
import psutil
import torch

from vrp_kit.errors import InputError
from vrp_kit.workbench.adapters import listening
from vrp_kit.workbench.events import event

WATCHDOG = "vrp-kit watchdog"
MOST_FALSE_STARTS = 3


class Stopped(BaseException):
    """Raised inside a job that was asked to stop. No `except Exception` swallows it."""


class Message(NamedTuple):
    key: Any  # the job's
    kind: str  # any number of "note" and "retried", then one of "done", "stopped" and "failed"
    payload: Any = None


class Job(NamedTuple):
    key: Any
    call: bytes  # a function of a `Channel`
    shared: bytes | None  # what many jobs need, sent to each process once
    retries: int  # if its process dies


class Channel:
    """A job's line to whoever started it."""

    def __init__(self, send: Callable[[Any], None], stop_wanted: Callable[[], bool]) -> None:
        self._send, self._stop_wanted, self._lock = send, stop_wanted, threading.Lock()
        self._asked_at = 0.0
        self.shared: Any = None
        self.steps = 0

    def send(self, note: Any) -> None:
        with self._lock:
            self._send(note)

    def emit(self, kind: str, message: str, data: Any = None, level: str = "info") -> None:
        self.send(["event", event(kind, message, data, level)])

    def save(self, name: str, content: bytes) -> None:
        """Files travel as messages, as a worker may have no disk in common with the home."""
        self.send(["file", name, content])

    def tick(self, steps: int = 0) -> None:
        self.steps += steps
        if (now := time.perf_counter()) - self._asked_at > 0.001:  # asking costs a system call
            self._asked_at = now
            if self._stop_wanted():
                raise Stopped


def attempt(work: Callable[[Channel], Any], channel: Channel) -> tuple[str, Any]:
    """How a job ended, as the kind and payload of a `Message`."""
    try:
        with listening(channel.tick):
            return "done", work(channel)
    except Stopped:
        return "stopped", channel.steps
    except InputError as error:
        return "failed", {"error": str(error)}
    except Exception as error:
        return "failed", {
            "error": f"{type(error).__name__}: {error}",
            "trace": traceback.format_exc(),
        }


def serve(pipe: Any, cores: Sequence[int]) -> None:
    """The life of a pool's process."""
    threading.Thread(target=end_with_parent, name=WATCHDOG, daemon=True).start()
    torch.set_num_threads(1)  # more would round sums differently on different machines
    pin(cores)

    packed: bytes | None = None
    shared: Any = None

    def send(kind: str, payload: Any = None) -> None:
        pipe.send_bytes(pickle.dumps((kind, payload)))

    def work(channel: Channel) -> Any:
        nonlocal shared
        if shared is None and packed is not None:
            shared = pickle.loads(packed)
        channel.shared = shared
        return pickle.loads(call)(channel)

    with suppress(EOFError, OSError):
        send("ready")
        while True:
            order = pipe.recv()
            if order is None:  # a request to stop, which a job has heeded or missed
                continue
            call, new = order
            if new is not None:
                shared, packed = None, new
            send(*attempt(work, Channel(lambda note: send("note", note), pipe.poll)))


def end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def pin(cores: Sequence[int]) -> None:
    if cores:
        with suppress(AttributeError, OSError, psutil.Error):  # macOS has no such setting
            psutil.Process().cpu_affinity(list(cores))


def start_method() -> str:
    """Forking saves importing torch again, but is safe only on Linux and with no thread at work."""
    others = [x for x in threading.enumerate() if x is not threading.current_thread()]
    return (
        "fork" if sys.platform == "linux" and all(x.name == WATCHDOG for x in others) else "spawn"
    )


class Child:
    def __init__(self, cores: Sequence[int]) -> None:
        context: Any = multiprocessing.get_context(start_method())
        multiprocessing.current_process().daemon = False  # or it could not have children
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, cores), daemon=True)
        self.process.start()
        theirs.close()
        self.ready = False
        self.job: Job | None = None
        self.shared: bytes | None = None

    def send(self, order: Any) -> None:
        with suppress(OSError):  # a death is noticed when reading
            self.pipe.send(order)

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


class Pool:
    def __init__(self, size: int, cores: Sequence[int] = ()) -> None:
        self.size, self.cores = size, cores
        self.children = [Child(cores) for _ in range(size)]
        self.queue: deque[Job] = deque()
        self.false_starts = 0

    def submit(
        self,
        key: Any,
        work: Callable[[Channel], Any] | bytes,
        shared: bytes | None = None,
        retries: int = 0,
    ) -> None:
        call = work if isinstance(work, bytes) else cloudpickle.dumps(work)
        self.queue.append(Job(key, call, shared, retries))
        self.dispatch()

    def dispatch(self) -> None:
        for child in self.children:
            if self.queue and child.ready and child.job is None:
                child.job = job = self.queue.popleft()
                child.send((job.call, None if job.shared is child.shared else job.shared))
                child.shared = job.shared

    def stop(self) -> list[Message]:
        """Ask the running jobs to stop at their next step. Returns those that never began."""
        unbegun = [Message(job.key, "stopped", 0) for job in self.queue]
        self.queue.clear()
        for child in self.children:
            if child.job:
                child.send(None)
        return unbegun

    @property
    def pipes(self) -> list[Any]:
        return [child.pipe for child in self.children]

    def poll(self, timeout: float = 0) -> list[Message]:
        speaking, messages = wait(self.pipes, timeout), []
        for child in list(self.children):
            if child.pipe not in speaking:  # a dead one's own children may hold its pipe open
                dead = not child.process.is_alive() and not child.pipe.poll()
                messages += self.replace(child) if dead else []
                continue
            try:
                kind, payload = pickle.loads(child.pipe.recv_bytes())
            except (EOFError, OSError):
                messages += self.replace(child)
                continue
            if kind == "ready":
                child.ready, self.false_starts = True, 0
            elif child.job:
                messages.append(Message(child.job.key, kind, payload))
                child.job = child.job if kind == "note" else None
        self.dispatch()
        return messages

    def replace(self, dead: Child) -> list[Message]:
        dead.end()
        self.false_starts += not dead.ready
        why = f"Its process died, with exit code {dead.process.exitcode}."
        if self.false_starts >= MOST_FALSE_STARTS * self.size:
            raise InputError(f"No worker will start. {why} Is the memory full?")
        self.children[self.children.index(dead)] = Child(self.cores)
        if (job := dead.job) is None:
            return []
        if not job.retries:
            return [Message(job.key, "failed", {"error": why})]
        self.queue.appendleft(job._replace(retries=job.retries - 1))
        return [Message(job.key, "retried", why)]

    def close(self) -> None:
        for child in self.children:
            child.end()
